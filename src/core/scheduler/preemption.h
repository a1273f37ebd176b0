// Which running jobs a waiting one may displace, and which of those it is cheapest to.
#pragma once

#include "core/accounts/terms.h"
#include "core/scheduler/plan.h"

namespace sluice {

class PreemptionRules {
 public:
  PreemptionRules(const Config& config, const Directory& directory, const std::string& qos, PartitionId partition);

  // Otherwise it can displace no job, whatever runs.
  bool has_power() const;
  // With the jobs that are leaving anyway, if there is any that it may displace.
  Victims VictimsOn(const Nodes& nodes, std::span<const NodeId> candidates, Time now);
  // When a job that was passed over, for having started too lately, can be displaced.
  Time next_exposure() const { return next_exposure_; }

 private:
  Victim Judge(const Tenant& tenant, Time now);

  const Config& config_;
  const Directory& directory_;
  const pb::Qos* qos_;
  const PartitionConfig& partition_;
  Time next_exposure_ = Time::max();
};

struct Preemption {
  Placements placements;
  Victims victims;
};

// Finding the very cheapest is a knapsack problem, so this takes the best of a few good tries. No victim is needless.
std::optional<Preemption> ChooseVictims(Planner& planner, const Claim& claim, const Victims& possible);

}  // namespace sluice
