// The life of a job. Every change to one goes through Change, which keeps the queue, the nodes, the timers and the
// journal in step with its record.
//
//   PENDING ──▶ RUNNING ──────────────────▶ ended
//    ▲   │         └──▶ COMPLETING ───────▶ ended
//    │   └────────────────────────────────▶ CANCELLED
//    └──── a new attempt, after NODE_FAIL
#pragma once

#include <set>

#include "core/jobs/job_table.h"
#include "core/scheduler/scheduler.h"

namespace sluice {

class Jobs {
 public:
  Jobs(const Config& config, Journal& journal, JobTable& table, Nodes& nodes, Scheduler& scheduler)
      : config_(config), journal_(journal), table_(table), nodes_(nodes), scheduler_(scheduler) {}

  void Restore(std::string packed, Time now);
  void Add(pb::Job job, std::span<const Demand> demands, Time now);

  void SetHold(pb::Job job, pb::Reason hold, Time now);
  void Start(pb::Job job, const Demand& demand, Placement placement, Time now);
  // Ends a waiting job, or tells a running one to end.
  void Stop(pb::Job job, const pb::Outcome& outcome, Time now, bool at_once = false);
  // Records how the node says that the current attempt ended.
  void Finish(pb::Job job, const pb::AttemptEnd& end, Time now);
  // `unreachable`: no report will come from that node.
  void FailWithNode(pb::Job job, const std::string& node, bool unreachable, Time now);

  // Orders again whatever the job's state calls for.
  void RepeatOrder(const pb::Job& job);
  void Signal(const pb::Job& job, const pb::Signal& signal);
  // The node that runs its script.
  std::optional<NodeId> HostOf(const pb::Job& job) const;

  std::optional<Time> NextAlarm() const;
  // Acts on one begin time, warning or time limit that has come, if there is one.
  bool RingAlarm(Time now);

 private:
  template <class Edit>
  void Change(pb::Job& job, Time now, Edit edit);
  void Attach(pb::Job& job, std::optional<std::span<const Demand>> demands, Time now);
  void Detach(const pb::Job& job, Time now);
  void Save(const pb::Job& job);
  void End(pb::Job job, pb::Outcome outcome, Time now);
  pb::Order* AddOrder(const pb::Job& job);

  const Config& config_;
  Journal& journal_;
  JobTable& table_;
  Nodes& nodes_;
  Scheduler& scheduler_;
  std::set<std::pair<Time, JobId>> alarms_;
};

}  // namespace sluice
