// The little that a reader needs from the scheduler to give any stored job its reason and priority.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "core/accounts/ledger.h"
#include "core/scheduler/priority.h"
#include "proto/command.pb.h"

namespace sluice {

struct QueueView {
  struct Planned {
    Time start;
    std::string nodes;
  };

  // Fills in all of `row` that follows from the job.
  void Explain(const pb::Job& job, pb::JobRow& row, Time now) const;

  std::shared_ptr<const Config> config;
  std::shared_ptr<const Priorities> priorities;
  std::shared_ptr<const TresIndex> index;
  std::shared_ptr<const Allowances> allowances;
  std::map<ClassKey, std::vector<Overrun>> overruns;
  std::map<JobId, Planned> first_in_line;
  std::shared_ptr<const std::set<JobId>> stranded;
  std::map<JobId, std::uint32_t> components_in_line;  // For each heterogeneous job.
};

}  // namespace sluice
