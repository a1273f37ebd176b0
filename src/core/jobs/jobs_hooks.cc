// PrologSlurmctld, which runs before a job's nodes hear of it, and EpilogSlurmctld, after they have let it go.
#include "core/jobs/jobs.h"
#include "core/jobs/outcomes.h"
#include "model/job.h"

namespace sluice {

void Jobs::OrderHook(const pb::Job& job) {
  using enum HookOrder::Kind;
  if (job.allocation().hook() == pb::Allocation::EPILOG) {
    journal_.hooks.push_back({kEpilog, job});
  } else if (job.state() == pb::COMPLETING) {
    journal_.hooks.push_back({kStopProlog, job});
  } else if (job.allocation().hook() == pb::Allocation::PROLOG) {
    journal_.hooks.push_back({kProlog, job});
  }
}

void Jobs::HookEnded(pb::Job job, HookOrder::Kind kind, const Status& result, Time now) {
  const pb::Allocation::Hook awaited = job.allocation().hook();
  if (!AwaitsHook(job) || (kind == HookOrder::Kind::kEpilog) != (awaited == pb::Allocation::EPILOG)) return;
  pb::Outcome outcome = job.outcome();
  if (awaited == pb::Allocation::EPILOG) {
    job.mutable_allocation()->clear_hook();
    return End(std::move(job), std::move(outcome), now);
  }
  if (job.state() == pb::COMPLETING) return Conclude(std::move(job), std::move(outcome), now);
  if (awaited != pb::Allocation::PROLOG) return;
  if (result) return LaunchIfPrepared(std::move(job));

  // One failure may be chance, so the job is held only after the second.
  const std::string cause = "PrologSlurmctld failed: " + result.error().message;
  job.set_failed_prologs(job.failed_prologs() + 1);
  if (job.request().requeue() && IsWhole(job)) {
    job.set_requeue_cause(cause);
    if (job.failed_prologs() > 1 && job.hold() == pb::NO_REASON) job.set_hold(pb::HELD_AFTER_PROLOG);
  }
  outcome = MakeOutcome(job.requeue_cause().empty() ? pb::CANCELLED : pb::REQUEUED, pb::LAUNCH_FAILURE, cause);
  Conclude(std::move(job), std::move(outcome), now);
}

// The components of a heterogeneous job go to their nodes together.
void Jobs::LaunchIfPrepared(pb::Job job) {
  job.clear_failed_prologs();
  job.mutable_allocation()->set_hook(pb::Allocation::SIBLINGS_PROLOG);
  Save(job);
  std::vector<pb::Job> all;
  for (const JobId id : IsComponent(job) ? families_.RecordsOf(FamilyIdOf(job)) : std::vector{JobId{job.id()}}) {
    const pb::Job& each = all.emplace_back(*table_.Find(id));
    if (each.state() == pb::RUNNING && each.allocation().hook() == pb::Allocation::PROLOG) return;
  }
  for (pb::Job& each : all) {
    if (!IsConfiguring(each)) continue;
    each.mutable_allocation()->clear_hook();
    Save(each);
    Order(each);
    SignalSuspension(each);
  }
}

void Jobs::Conclude(pb::Job job, pb::Outcome outcome, Time now) {
  if (config_.controller_hooks.epilogs.empty()) {
    job.mutable_allocation()->clear_hook();
    return End(std::move(job), std::move(outcome), now);
  }
  job.mutable_allocation()->set_hook(pb::Allocation::EPILOG);
  Complete(job, outcome, now);
  OrderHook(job);
}

}  // namespace sluice
