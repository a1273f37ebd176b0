// A submission, read and ready for the core.
#pragma once

#include "core/jobs/history.h"
#include "model/refusal.h"

namespace sluice {

struct NewJob {
  // Every parent gets an entry in `history`, for the caller to look up.
  static OrRefusal<NewJob> From(pb::Submit submit, std::uint32_t uid);

  struct Component {
    pb::JobRequest request;
    pb::NewSubmission submission;
    std::vector<pb::Condition> conditions;
    pb::JobRequest site_says;  // What job_submit.lua has set, of that which only an admin may.
  };
  const std::string& key() const { return components.front().submission.key(); }

  std::vector<Component> components;  // Just one, unless it is heterogeneous.
  std::optional<ArraySpec> array;
  bool hold = false;
  bool held_by_site = false;
  History history;
  std::optional<JobId> stored_under_key;  // What the store had for its key.
};

// Under which a component is stored. With the uid, one user cannot claim or guess at another's job.
std::string KeyOf(const pb::Submit& submit, std::uint32_t uid, int offset);

// Every parent gets an entry in `history` here too.
OrRefusal<std::vector<pb::Condition>> ReadDependency(const std::string& text, History& history);

}  // namespace sluice
