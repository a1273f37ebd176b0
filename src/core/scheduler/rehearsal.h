#pragma once

#include "core/scheduler/scheduler.h"

namespace sluice {

// While it lasts, the forecast has only the plans that the job would have to respect in its turn.
class Scheduler::Rehearsal {
 public:
  // `parts` is the job or its components, each with a partition in which it could run. A job that has been changed,
  // or is new, has no plan to stand on.
  Rehearsal(Scheduler& scheduler, std::span<const std::pair<pb::Job, PartitionId>> parts, bool is_changed, Time now);
  Rehearsal(const Rehearsal&) = delete;
  ~Rehearsal();

  Planner& planner() { return planner_; }
  const std::vector<Entrant>& entrants() const { return entrants_; }

  const Bound* Breach();
  bool IsBehindStrictHead() const;
  bool IsPreempting() const { return scheduler_.preemptors_.contains(JobId{entrants_.front().job.id()}); }
  // The error is a limit that every placement would break, or null.
  Result<Placements, const Bound*> StartNow();
  std::optional<Plan> Earliest(Time from);
  std::size_t JobsAhead() const;

 private:
  void Toggle(Booking& booking);
  std::optional<Plan> ByPreempting();

  Scheduler& scheduler_;
  Planner planner_;
  std::deque<std::vector<NodeId>> candidates_;
  std::vector<Entrant> entrants_;
  Rank rank_{};
  std::vector<Booking*> toggled_;
};

}  // namespace sluice
