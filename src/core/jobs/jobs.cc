#include "core/jobs/jobs.h"

#include <fmt/core.h>

#include "core/jobs/assessment.h"
#include "core/orders.h"
#include "model/job.h"
#include "model/step.h"

namespace sluice {
namespace {

// A start time is rounded down, so a job has had its whole limit only a second later.
Time DeadlineOf(const pb::Job& job) { return StartOf(job) + LimitOf(job).duration() + Seconds{1}; }

bool AwaitsWarning(const pb::Job& job) { return job.request().has_warning() && !job.allocation().warned(); }

std::optional<Time> AlarmOf(const pb::Job& job) {
  if (job.state() == pb::PENDING && job.has_eligible_time()) return FromUnix(job.eligible_time());
  if (job.state() != pb::RUNNING || LimitOf(job).unlimited()) return std::nullopt;
  if (!AwaitsWarning(job)) return DeadlineOf(job);
  // A signal at the very start would kill the script before it could set a trap.
  constexpr Seconds kEarliestWarning{10};
  return std::max(DeadlineOf(job) - Seconds{job.request().warning().seconds_ahead()}, StartOf(job) + kEarliestWarning);
}

pb::Outcome MakeOutcome(pb::JobState state, pb::Reason reason, std::string explanation = {}) {
  pb::Outcome outcome;
  outcome.set_state(state);
  outcome.set_reason(reason);
  outcome.set_explanation(std::move(explanation));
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

// What the job's end is to be, given that of its script and what the job had been told by then.
pb::Outcome OutcomeAfterScript(const pb::Job& job, const pb::AttemptEnd& end) {
  pb::Outcome outcome = OutcomeOf(end);
  // A script that ended by itself while its node was out of touch did not time out, whatever was assumed meanwhile.
  // But one that fails when another of its nodes has, failed because of that.
  const bool by_itself = !end.terminated() && outcome.state() != pb::NODE_FAIL;
  const pb::JobState told = job.outcome().state();
  const bool lost_a_node =
      told == pb::NODE_FAIL && job.allocation().shares_size() > 1 && outcome.state() != pb::COMPLETED;
  if (job.state() == pb::COMPLETING && (told == pb::CANCELLED || lost_a_node || !by_itself)) outcome = job.outcome();
  outcome.set_exit_code(end.exit_code());
  outcome.set_signal(end.signal());
  return outcome;
}

}  // namespace

template <class Edit>
void Jobs::Change(pb::Job& job, Time now, Edit edit) {
  Detach(job, now);
  edit();
  Attach(job, std::nullopt, now);
  Save(job);
}

void Jobs::Attach(pb::Job& job, std::optional<std::span<const Demand>> demands, Time now) {
  const JobId id{job.id()};
  const std::optional<Time> alarm = AlarmOf(job);
  if (job.state() == pb::PENDING && alarm && *alarm <= now) {
    Assessment assessment;
    if (!demands) {
      assessment = Assess(config_, job);
      demands = assessment.demands;
      job.set_obstacle(demands->empty() ? assessment.obstacles.front().reason : pb::NO_REASON);
    }
    for (const Demand& demand : *demands) scheduler_.Enqueue(job, demand);
  } else if (alarm) {
    alarms_.emplace(*alarm, id);
  }
  if (!HoldsResources(job.state())) return;
  const auto partition = config_.FindPartition(job.allocation().partition());
  const bool bars_other_users = job.request().resources().sharing() == pb::Resources::EXCLUSIVE_TO_USER ||
                                (partition && config_[*partition].sharing == pb::Resources::EXCLUSIVE_TO_USER);
  const bool completing = job.state() == pb::COMPLETING;
  const Time end = completing ? now + config_.kill_wait : StartOf(job) + LimitOf(job).duration();
  for (const pb::Share& share : job.allocation().shares()) {
    if (const auto node = config_.FindNode(share.node())) {
      nodes_.Occupy(*node, {id, job.uid(), partition, bars_other_users, completing, end, share});
    }
  }
}

void Jobs::Detach(const pb::Job& job, Time now) {
  const JobId id{job.id()};
  if (const auto alarm = AlarmOf(job)) alarms_.erase({*alarm, id});
  if (job.state() == pb::PENDING) scheduler_.Dequeue(job);
  if (!HoldsResources(job.state())) return;
  for (const pb::Share& share : job.allocation().shares()) {
    if (const auto node = config_.FindNode(share.node())) {
      nodes_.Vacate(*node, id, now);
      scheduler_.NodeChanged(*node);
    }
  }
}

void Jobs::Save(const pb::Job& job) {
  pb::JobChange& change = *journal_.batch.add_jobs();
  change.set_id(job.id());
  change.set_attempt(job.attempt());
  change.set_uid(job.uid());
  change.set_job(job.SerializeAsString());
  if (HasEnded(job.state())) {
    change.set_kind(pb::JobChange::END);
    change.set_end_time(job.outcome().end_time());
    table_.Erase(JobId{job.id()});
  } else {
    table_.Put(JobId{job.id()}, change.job());
  }
}

void Jobs::Restore(std::string packed, Time now) {
  pb::Job job;
  job.ParseFromString(packed);
  table_.Put(JobId{job.id()}, std::move(packed));
  // The configuration may have changed since the job was stored.
  const pb::Reason obstacle = job.obstacle();
  Attach(job, std::nullopt, now);
  if (job.obstacle() != obstacle) Save(job);
  for (const pb::Share& share : job.allocation().shares()) {
    const std::optional<pb::Job> current =
        share.lost() || config_.FindNode(share.node()) ? std::nullopt : table_.Find(JobId{job.id()});
    if (current && HoldsResources(current->state())) FailWithNode(*current, share.node(), true, now);
  }
}

void Jobs::Add(pb::Job job, std::span<const Demand> demands, Time now) {
  Attach(job, demands, now);
  Save(job);
}

void Jobs::SetHold(pb::Job job, pb::Reason hold, Time now) {
  Change(job, now, [&] {
    job.set_hold(hold);
    if (job.state() != pb::PENDING) return;  // A running job's hold counts only if it is requeued.
    if (hold != pb::NO_REASON) {
      job.clear_eligible_time();
    } else if (!job.has_eligible_time()) {
      job.set_eligible_time(std::max(job.request().begin_time(), ToUnix(now)));
    }
  });
}

void Jobs::Start(pb::Job job, const Demand& demand, Placement placement, Time now) {
  Change(job, now, [&] {
    job.set_state(pb::RUNNING);
    *job.mutable_allocation() = ToAllocation(config_, demand.partition, std::move(placement), now);
    pb::JobSize& size = *job.mutable_size() = EstimateSize(config_, demand);
    size.set_nodes(static_cast<std::uint32_t>(job.allocation().shares_size()));
    size.set_cpus(0);
    size.set_tasks(0);
    for (const pb::Share& share : job.allocation().shares()) {
      size.set_cpus(size.cpus() + share.cpus());
      size.set_tasks(size.tasks() + share.tasks());
    }
  });
  for (int share = 0; share < job.allocation().shares_size(); ++share) Order(job, share);
}

void Jobs::Stop(pb::Job job, const pb::Outcome& outcome, Time now, bool at_once) {
  if (job.state() == pb::PENDING) return End(std::move(job), outcome, now);
  // The first cause stands, except that a job which someone cancels must not come back as a new attempt.
  if (job.state() == pb::RUNNING || (job.outcome().state() == pb::NODE_FAIL && outcome.state() == pb::CANCELLED)) {
    Complete(job, outcome, now);
  }
  for (int share = 0; share < job.allocation().shares_size(); ++share) Order(job, share, at_once);
}

void Jobs::Complete(pb::Job& job, const pb::Outcome& outcome, Time now) {
  Change(job, now, [&] {
    job.set_state(pb::COMPLETING);
    *job.mutable_outcome() = outcome;
    if (outcome.end_time() == 0) job.mutable_outcome()->set_end_time(ToUnix(now));
  });
  steps_.JobIsEnding(job);
}

void Jobs::Report(pb::Job job, const std::string& node, const pb::AttemptEnd& end, Time now) {
  reports_[JobId{job.id()}][node] = end;
  const bool of_script = RunsScriptOn(job, node) && !job.has_script_outcome();
  if (of_script || job.state() == pb::RUNNING) {
    // Elsewhere, a job's part ends unbidden only through a fault of the node's.
    pb::Outcome outcome = of_script ? OutcomeAfterScript(job, end)
                                    : MakeOutcome(pb::NODE_FAIL, pb::NODE_DOWN, node + ": " + end.explanation());
    outcome.set_end_time(std::max(std::min(end.end_time(), ToUnix(now)), job.allocation().start_time()));
    if (of_script) {
      pb::Outcome& script = *job.mutable_script_outcome() = outcome;
      if (end.terminated() && outcome.state() != pb::OUT_OF_MEMORY) script.set_state(pb::CANCELLED);
      script.clear_cancelled_by();
      AddUsage(*script.mutable_usage(), end.script_usage(), node);
    }
    const bool was_running = job.state() == pb::RUNNING;
    if (job.allocation().shares_size() == 1) {
      *job.mutable_outcome() = outcome;
    } else {
      Complete(job, outcome, now);
      for (int share = 0; was_running && share < job.allocation().shares_size(); ++share) Order(job, share, of_script);
    }
  }
  EndIfAllReported(std::move(job), now);
}

void Jobs::FailWithNode(pb::Job job, const std::string& node, bool unreachable, Time now) {
  const JobId id{job.id()};
  Stop(std::move(job), MakeOutcome(pb::NODE_FAIL, pb::NODE_DOWN, fmt::format("node {} failed", node)), now);
  if (!unreachable) return;
  job = *table_.Find(id);
  for (pb::Share& share : *job.mutable_allocation()->mutable_shares())
    share.set_lost(share.lost() || share.node() == node);
  Save(job);
  EndIfAllReported(std::move(job), now);
}

bool Jobs::AwaitsReport(const pb::Job& job, const pb::Share& share) const {
  const auto reports = reports_.find(JobId{job.id()});
  return !share.lost() && (reports == reports_.end() || !reports->second.contains(share.node()));
}

void Jobs::EndIfAllReported(pb::Job job, Time now) {
  if (std::ranges::any_of(job.allocation().shares(), [&](const pb::Share& share) { return AwaitsReport(job, share); }))
    return;
  pb::Outcome outcome = job.outcome();
  for (const auto& [node, end] : reports_[JobId{job.id()}]) {
    if (end.cause() == pb::AttemptEnd::OUT_OF_MEMORY &&
        (outcome.state() == pb::COMPLETED || outcome.state() == pb::FAILED)) {
      outcome.MergeFrom(OutcomeOf(end));
    }
    AddUsage(*outcome.mutable_usage(), end.usage(), node);
    if (pb::Order* order = OrderTo(config_, nodes_, journal_, node, JobId{job.id()}, job.attempt()))
      order->mutable_forget();
  }
  reports_.erase(JobId{job.id()});
  steps_.JobHasEnded(JobId{job.id()}, now);
  End(std::move(job), std::move(outcome), now);
}

void Jobs::End(pb::Job job, pb::Outcome outcome, Time now) {
  if (outcome.end_time() == 0) outcome.set_end_time(ToUnix(now));
  if (job.state() == pb::PENDING) outcome.set_reason(job.hold());
  Change(job, now, [&] {
    job.set_state(outcome.state());
    *job.mutable_outcome() = std::move(outcome);
  });
  if (job.state() != pb::NODE_FAIL || !job.request().requeue()) return;
  Change(job, now, [&] {
    job.set_state(pb::PENDING);
    job.set_attempt(job.attempt() + 1);
    job.clear_allocation();
    job.clear_outcome();
    job.clear_script_outcome();
    if (job.hold() != pb::NO_REASON) job.clear_eligible_time();
    if (const auto size = Assess(config_, job).size) *job.mutable_size() = *size;
  });
}

void Jobs::Order(const pb::Job& job, int share, bool at_once) {
  const pb::Share& held = job.allocation().shares(share);
  pb::Order* order = AwaitsReport(job, held)
                         ? OrderTo(config_, nodes_, journal_, held.node(), JobId{job.id()}, job.attempt())
                         : nullptr;
  if (order == nullptr) return;
  if (job.state() == pb::RUNNING) {
    *order->mutable_launch()->mutable_job() = job;
    order->mutable_launch()->set_share(static_cast<std::uint32_t>(share));
  } else {
    order->mutable_terminate()->set_why(WhyStopped(job.outcome()));
    order->mutable_terminate()->set_at_once(at_once);
  }
}

void Jobs::RepeatOrder(const pb::Job& job, const std::string& node) {
  const auto& shares = job.allocation().shares();
  Order(job, static_cast<int>(std::ranges::find(shares, node, &pb::Share::node) - shares.begin()));
}

void Jobs::Signal(const pb::Job& job, const pb::Signal& signal) {
  for (const pb::Share& share : job.allocation().shares()) {
    if (signal.target() == pb::Signal::SCRIPT && !RunsScriptOn(job, share.node())) continue;
    if (pb::Order* order = OrderTo(config_, nodes_, journal_, share.node(), JobId{job.id()}, job.attempt()))
      *order->mutable_signal() = signal;
  }
}

void Jobs::CountStep(pb::Job job, const pb::Step& step) {
  pb::Allocation& allocation = *job.mutable_allocation();
  const pb::Outcome& end = step.outcome();
  if (!HasEnded(step.state())) {
    if (step.id() == kInteractiveStep) return;
    allocation.set_steps_made(step.id() + 1);
  } else if (std::pair(end.exit_code(), end.signal()) >
             std::pair(allocation.worst_step_exit_code(), allocation.worst_step_signal())) {
    allocation.set_worst_step_exit_code(end.exit_code());
    allocation.set_worst_step_signal(end.signal());
  } else {
    return;
  }
  Save(job);
}

std::optional<Time> Jobs::NextAlarm() const {
  return alarms_.empty() ? std::nullopt : std::optional(alarms_.begin()->first);
}

bool Jobs::RingAlarm(Time now) {
  if (NextAlarm().value_or(Time::max()) > now) return false;
  pb::Job job = *table_.Find(alarms_.begin()->second);
  if (job.state() == pb::PENDING) {
    Change(job, now, [] {});  // It joins the queue.
  } else if (AwaitsWarning(job)) {
    pb::Signal signal;
    signal.set_number(job.request().warning().signal());
    signal.set_target(job.request().warning().to_script() ? pb::Signal::SCRIPT : pb::Signal::STEPS);
    Change(job, now, [&] { job.mutable_allocation()->set_warned(true); });
    Signal(job, signal);
  } else {
    Stop(std::move(job), MakeOutcome(pb::TIMEOUT, pb::TIME_LIMIT), now);
  }
  return true;
}

}  // namespace sluice
