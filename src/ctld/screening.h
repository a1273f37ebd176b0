// Puts a submission or an update through the site's JobSubmitPlugins.
#pragma once

#include "core/accounts/directory.h"
#include "core/jobs/job_command.h"
#include "core/jobs/new_job.h"
#include "core/reservations/reservation_book.h"
#include "ctld/context.h"
#include "ctld/lua_process.h"

namespace sluice {

// It blocks for as long as the script takes.
struct Screening {
  OrRefusal<NewJob> Screen(pb::Submit submit);
  OrRefusal<JobCommand> Screen(pb::ControlJobs control, const pb::Job& job);

  OrRefusal<> Apply(pb::JobDescription& description, const pb::Job* updated);
  OrRefusal<> RunLua(pb::JobDescription& description, const pb::Job* updated);
  pb::FilterAnswer Consult(pb::FilterReport::Topic topic) const;

  Context& context;
  LuaProcess& lua;
  Caller caller;
  std::shared_ptr<const Config> config;
  std::shared_ptr<const Directory> directory;
  std::shared_ptr<const ReservationBook> book;
  std::vector<std::string> messages = {};  // For the user, whatever the outcome.
};

}  // namespace sluice
