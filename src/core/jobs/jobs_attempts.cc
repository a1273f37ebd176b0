// A job's attempts, from their start to their end.
#include <fmt/core.h>

#include "core/jobs/jobs.h"
#include "core/jobs/outcomes.h"
#include "core/orders.h"
#include "model/job.h"
#include "model/step.h"

namespace sluice {
namespace {

void CountEnd(const pb::Job& job, JobCounts& counts) {
  const bool ran_its_course = job.state() == pb::COMPLETED || job.state() == pb::TIMEOUT ||
                              (job.state() == pb::FAILED && job.outcome().reason() != pb::LAUNCH_FAILURE);
  (job.state() == pb::CANCELLED ? counts.cancelled
   : ran_its_course             ? counts.completed
                                : counts.failed) += MembersOf(job).size();
}

pb::Terminate TerminateFor(const pb::Job& job, bool at_once) {
  pb::Terminate terminate;
  terminate.set_why(WhyStopped(job.outcome()));
  terminate.set_at_once(at_once);
  terminate.set_script_status(WaitStatusOf(job.outcome().exit_code(), job.outcome().signal()));
  terminate.set_worst_step_status(
      WaitStatusOf(job.allocation().worst_step_exit_code(), job.allocation().worst_step_signal()));
  return terminate;
}

}  // namespace

JobId Jobs::Start(pb::Job job, const Demand& demand, Placement placement, Time now) {
  std::optional<pb::Job> rest;
  if (IsFolded(job) && MembersOf(job).size() > 1) rest = TakeFirstTask(job);
  Change(job, now, [&] {
    if (IsFolded(job)) job.mutable_family()->set_kind(pb::Family::TASK);
    job.set_state(pb::RUNNING);
    *job.mutable_allocation() = ToAllocation(config_, demand.partition, std::move(placement), now);
    if (!config_.controller_hooks.prologs.empty()) job.mutable_allocation()->set_hook(pb::Allocation::PROLOG);
    const std::shared_ptr<const Terms> terms = ledger_.TermsOf(PartyOf(job, job.allocation().partition()));
    job.mutable_allocation()->set_association(terms->association);
    if (terms->usage_factor != 1) job.mutable_allocation()->set_usage_factor(terms->usage_factor);
    job.mutable_allocation()->set_priority(scheduler_.priorities().Of(job, demand.partition, now));
    if (const Reservation* own = reservations_.book()->Find(demand.lane.reservation)) {
      job.mutable_allocation()->set_reservation_id(own->record.id());
      job.mutable_allocation()->set_reservation(own->record.name());
      SetCutoff(job);
    }
    pb::JobSize& size = *job.mutable_size() = EstimateSize(config_, demand);
    size.set_nodes(static_cast<std::uint32_t>(job.allocation().shares_size()));
    size.set_cpus(0);
    size.set_tasks(0);
    for (const pb::Share& share : job.allocation().shares()) {
      size.set_cpus(size.cpus() + share.cpus());
      size.set_tasks(size.tasks() + share.tasks());
    }
  });
  ++journal_.counts.started;
  journal_.counts.waits.emplace_back(job.id(), std::max(now - FromUnix(job.eligible_time()), Seconds{0}));
  if (rest && families_.IsOverThrottle(*rest)) Change(*rest, now, [] {});
  Announce(job, now);
  mailroom_.Tell(job, MailType::kBegin, now);
  if (AwaitsHook(job)) OrderHook(job);
  Order(job);
  return JobId{job.id()};
}

void Jobs::Stop(pb::Job job, const pb::Outcome& outcome, Time now, bool at_once) {
  if (job.state() == pb::PENDING) return End(std::move(job), outcome, now);
  // The first cause stands, except that a job which someone cancels must not come back as a new attempt.
  const bool would_return =
      job.outcome().state() == pb::NODE_FAIL || job.outcome().state() == pb::PREEMPTED || !job.requeue_cause().empty();
  if (outcome.state() == pb::CANCELLED) job.clear_requeue_cause();
  const bool was_configuring = IsConfiguring(job);
  if (job.state() == pb::RUNNING || (would_return && outcome.state() == pb::CANCELLED)) Complete(job, outcome, now);
  if (was_configuring) OrderHook(job);
  Order(job, at_once);
}

void Jobs::Requeue(pb::Job job, const std::string& cause, pb::Reason hold, Time now) {
  job.set_requeue_cause(cause);
  if (hold != pb::NO_REASON && job.hold() != pb::HELD_BY_ADMIN) job.set_hold(hold);
  if (job.state() == pb::RUNNING) return Stop(std::move(job), MakeOutcome(pb::REQUEUED, pb::NO_REASON, cause), now);
  if (job.state() == pb::COMPLETING) return Save(job);
  mailroom_.Tell(job, MailType::kRequeue, now);
  Change(job, now, [&] { BeginNextAttempt(config_, job, now); });
  families_.Note(job);
}

void Jobs::Complete(pb::Job& job, const pb::Outcome& outcome, Time now) {
  const bool was_suspended = IsSuspended(job);
  Change(job, now, [&] {
    EndSuspension(job, now);
    job.set_state(pb::COMPLETING);
    *job.mutable_outcome() = outcome;
    if (outcome.end_time() == 0) job.mutable_outcome()->set_end_time(ToUnix(now));
  });
  if (was_suspended) SignalSuspension(job);
  steps_.JobIsEnding(job);
}

void Jobs::Report(pb::Job job, const std::string& node, const pb::AttemptEnd& end, Time now) {
  reports_[JobId{job.id()}].by_node[node] = end;
  NoteEnding(job, node, end, now);
  EndIfAllReported(std::move(job), now);
}

bool Jobs::ReportAmongMany(const std::string& node, const pb::AttemptEnd& end) {
  const auto found = reports_.find(JobId{end.id().job()});
  if (found == reports_.end()) return false;
  Reports& reports = found->second;
  if (reports.attempt != end.id().attempt() || reports.awaited.size() < 2 || reports.awaited.erase(node) == 0)
    return false;
  reports.by_node[node] = end;
  return true;
}

void Jobs::NoteEnding(pb::Job& job, const std::string& node, const pb::AttemptEnd& end, Time now) {
  const bool of_script = RunsScriptOn(job, node) && !job.has_script_outcome();
  const bool was_running = job.state() == pb::RUNNING;
  if (!of_script && !was_running) return;
  // Elsewhere, a job's part ends unbidden only through a fault of the node's.
  pb::Outcome outcome = of_script ? OutcomeAfterScript(job, end) : NodeFailure(node, node + ": " + end.explanation());
  if (outcome.state() == pb::NODE_FAIL && outcome.failed_node().empty()) outcome.set_failed_node(node);
  if (end.cause() == pb::AttemptEnd::PROLOG_FAILED)
    outcome = was_running ? SettleFailedProlog(config_, job, IsWhole(job), end) : job.outcome();
  outcome.set_end_time(std::max(std::min(end.end_time(), ToUnix(now)), job.allocation().start_time()));
  if (of_script) {
    pb::Outcome& script = *job.mutable_script_outcome() = outcome;
    if (end.terminated() && outcome.state() != pb::OUT_OF_MEMORY) script.set_state(pb::CANCELLED);
    script.clear_cancelled_by();
    AddUsage(*script.mutable_usage(), end.script_usage(), node);
  }
  if (job.allocation().shares_size() == 1 && !AwaitsReport(job, job.allocation().shares(0))) {
    *job.mutable_outcome() = outcome;
  } else {
    Complete(job, outcome, now);
    if (was_running) Order(job, of_script);
  }
}

void Jobs::FailWithNode(pb::Job job, const std::string& node, bool unreachable, Time now) {
  const JobId id{job.id()};
  Stop(std::move(job), NodeFailure(node, fmt::format("node {} failed", node)), now);
  if (!unreachable) return;
  job = *table_.Find(id);
  for (pb::Share& share : *job.mutable_allocation()->mutable_shares())
    share.set_lost(share.lost() || share.node() == node);
  Save(job);
  EndIfAllReported(std::move(job), now);
}

void Jobs::NoteActivity(pb::Job job, const std::string& node, const pb::Activity& activity, Time now) {
  if (job.warned_of_idleness() || ShownStateOf(job) != pb::RUNNING || config_.mail.idle_time == Seconds{0})
    return idle_watch_.Forget(JobId{job.id()});
  std::optional<std::string> figures = idle_watch_.Note(config_.mail, job, node, activity);
  if (!figures) return;
  job.set_warned_of_idleness(true);
  Save(job);
  mailroom_.WarnOfIdleness(job, *std::move(figures), now);
}

bool Jobs::AwaitsReport(const pb::Job& job, const pb::Share& share) const {
  const auto reports = reports_.find(JobId{job.id()});
  return !share.lost() && !AwaitsHook(job) &&
         (reports == reports_.end() || !reports->second.by_node.contains(share.node()));
}

void Jobs::EndIfAllReported(pb::Job job, Time now) {
  if (AwaitsHook(job)) return;
  Reports& reports = reports_[JobId{job.id()}];
  reports.attempt = job.attempt();
  reports.awaited.clear();
  bool has_all = true;
  for (const pb::Share& share : job.allocation().shares()) {
    if (!AwaitsReport(job, share)) continue;
    has_all = false;
    if (job.state() == pb::COMPLETING && !RunsScriptOn(job, share.node())) reports.awaited.insert(share.node());
  }
  if (!has_all) return;
  pb::Outcome outcome = job.outcome();
  for (const auto& [node, end] : reports.by_node) {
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
  idle_watch_.Forget(JobId{job.id()});
  Conclude(std::move(job), std::move(outcome), now);
}

void Jobs::End(pb::Job job, pb::Outcome outcome, Time now) {
  if (outcome.end_time() == 0) outcome.set_end_time(ToUnix(now));
  if (job.state() == pb::PENDING && outcome.reason() == pb::NO_REASON)
    outcome.set_reason(job.hold() != pb::NO_REASON ? job.hold() : job.dependency());
  if (IsWhole(job)) ApplyRequeuePolicy(config_, job, outcome);
  Change(job, now, [&] {
    EndSuspension(job, FromUnix(outcome.end_time()));
    job.set_state(outcome.state());
    *job.mutable_outcome() = std::move(outcome);
    dependencies_.Drop(JobId{job.id()});
  });
  if (job.has_allocation()) ledger_.Charge(job, now);
  if (job.requeue_cause().empty()) CountEnd(job, journal_.counts);
  if (job.has_allocation() && job.requeue_cause().empty() && config_.scheduling.predicts())
    scheduler_.predictor().Learn(job.user(), LimitOf(job), FromUnix(job.outcome().end_time()) - UnbrokenStartOf(job));
  const std::optional<pb::Job> component = IsComponent(job) ? std::optional(job) : std::nullopt;
  if (job.requeue_cause().empty()) {
    Announce(job, now);
  } else {
    Requeue(job, std::string(job.requeue_cause()), pb::NO_REASON, now);
  }
  if (component) TakeSiblingsAlong(*component, now);
}

bool Jobs::IsWhole(const pb::Job& job) const {
  return !IsComponent(job) || families_.RecordsOf(FamilyIdOf(job)).size() == job.family().size();
}

// Components start again together. One that runs may end alone, unless it has the script or has lost a node.
void Jobs::TakeSiblingsAlong(const pb::Job& ended, Time now) {
  const bool ends_all =
      FamilyIdOf(ended).value() == ended.id() || !ended.has_allocation() || ended.state() == pb::NODE_FAIL;
  for (const JobId id : families_.RecordsOf(FamilyIdOf(ended))) {
    std::optional<pb::Job> sibling = table_.Find(id);
    if (!sibling || id.value() == ended.id()) continue;
    const bool returns = sibling->state() == pb::PENDING || !sibling->requeue_cause().empty();
    if (!ended.requeue_cause().empty()) {
      if (!returns && !sibling->has_script_outcome() && sibling->outcome().state() != pb::CANCELLED)
        Requeue(*std::move(sibling), ended.requeue_cause(), pb::NO_REASON, now);
    } else if (returns) {
      pb::Outcome outcome = OutcomeAfterSibling(ended);
      if (ended.has_allocation() || sibling->has_allocation()) outcome.set_state(pb::CANCELLED);
      Stop(*std::move(sibling), outcome, now);
    } else if (ends_all) {
      Stop(*std::move(sibling), OutcomeAfterSibling(ended), now);
    }
  }
}

void Jobs::Order(const pb::Job& job, bool at_once, std::optional<std::string_view> node) {
  std::shared_ptr<const LaunchedJob> launched;
  for (int position = 0; position < job.allocation().shares_size(); ++position) {
    const pb::Share& share = job.allocation().shares(position);
    if ((node && *node != share.node()) || !AwaitsReport(job, share)) continue;
    pb::Order* order = OrderTo(config_, nodes_, journal_, share.node(), JobId{job.id()}, job.attempt());
    if (order == nullptr) continue;
    if (job.state() != pb::RUNNING) {
      *order->mutable_terminate() = TerminateFor(job, at_once);
      continue;
    }
    if (!launched) {
      launched = std::make_shared<const LaunchedJob>(
          LaunchedJob{job.SerializeAsString(), SubmissionIdOf(job), HasScript(job), job.amended()});
    }
    journal_.orders.back().job = launched;
    order->mutable_launch()->set_share(static_cast<std::uint32_t>(position));
    if (IsComponent(job) && RunsScriptOn(job, share.node())) AddComponents(job, *order->mutable_launch());
  }
}

void Jobs::AddComponents(const pb::Job& job, pb::Launch& launch) const {
  for (const JobId id : families_.RecordsOf(FamilyIdOf(job))) {
    if (pb::Job each = *table_.Find(id); each.has_allocation()) *launch.add_components() = std::move(each);
  }
}

void Jobs::Signal(const pb::Job& job, const pb::Signal& signal, std::optional<std::string_view> node) {
  for (const pb::Share& share : job.allocation().shares()) {
    if (node && *node != share.node()) continue;
    if (signal.target() == pb::Signal::SCRIPT && !RunsScriptOn(job, share.node())) continue;
    if (pb::Order* order = OrderTo(config_, nodes_, journal_, share.node(), JobId{job.id()}, job.attempt()))
      *order->mutable_signal() = signal;
  }
}

void Jobs::Warn(const pb::Job& job, std::optional<std::string_view> node) {
  pb::Signal signal;
  signal.set_number(job.request().warning().signal());
  signal.set_target(job.request().warning().to_script() ? pb::Signal::SCRIPT : pb::Signal::STEPS);
  signal.set_limit_minutes(LimitOf(job).minutes());
  Signal(job, signal, node);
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

}  // namespace sluice
