// Starting, advancing, and events from nodes. Events from users are in the other cluster_*.cc.
#include "core/cluster.h"

#include <unordered_set>

#include "core/jobs/outcomes.h"
#include "model/job.h"
#include "model/text.h"

namespace sluice {
namespace {

pb::Counters CountersIn(const pb::StoredState& stored, const Config& config) {
  const std::vector<pb::Counters> found = RecordsOf<pb::Counters>(stored, pb::Record::COUNTERS);
  pb::Counters counters = found.empty() ? pb::Counters() : found.front();
  counters.set_last_job_id(std::max(counters.last_job_id(), std::max(config.first_job_id, 1U) - 1));
  return counters;
}

std::shared_ptr<const Directory> OpenDirectory(const pb::StoredState& stored, Journal& journal,
                                               pb::Counters& counters) {
  Directory directory(stored);
  if (directory.accounts().empty()) {
    pb::DirectoryChange founding = Directory::Founding();
    directory = *directory.With(founding);
    directory.Save(founding, journal, counters);
  }
  return std::make_shared<const Directory>(std::move(directory));
}

}  // namespace

Cluster::Cluster(const Config& config, pb::StoredState stored, Time now)
    : live_config_(config, stored, journal_),
      config_(live_config_.current()),
      counters_(CountersIn(stored, config_)),
      ledger_(config_, stored, OpenDirectory(stored, journal_, counters_), now),
      enrolment_(stored, journal_),
      nodes_(config_, stored, journal_, now),
      reservations_(config_, stored, journal_, counters_, now),
      scheduler_(config_, nodes_, table_, ledger_,
                 std::make_shared<Priorities>(live_config_.snapshot(), ledger_.directory()), reservations_.book()),
      steps_(config_, journal_, nodes_),
      jobs_({config_, journal_, counters_, table_, nodes_, ledger_, reservations_, scheduler_, steps_}, stored) {
  for (pb::Step& step : *stored.mutable_steps()) steps_.Restore(std::move(step));
  jobs_.Restore(std::move(*stored.mutable_jobs()), now);
  ledger_.Recount(now);
  Reprioritise(now);
}

void Cluster::BeginEpoch(const pb::Authority& authority, const std::string& lineage) {
  counters_.set_lineage(lineage);
  counters_.set_epoch(counters_.epoch() + 1);
  journal_.Put(pb::Record::AUTHORITY, "", authority.SerializeAsString());
}

void Cluster::Advance(Time now) {
  constexpr int kAlarmsInASlice = 300;
  while (const std::optional<NodeId> silent = nodes_.TakeTimedOut(now)) {
    FailJobsOn(*silent, true, now);
    scheduler_.Reconsider();
  }
  while (const std::optional<NodeId> rested = nodes_.TakeDueToResume(now))
    SetNodeState(*rested, pb::UpdateNodes::RESUME, "", nullptr, now);
  if (reservations_.NextTurn() <= now) {
    for (const std::uint32_t over : reservations_.Turn(now)) jobs_.ReviewJobsOf(over);
    scheduler_.SetReservations(reservations_.book());
  }
  for (const auto& [id, limit] : ledger_.RingAlarms(now)) {
    if (std::optional<pb::Job> job = table_.Find(id); job && job->state() == pb::RUNNING)
      jobs_.Stop(*std::move(job), MakeOutcome(pb::TIMEOUT, pb::TIME_LIMIT, limit + ", which is used up"), now);
  }
  for (int alarms = 0; alarms < kAlarmsInASlice && jobs_.RingAlarm(now);) ++alarms;
  steps_.EnforceTimeLimits(now);
  if (!jobs_.is_reviewing()) scheduler_.Resume();
  if (NextRanking() <= now) RankShares(now);
  scheduler_.Run(
      now,
      {.start = [&](pb::Job job, const Demand& demand,
                    Placement placement) { return jobs_.Start(std::move(job), demand, std::move(placement), now); },
       .evict = [&](const Victim& victim,
                    const pb::Job& for_job) { jobs_.Evict(*table_.Find(victim.job), victim, for_job, now); },
       .suspend = [&](JobId victim, JobId for_job) { jobs_.Suspend(*table_.Find(victim), for_job, now); }});
  jobs_.ResumeDisplaced(now);  // Only now, since a job that has just started may have displaced them again.
}

std::optional<Time> Cluster::NextAdvance() const {
  const bool jobs_wait = table_.size() > ledger_.running_jobs();
  const Time next =
      std::min({scheduler_.NextRun(), nodes_.NextAlarm(), jobs_.NextAlarm().value_or(Time::max()), steps_.NextAlarm(),
                ledger_.NextAlarm(), reservations_.NextTurn(), jobs_wait ? NextRanking() : Time::max()});
  return next == Time::max() ? std::nullopt : std::optional(next);
}

void Cluster::HookEnded(const HookOrder& order, const Status& result, Time now) {
  if (std::optional<pb::Job> job = table_.Find(JobId{order.job.id()}); job && job->attempt() == order.job.attempt())
    jobs_.HookEnded(*std::move(job), order.kind, result, now);
}

void Cluster::KeepHouse(pb::Upkeep upkeep) {
  auto& purged = *upkeep.mutable_purged();
  const auto is_queued = [&](const pb::Upkeep::Attempt& attempt) {
    return table_.Find(JobId{attempt.job()}) || jobs_.families().StandingOf(JobId{attempt.family()}) != nullptr;
  };
  purged.erase(std::remove_if(purged.begin(), purged.end(), is_queued), purged.end());
  for (const pb::Upkeep::Attempt& attempt : purged) jobs_.NotePurged(JobId{attempt.job()});
  *journal_.batch.add_upkeep() = std::move(upkeep);
}

Journal Cluster::TakeJournal() {
  ledger_.Flush(journal_);
  journal_.counts.backfilled = scheduler_.TakeBackfilled();
  if (journal_.changes() > 0) {
    counters_.set_last_batch(counters_.last_batch() + 1);
    journal_.batch.set_number(counters_.last_batch());
    journal_.Put(pb::Record::COUNTERS, "", counters_.SerializeAsString());
  }
  return std::exchange(journal_, {});
}

Result<pb::Role> Cluster::RedeemToken(const std::string& secret_digest, const std::string& node,
                                      const std::string& public_key, Time now) {
  return enrolment_.Redeem(secret_digest, node, public_key, now);
}

void Cluster::NodeConnected(NodeId node, const pb::Hello& hello, Time now) {
  const bool remembers = nodes_[node].record.incarnation() == hello.incarnation();
  const bool was_in_service = nodes_[node].in_service();
  nodes_.Connect(node, hello, now);
  const std::string& name = config_[node].name;
  std::unordered_set<JobId> known;
  for (const pb::StepEnd& end : hello.steps_ended()) RecordEnd(node, end, now);
  for (const pb::AttemptEnd& end : hello.ended()) {
    if (CurrentAttempt(node, end.id())) known.emplace(end.id().job());
    RecordEnd(node, end, now);
  }

  for (const pb::AttemptId& id : hello.running()) {
    if (CurrentAttempt(node, id)) {
      known.emplace(id.job());
      continue;
    }
    pb::Terminate& terminate = *journal_.AddOrder(name, JobId{id.job()}, id.attempt()).mutable_terminate();
    terminate.set_why("DUE TO NODE FAILURE");
    terminate.set_at_once(true);
  }
  for (const JobId id : JobsOn(node)) {
    pb::Job job = *table_.Find(id);
    if (AwaitsHook(job)) continue;
    if (!remembers && !known.contains(id)) {
      jobs_.FailWithNode(std::move(job), name, true, now);
      continue;
    }
    if (job.state() == pb::COMPLETING || !known.contains(id)) jobs_.RepeatOrder(job, name);
    if (job.state() == pb::RUNNING && known.contains(id) && job.allocation().warned()) jobs_.Warn(job, name);
    if (job.state() == pb::RUNNING) jobs_.SignalSuspension(job, name);
    steps_.RepeatOrders(id, name);
  }
  !was_in_service&& nodes_[node].in_service() ? scheduler_.NodeReturned(node) : scheduler_.Reconsider();
}

void Cluster::NodeReported(NodeId node, const pb::NodeMessage& message, Time now) {
  if (message.has_load()) nodes_.SetLoad(node, message.load());
  for (const pb::StepEnd& end : message.steps_ended()) RecordEnd(node, end, now);
  for (const pb::AttemptEnd& end : message.ended()) RecordEnd(node, end, now);
  for (const pb::Activity& activity : message.activity()) {
    if (std::optional<pb::Job> job = CurrentAttempt(node, activity.id()))
      jobs_.NoteActivity(*std::move(job), config_[node].name, activity, now);
  }
  HearOfFaults(node, message, now);
}

void Cluster::NodeDisconnected(NodeId node, Time now) {
  nodes_.Disconnect(node, now);
  scheduler_.Reconsider();
}

void Cluster::SetNodeState(NodeId node, pb::UpdateNodes::State state, const std::string& reason, const Caller* by,
                           Time now) {
  nodes_.Update(node, state, Printable(reason.substr(0, kMaxNameBytes)), by, now);
  if (state == pb::UpdateNodes::DOWN) FailJobsOn(node, !nodes_[node].connected, now);
  nodes_[node].in_service() ? scheduler_.NodeReturned(node) : scheduler_.Reconsider();
}

void Cluster::FailJobsOn(NodeId node, bool unreachable, Time now) {
  for (const JobId id : JobsOn(node)) jobs_.FailWithNode(*table_.Find(id), config_[node].name, unreachable, now);
}

// The job, if that attempt is the one that this node should be running.
std::optional<pb::Job> Cluster::CurrentAttempt(NodeId node, const pb::AttemptId& id) const {
  std::optional<pb::Job> job = table_.Find(JobId{id.job()});
  const auto is_here = [&](const pb::Share& share) { return share.node() == config_[node].name && !share.lost(); };
  if (job && job->attempt() == id.attempt() && !AwaitsHook(*job) &&
      std::ranges::any_of(job->allocation().shares(), is_here))
    return job;
  return std::nullopt;
}

void Cluster::RecordEnd(NodeId node, const pb::AttemptEnd& end, Time now) {
  for (const pb::StepEnd& step : end.steps_ended()) RecordEnd(node, step, now);
  const std::string& name = config_[node].name;
  if (!jobs_.ReportAmongMany(name, end)) {
    std::optional<pb::Job> job = CurrentAttempt(node, end.id());
    job ? jobs_.Report(*std::move(job), name, end, now)
        : void(journal_.AddOrder(name, JobId{end.id().job()}, end.id().attempt()).mutable_forget());
  }
  DrainForFault(node, end.node_fault(), end.fault_passes(), now);
}

void Cluster::RecordEnd(NodeId node, const pb::StepEnd& end, Time now) {
  if (end.has_ending()) {
    if (std::optional<pb::Job> job = CurrentAttempt(node, end.id()))
      jobs_.NoteEnding(*job, config_[node].name, end.ending(), now);
    DrainForFault(node, end.ending().node_fault(), false, now);
  } else if (const std::optional<pb::Step> ended = steps_.Report(config_[node].name, end, now)) {
    jobs_.CountStep(*table_.Find(JobId{ended->job()}), *ended);
  }
}

std::vector<JobId> Cluster::JobsOn(NodeId node) const {
  std::vector<JobId> ids;
  for (const Tenant& tenant : nodes_[node].tenants) ids.push_back(tenant.job);
  return ids;
}

}  // namespace sluice
