// The life of a job. Every change of state goes through Change, which keeps the queue, the nodes, the ledger, the
// timers, the job's family and dependants, and the journal in step with its record.
//
//   PENDING ──▶ RUNNING ──────────────────▶ ended
//    ▲   │         └──▶ COMPLETING ───────▶ ended
//    │   └────────────────────────────────▶ CANCELLED, DEADLINE
//    └──── a new attempt, if one that has ended is requeued
#pragma once

#include <absl/container/btree_set.h>

#include <set>

#include "core/jobs/census.h"
#include "core/jobs/dependencies.h"
#include "core/jobs/families.h"
#include "core/jobs/history.h"
#include "core/jobs/idle_watch.h"
#include "core/jobs/job_table.h"
#include "core/jobs/mailroom.h"
#include "core/reservations/reservations.h"
#include "core/scheduler/scheduler.h"
#include "core/steps/steps.h"

namespace sluice {

class Jobs {
 public:
  struct Parts {
    const Config& config;
    Journal& journal;
    pb::Counters& counters;
    JobTable& table;
    Nodes& nodes;
    Ledger& ledger;
    Reservations& reservations;
    Scheduler& scheduler;
    Steps& steps;
  };
  Jobs(const Parts& parts, const pb::StoredState& stored);
  void Restore(google::protobuf::RepeatedPtrField<std::string> records, Time now);

  JobId NewId();
  void Add(pb::Job job, std::span<const Demand> demands, const Prerequisites& prerequisites, Time now);
  // With prerequisites, they replace the job's own.
  void Update(pb::Job job, pb::Job updated, const std::optional<Prerequisites>& prerequisites, Time now);
  // A record for just these of its tasks: the job itself if they are all that it has, or else a new one.
  pb::Job SplitOff(pb::Job job, const IndexSet& tasks, Time now);

  // Puts an attempt that ended in Slurm in the history. It takes the place of `copy`, a waiting record, if there is
  // one.
  void AddEnded(const pb::Job& ended, const std::optional<pb::Job>& copy, Time now);

  // Of folded tasks, the first starts.
  JobId Start(pb::Job job, const Demand& demand, Placement placement, Time now);
  // Ends a waiting job, or tells a running one to end.
  void Stop(pb::Job job, const pb::Outcome& outcome, Time now, bool at_once = false);
  // For a job that runs or has ended. `cause` follows the word "because".
  void Requeue(pb::Job job, const std::string& cause, pb::Reason hold, Time now);
  // Tells a running job to make way, once its grace time is over.
  void Evict(pb::Job job, const Victim& victim, const pb::Job& for_job, Time now);
  // Until that job has ended. Without one, until Resume.
  void Suspend(pb::Job job, std::optional<JobId> for_job, Time now);
  void Resume(pb::Job job, Time now);
  // Resumes the jobs whose displacers have all ended.
  void ResumeDisplaced(Time now);
  // Before one of a family that has ended is requeued.
  void Revive(JobId family, const Standing& standing) { families_.Restore(family, standing); }
  // False for a component, once another has ended for good.
  bool IsWhole(const pb::Job& job) const;
  // Records how a node says that its part of the current attempt ended. The job ends with the last of them.
  void Report(pb::Job job, const std::string& node, const pb::AttemptEnd& end, Time now);
  // A way round Report for most nodes of a wide job, which spares reading it. False if Report is needed.
  bool ReportAmongMany(const std::string& node, const pb::AttemptEnd& end);
  // The same as Report, from a node that has yet to clear up after it. The job keeps what it holds until the Report.
  void NoteEnding(pb::Job& job, const std::string& node, const pb::AttemptEnd& end, Time now);
  // `unreachable`: no report will come from that node.
  void FailWithNode(pb::Job job, const std::string& node, bool unreachable, Time now);
  void HookEnded(pb::Job job, HookOrder::Kind kind, const Status& result, Time now);
  void NoteActivity(pb::Job job, const std::string& node, const pb::Activity& activity, Time now);
  // Orders again whatever the job's state calls for on that node.
  void RepeatOrder(const pb::Job& job, const std::string& node) { Order(job, false, node); }
  void Signal(const pb::Job& job, const pb::Signal& signal, std::optional<std::string_view> node = std::nullopt);
  // Sends --signal's warning, to one node or to all. It is safe to repeat.
  void Warn(const pb::Job& job, std::optional<std::string_view> node = std::nullopt);
  // Likewise, stops or continues its processes, if it has ever been suspended.
  void SignalSuspension(const pb::Job& job, std::optional<std::string_view> node = std::nullopt);
  // For a step that has begun or ended.
  void CountStep(pb::Job job, const pb::Step& step);

  // Has every job looked at again, a few at a time, since a partition or a QoS allows other things than it did.
  void ReviewAll() {
    review_next_ = table_.IdAfter(JobId{0});
    review_last_ = JobId{counters_.last_job_id()};
  }
  void ReviewJobsOf(std::uint32_t reservation);
  bool is_reviewing() const { return review_next_ || !to_review_.empty(); }
  // A look-up that found it is then out of date.
  void NotePurged(JobId id) { recent_ends_.Note(counters_.last_batch() + 1, id); }

  std::optional<Time> NextAlarm() const;
  // Acts on one time that has come, or on one job that its dependency or throttle now lets go, if there is any.
  bool RingAlarm(Time now);

  const Census& census() const { return census_; }
  const Families& families() const { return families_; }
  const Dependencies& dependencies() const { return dependencies_; }
  bool HasOvertaken(const History& history) const { return recent_ends_.HasOvertaken(history); }

 private:
  struct Reports {
    std::uint32_t attempt = 0;
    std::map<std::string, pb::AttemptEnd> by_node;
    std::set<std::string> awaited;  // Of a job that is completing: nodes whose report would only be kept.
  };

  template <class Edit>
  void Change(pb::Job& job, Time now, Edit edit) {
    Detach(job, now);
    edit();
    Attach(job, std::nullopt, now);
    Save(job);
  }
  void Attach(pb::Job& job, std::optional<std::span<const Demand>> demands, Time now);
  void Enqueue(pb::Job& job, std::optional<std::span<const Demand>> demands);
  Tenant TenantOf(const pb::Job& job, Time now) const;
  void Occupy(const pb::Job& job, Time now);
  void Vacate(const pb::Job& job, Time now);
  void Detach(const pb::Job& job, Time now);
  void Save(const pb::Job& job);
  void KeepTime(pb::Job job, Time now);
  void Review(pb::Job job, Time now);
  void SetCutoff(pb::Job& job) const;

  // Makes `job` the first of its tasks, under a new id, and returns the rest.
  pb::Job TakeFirstTask(pb::Job& job);
  void FollowVerdict(pb::Job job, Time now);
  // Tells its family and dependants that it has started, or ended for good.
  void Announce(const pb::Job& job, Time now);
  void SettleTaskByTask(JobId array, const IndexSet& ended, bool succeeded, Time now);
  void CatchUpTaskByTask(const Prerequisites& prerequisites, Time now);

  bool Runs(JobId id) const;
  void OrderHook(const pb::Job& job);
  void LaunchIfPrepared(pb::Job job);
  // Once no node has any part of it.
  void Conclude(pb::Job job, pb::Outcome outcome, Time now);
  void End(pb::Job job, pb::Outcome outcome, Time now);
  void TakeSiblingsAlong(const pb::Job& ended, Time now);
  void EndIfAllReported(pb::Job job, Time now);
  void Complete(pb::Job& job, const pb::Outcome& outcome, Time now);
  bool AwaitsReport(const pb::Job& job, const pb::Share& share) const;
  // Orders whatever the job's state calls for, on one node or on all.
  void Order(const pb::Job& job, bool at_once = false, std::optional<std::string_view> node = std::nullopt);
  void AddComponents(const pb::Job& job, pb::Launch& launch) const;

  const Config& config_;
  Journal& journal_;
  pb::Counters& counters_;
  JobTable& table_;
  Nodes& nodes_;
  Ledger& ledger_;
  Reservations& reservations_;
  Scheduler& scheduler_;
  Steps& steps_;
  Census census_;
  Families families_;
  Dependencies dependencies_;
  Mailroom mailroom_;
  IdleWatch idle_watch_;
  RecentEnds recent_ends_;
  absl::btree_set<std::pair<Time, JobId>> alarms_;
  std::optional<JobId> review_next_;  // Of all the jobs, as far as `review_last_`.
  JobId review_last_;
  std::vector<JobId> to_review_;  // The last first.
  std::set<JobId> to_resume_;     // Suspended, and a neighbour has left.
  // They are not stored: a node keeps its report until the job's end is, and repeats it to a new controller.
  std::map<JobId, Reports> reports_;
};

}  // namespace sluice
