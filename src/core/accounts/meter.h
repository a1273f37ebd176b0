// What the jobs of an association or a QoS hold and have used. Usage grows and decays by formula, so nothing ticks.
#pragma once

#include <span>
#include <unordered_map>

#include "core/accounts/amounts.h"

namespace sluice {

// Resource-seconds, which grow at a steady rate while they decay.
class Accrual {
 public:
  // An association's billing is its budget, and so never decays.
  Accrual(Seconds half_life, bool billing_decays);

  double At(std::size_t tres, Time now) const;
  double RateOf(std::size_t tres) const { return rate_[tres]; }

  // What is left now of `seconds`, as they were at `then`.
  void AddSpent(const Amounts& seconds, Time then, Time now);
  void AddSpent(const Accrual& other, Time now) { AddSpent(other.seconds_, other.as_of_, now); }
  // What is left now of a run at `rate` from `start` to `end`. With `times` below zero, it is taken back.
  void AddRun(const Amounts& rate, double times, Time start, Time end, Time now);
  void AddRate(const Amounts& rate, double times, Time now);

 private:
  double DecayOf(std::size_t tres) const { return tres == TresIndex::kBilling && !billing_decays_ ? 0 : decay_; }
  double LeftAfter(std::size_t tres, Seconds time) const;
  double GatheredIn(std::size_t tres, Seconds time) const;
  void Advance(Time now);

  double decay_;
  bool billing_decays_;
  Time as_of_;
  Amounts seconds_;
  Amounts rate_;
};

// What a job that has started holds.
struct Holding {
  Amounts amounts;
  double usage_factor;
  Time start;
  Time end;  // By its time limit.
  std::vector<NodeId> nodes;
};

class Meter {
 public:
  // Keeping count of nodes is most of its cost.
  Meter(Accrual nothing, bool counts_nodes) : used(std::move(nothing)), counts_nodes_(counts_nodes) {}

  // What the job ran before `since` has been forgiven.
  void Enter(const Holding& holding, Time since, Time now) { Count(holding, 1, since, now); }
  void Leave(const Holding& holding, Time since, Time now) { Count(holding, -1, since, now); }

  // By their old ids. Unset for those that have gone.
  void Renumber(std::span<const std::optional<NodeId>> new_ids);

  // A node counts once, however many of the jobs share it.
  double Held(std::size_t tres) const {
    return tres == TresIndex::kNodes ? static_cast<double>(jobs_on_.size()) : held_[tres];
  }
  bool Holds(NodeId node) const { return jobs_on_.contains(node); }
  // The seconds that running jobs will add if they reach their time limits.
  double Promised(std::size_t tres, Time now) const;

  Accrual used;
  std::int64_t submitted = 0;  // Jobs in the queue, running or not. Each task of an array is one.
  double fair_share = 1;
  bool limited = false;

 private:
  void Count(const Holding& holding, int times, Time since, Time now);

  bool counts_nodes_;
  Amounts held_;
  Time origin_;   // Near the present, to keep the next one's digits.
  Amounts ends_;  // Each job's rate, times the seconds from there to its end.
  std::unordered_map<NodeId, int> jobs_on_;
};

}  // namespace sluice
