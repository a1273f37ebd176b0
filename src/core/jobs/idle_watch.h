// Finds the jobs that have long left most of their CPUs, memory or GPUs unused. It starts afresh after a restart.
#pragma once

#include "config/config.h"
#include "model/ids.h"
#include "proto/node.pb.h"

namespace sluice {

class IdleWatch {
 public:
  // Returns what to tell the job's owner, once the job has been idle for long enough.
  std::optional<std::string> Note(const MailPolicy& policy, const pb::Job& job, const std::string& node,
                                  const pb::Activity& activity);
  void Forget(JobId job) { watched_.erase(job); }

 private:
  struct Watched {
    std::map<std::string, pb::Activity> round;  // It is judged when every node has reported.
    std::array<Seconds, 3> idle_for = {};       // As MailPolicy::idle_below.
  };

  std::map<JobId, Watched> watched_;
};

}  // namespace sluice
