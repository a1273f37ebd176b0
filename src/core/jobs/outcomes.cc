#include "core/jobs/outcomes.h"

#include <fmt/core.h>

#include "core/jobs/assessment.h"
#include "model/family.h"
#include "model/job.h"

namespace sluice {

pb::Outcome MakeOutcome(pb::JobState state, pb::Reason reason, std::string explanation) {
  pb::Outcome outcome;
  outcome.set_state(state);
  outcome.set_reason(reason);
  outcome.set_explanation(std::move(explanation));
  return outcome;
}

pb::Outcome NodeFailure(const std::string& node, std::string explanation) {
  pb::Outcome outcome = MakeOutcome(pb::NODE_FAIL, pb::NODE_DOWN, std::move(explanation));
  outcome.set_failed_node(node);
  return outcome;
}

pb::Outcome OutcomeOf(const pb::AttemptEnd& end) {
  switch (end.cause()) {
    case pb::AttemptEnd::EXITED:
      if (end.signal() != 0) return MakeOutcome(pb::FAILED, pb::RAISED_SIGNAL, end.explanation());
      if (end.exit_code() != 0) return MakeOutcome(pb::FAILED, pb::NON_ZERO_EXIT_CODE, end.explanation());
      return MakeOutcome(pb::COMPLETED, pb::NO_REASON);
    case pb::AttemptEnd::OUT_OF_MEMORY:
      return MakeOutcome(pb::OUT_OF_MEMORY, pb::MEMORY_LIMIT, end.explanation());
    case pb::AttemptEnd::JOB_FAULT:
      return MakeOutcome(pb::FAILED, pb::LAUNCH_FAILURE, end.explanation());
    default:
      return MakeOutcome(pb::NODE_FAIL, pb::NODE_DOWN, end.explanation());
  }
}

pb::Outcome OutcomeAfterScript(const pb::Job& job, const pb::AttemptEnd& end) {
  pb::Outcome outcome = OutcomeOf(end);
  // A script that ended by itself while its node was out of touch did not time out, whatever was assumed meanwhile.
  // But one that fails when another of its nodes has, failed because of that.
  const bool by_itself = !end.terminated() && outcome.state() != pb::NODE_FAIL;
  const pb::JobState told = job.outcome().state();
  const bool lost_a_node =
      told == pb::NODE_FAIL && job.allocation().shares_size() > 1 && outcome.state() != pb::COMPLETED;
  const bool was_asked = told == pb::CANCELLED || told == pb::REQUEUED || told == pb::PREEMPTED;
  if (job.state() == pb::COMPLETING && (was_asked || lost_a_node || !by_itself)) outcome = job.outcome();
  outcome.set_exit_code(end.exit_code());
  outcome.set_signal(end.signal());
  return outcome;
}

pb::Outcome SettleFailedProlog(const Config& config, pb::Job& job, bool is_whole, const pb::AttemptEnd& end) {
  if (job.request().interactive() || !is_whole || !(job.request().requeue() || config.hooks.forces_requeue)) {
    pb::Outcome outcome = MakeOutcome(pb::FAILED, pb::LAUNCH_FAILURE, end.explanation());
    outcome.set_exit_code(1);
    return outcome;
  }
  job.set_requeue_cause(end.explanation());
  if (config.hooks.holds_after_failed_prolog && job.hold() == pb::NO_REASON) job.set_hold(pb::HELD_AFTER_PROLOG);
  return MakeOutcome(pb::REQUEUED, pb::NO_REASON, end.explanation());
}

pb::Outcome OutcomeOfEviction(const pb::Job& job) {
  return MakeOutcome(pb::PREEMPTED, pb::NO_REASON, "it was preempted by job " + job.allocation().eviction().for_job());
}

void EndSuspension(pb::Job& job, Time now) {
  if (!IsSuspended(job)) return;
  job.mutable_allocation()->set_suspended_seconds(SuspendedTimeOf(job, now).count());
  job.mutable_allocation()->clear_suspension();
}

pb::Outcome OutcomeAfterSibling(const pb::Job& sibling) {
  const pb::Outcome& theirs = sibling.outcome();
  pb::Outcome outcome = MakeOutcome(theirs.state() == pb::OUT_OF_MEMORY ? pb::CANCELLED : theirs.state(), pb::NO_REASON,
                                    fmt::format("component {} ended", LabelOf(sibling)));
  outcome.set_exit_code(theirs.exit_code());
  outcome.set_signal(theirs.signal());
  if (theirs.has_cancelled_by()) outcome.set_cancelled_by(theirs.cancelled_by());
  return outcome;
}

void ApplyRequeuePolicy(const Config& config, pb::Job& job, pb::Outcome& outcome) {
  // A job that ends in its grace time has heeded the notice, and has not finished its work.
  const pb::Allocation& allocation = job.allocation();
  if (allocation.has_eviction() && (outcome.state() == pb::COMPLETED || outcome.state() == pb::FAILED)) {
    outcome.clear_reason();
    outcome.MergeFrom(OutcomeOfEviction(job));
  }
  if (!job.request().requeue() || !job.requeue_cause().empty()) return;
  if (outcome.state() == pb::PREEMPTED && allocation.eviction().requeues())
    return job.set_requeue_cause(outcome.explanation());
  if (outcome.state() == pb::NODE_FAIL) return job.set_requeue_cause("of a node failure: " + outcome.explanation());
  const bool exited = job.has_script_outcome() && outcome.signal() == 0 &&
                      (outcome.state() == pb::FAILED || outcome.state() == pb::COMPLETED);
  const bool holds = config.requeue_exit_hold.Contains(outcome.exit_code());
  if (!exited || (!holds && !config.requeue_exit.Contains(outcome.exit_code()))) return;
  job.set_requeue_cause(
      fmt::format("it exited with {}, which is in RequeueExit{}", outcome.exit_code(), holds ? "Hold" : ""));
  if (holds) job.set_hold(pb::HELD_ON_EXIT);
  outcome.set_state(pb::REQUEUED);
}

void BeginNextAttempt(const Config& config, pb::Job& job, Time now) {
  // A job that brings itself back at once, again and again, would fill the history at hundreds of rows a second.
  constexpr std::uint32_t kFreeRestarts = 20;
  constexpr Seconds kLeastTurn{10};
  const bool keeps_its_place = job.state() == pb::NODE_FAIL || job.state() == pb::PREEMPTED;
  if (!keeps_its_place) job.clear_eligible_time();
  if (job.attempt() >= kFreeRestarts && job.hold() == pb::NO_REASON)
    job.set_eligible_time(ToUnix(std::max(now, StartOf(job) + kLeastTurn)));
  job.set_state(pb::PENDING);
  job.set_attempt(job.attempt() + 1);
  job.set_restart_cause(job.requeue_cause());
  job.clear_requeue_cause();
  job.clear_dependency();
  job.clear_allocation();
  job.clear_outcome();
  job.clear_script_outcome();
  job.clear_warned_of_idleness();
  if (const auto size = Assess(config, job).size) *job.mutable_size() = *size;
}

}  // namespace sluice
