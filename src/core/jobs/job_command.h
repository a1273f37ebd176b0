// An order from scancel or scontrol, read and ready for the core.
#pragma once

#include "core/jobs/filter.h"
#include "core/jobs/new_job.h"
#include "model/submission.h"

namespace sluice {

struct JobCommand {
  explicit JobCommand(const pb::ControlJobs& control) : request(control), matches(control.filter()) {}

  // Leaves entries in `history` for the caller to look up.
  OrRefusal<> ReadUpdate() {
    const pb::JobUpdate& update = request.update();
    TRY(CheckJobSize(update.request(), update.details()));
    if (update.details().has_dependency()) conditions = TRY(ReadDependency(update.details().dependency(), history));
    return Ok{};
  }
  bool requeues() const {
    return request.action() == pb::ControlJobs::REQUEUE || request.action() == pb::ControlJobs::REQUEUE_AND_HOLD;
  }

  pb::ControlJobs request;
  pb::JobUpdate site_says;  // What job_submit.lua has set, of that which only an admin may.
  JobMatcher matches;
  std::optional<std::vector<pb::Condition>> conditions;
  History history;
};

}  // namespace sluice
