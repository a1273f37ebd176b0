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
#include "core/steps/steps.h"

namespace sluice {

class Jobs {
 public:
  Jobs(const Config& config, Journal& journal, JobTable& table, Nodes& nodes, Scheduler& scheduler, Steps& steps)
      : config_(config), journal_(journal), table_(table), nodes_(nodes), scheduler_(scheduler), steps_(steps) {}

  void Restore(std::string packed, Time now);
  void Add(pb::Job job, std::span<const Demand> demands, Time now);

  void SetHold(pb::Job job, pb::Reason hold, Time now);
  void Start(pb::Job job, const Demand& demand, Placement placement, Time now);
  // Ends a waiting job, or tells a running one to end.
  void Stop(pb::Job job, const pb::Outcome& outcome, Time now, bool at_once = false);
  // Records how a node says that its part of the current attempt ended. The job ends with the last of them.
  void Report(pb::Job job, const std::string& node, const pb::AttemptEnd& end, Time now);
  // `unreachable`: no report will come from that node.
  void FailWithNode(pb::Job job, const std::string& node, bool unreachable, Time now);
  // Orders again whatever the job's state calls for on that node.
  void RepeatOrder(const pb::Job& job, const std::string& node);
  void Signal(const pb::Job& job, const pb::Signal& signal);
  // For a step that has begun or ended.
  void CountStep(pb::Job job, const pb::Step& step);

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
  void EndIfAllReported(pb::Job job, Time now);
  void Complete(pb::Job& job, const pb::Outcome& outcome, Time now);
  bool AwaitsReport(const pb::Job& job, const pb::Share& share) const;
  void Order(const pb::Job& job, int share, bool at_once = false);

  const Config& config_;
  Journal& journal_;
  JobTable& table_;
  Nodes& nodes_;
  Scheduler& scheduler_;
  Steps& steps_;
  std::set<std::pair<Time, JobId>> alarms_;
  // By node. They are not stored: a node keeps its report until the job's end is, and repeats it to a new controller.
  std::map<JobId, std::map<std::string, pb::AttemptEnd>> reports_;
};

}  // namespace sluice
