// The little that a reader needs from the scheduler to give any stored job its reason and priority.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "core/scheduler/priority.h"
#include "proto/command.pb.h"

namespace sluice {

struct QueueView {
  struct Planned {
    Time start;
    std::string nodes;
  };

  // Fills in all of `row` that follows from its job.
  void Explain(const Config& config, pb::JobRow& row, Time now) const;

  std::shared_ptr<const Priorities> priorities;
  std::map<JobId, Planned> first_in_line;
  std::shared_ptr<const std::set<JobId>> stranded;
  std::map<JobId, std::uint32_t> components_in_line;  // For each heterogeneous job.
};

}  // namespace sluice
