// Commands that wait for a job to end.
#pragma once

#include <map>
#include <set>

#include "ctld/context.h"

namespace sluice {

// Any thread may call it.
class JobWaiters {
 public:
  explicit JobWaiters(Context& context) : context_(context) {}

  void Add(JobId job, const ChannelPtr& replies);
  // Their ends must be stored.
  void Ended(std::vector<JobId> jobs);

 private:
  void AnswerIfEnded(JobId job, const ChannelPtr& replies);

  Context& context_;
  std::map<JobId, std::set<ChannelPtr>> waiting_;  // It belongs to the I/O thread.
};

}  // namespace sluice
