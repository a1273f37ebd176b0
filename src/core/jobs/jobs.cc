// Keeping everything in step with a job's record, and the clock. Waiting is in jobs_waiting.cc, and running in
// jobs_attempts.cc.
#include "core/jobs/jobs.h"

#include "core/jobs/admission.h"
#include "core/jobs/outcomes.h"
#include "model/job.h"

namespace sluice {
namespace {

// A start time is rounded down, so a job has had its whole limit only a second later.
Time LimitTimeOf(const pb::Job& job) { return StartOf(job) + LimitOf(job).duration() + Seconds{1}; }

bool AwaitsWarning(const pb::Job& job) { return job.request().has_warning() && !job.allocation().warned(); }

std::optional<Time> AlarmOf(const Config& config, const pb::Job& job) {
  if (job.state() == pb::PENDING && job.has_eligible_time()) return FromUnix(job.eligible_time());
  if (job.state() != pb::RUNNING || LimitOf(job).unlimited()) return std::nullopt;
  if (AwaitsWarning(job)) {
    // A signal at the very start would kill the script before it could set a trap.
    constexpr Seconds kEarliestWarning{10};
    return std::max(LimitTimeOf(job) - Seconds{job.request().warning().seconds_ahead()},
                    StartOf(job) + kEarliestWarning);
  }
  const auto partition = config.FindPartition(job.allocation().partition());
  const TimeLimit grace = partition ? config[*partition].overtime.value_or(config.overtime) : config.overtime;
  return grace.unlimited() ? std::nullopt : std::optional(LimitTimeOf(job) + grace.duration());
}

// When a job that still waits can no longer meet its deadline.
std::optional<Time> ExpiryOf(const pb::Job& job) {
  const std::optional<Time> latest = job.state() == pb::PENDING ? LatestStartOf(job.request()) : std::nullopt;
  return latest ? std::optional(*latest + Seconds{1}) : std::nullopt;
}

}  // namespace

Jobs::Jobs(const Parts& parts, const pb::StoredState& stored)
    : config_(parts.config),
      journal_(parts.journal),
      counters_(parts.counters),
      table_(parts.table),
      nodes_(parts.nodes),
      ledger_(parts.ledger),
      scheduler_(parts.scheduler),
      steps_(parts.steps),
      dependencies_(stored, journal_),
      recent_ends_(counters_.last_batch()) {
  for (const pb::FamilyResults& results : stored.families()) families_.Restore(JobId{results.id()}, Standing(results));
}

void Jobs::Restore(google::protobuf::RepeatedPtrField<std::string> records, Time now) {
  const auto attach = [&](pb::Job& job) {
    const pb::Reason obstacle = job.obstacle();
    const std::uint32_t waivers = job.waivers();
    if (job.state() == pb::PENDING) job.set_waivers(WaiversOf(ledger_.directory()->FindQos(job.request().qos())));
    Attach(job, std::nullopt, now);
    families_.Note(job);
    if (job.obstacle() != obstacle || job.waivers() != waivers)
      Save(job);  // The configuration may have changed since the job was stored.
  };
  std::vector<JobId> throttled;  // They can have only the places that running tasks leave.
  std::vector<std::pair<JobId, std::string>> removed_nodes;
  for (std::string& packed : records) {
    pb::Job job;
    job.ParseFromString(packed);
    const JobId id{job.id()};
    table_.Put(id, std::move(packed));
    job.state() == pb::PENDING&& job.family().throttle() > 0 ? throttled.push_back(id) : attach(job);
    for (const pb::Share& share : job.allocation().shares()) {
      if (!share.lost() && !config_.FindNode(share.node())) removed_nodes.emplace_back(id, share.node());
    }
  }
  for (const JobId id : throttled) {
    pb::Job job = *table_.Find(id);
    attach(job);
  }
  for (const auto& [id, node] : removed_nodes) {
    if (const std::optional<pb::Job> job = table_.Find(id); job && HoldsResources(job->state()))
      FailWithNode(*job, node, true, now);
  }
}

void Jobs::Attach(pb::Job& job, std::optional<std::span<const Demand>> demands, Time now) {
  const JobId id{job.id()};
  families_.Enter(job);
  dependencies_.Enter(job);
  ledger_.Enter(job, now);
  if (job.state() == pb::PENDING) {
    if (job.obstacle() == pb::ARRAY_TASK_LIMIT) job.clear_obstacle();
    if (job.hold() != pb::NO_REASON || job.dependency() != pb::NO_REASON) {
      job.clear_eligible_time();
    } else if (!job.has_eligible_time()) {
      job.set_eligible_time(std::max(job.request().begin_time(), ToUnix(now)));
    }
  }
  if (const std::optional<Time> expiry = ExpiryOf(job)) alarms_.emplace(*expiry, id);
  if (const std::optional<Time> alarm = AlarmOf(config_, job))
    job.state() == pb::PENDING&&* alarm <= now ? Enqueue(job, demands) : void(alarms_.emplace(*alarm, id));
  if (HoldsResources(job.state())) Occupy(job, now);
}

void Jobs::Enqueue(pb::Job& job, std::optional<std::span<const Demand>> demands) {
  Assessment assessment;
  if (!demands) {
    assessment = Assess(config_, job);
    demands = assessment.demands;
    job.set_obstacle(demands->empty() ? assessment.obstacles.front().reason : pb::NO_REASON);
  }
  if (!demands->empty() && !families_.TakePlace(job)) return job.set_obstacle(pb::ARRAY_TASK_LIMIT);
  for (const Demand& demand : *demands) scheduler_.Enqueue(job, demand);
}

void Jobs::Occupy(const pb::Job& job, Time now) {
  const auto partition = config_.FindPartition(job.allocation().partition());
  const bool bars_other_users = job.request().resources().sharing() == pb::Resources::EXCLUSIVE_TO_USER ||
                                (partition && config_[*partition].sharing == pb::Resources::EXCLUSIVE_TO_USER);
  const bool completing = job.state() == pb::COMPLETING;
  const Time end = completing ? now + config_.kill_wait : StartOf(job) + LimitOf(job).duration();
  for (const pb::Share& share : job.allocation().shares()) {
    if (const auto node = config_.FindNode(share.node())) {
      nodes_.Occupy(*node, {JobId{job.id()}, job.uid(), partition, bars_other_users, completing, end, share});
    }
  }
}

void Jobs::Detach(const pb::Job& job, Time now) {
  const JobId id{job.id()};
  families_.Leave(job);
  dependencies_.Leave(job);
  ledger_.Leave(job, now);
  for (const std::optional<Time>& alarm : {AlarmOf(config_, job), ExpiryOf(job)}) {
    if (alarm) alarms_.erase({*alarm, id});
  }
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
  change.set_family(job.family().id());
  change.set_member(PlaceOf(job));
  change.set_job(job.SerializeAsString());
  if (HasEnded(job.state())) {
    change.set_kind(pb::JobChange::END);
    change.set_end_time(job.outcome().end_time());
    change.set_submit_time(job.submit_time());
    table_.Erase(JobId{job.id()});
    recent_ends_.Note(counters_.last_batch() + 1, JobId{job.id()});
  } else {
    table_.Put(JobId{job.id()}, change.job());
  }
}

JobId Jobs::NewId() {
  counters_.set_last_job_id(counters_.last_job_id() + 1);
  return JobId{counters_.last_job_id()};
}

std::optional<Time> Jobs::NextAlarm() const {
  if (families_.has_work() || is_reviewing()) return Time{};
  const std::optional<Time> next = dependencies_.NextAlarm();
  return alarms_.empty() ? next : std::min(next.value_or(Time::max()), alarms_.begin()->first);
}

bool Jobs::RingAlarm(Time now) {
  if (!alarms_.empty() && alarms_.begin()->first <= now) {
    // An alarm that was set under another OverTimeLimit is left behind.
    const auto [time, id] = alarms_.extract(alarms_.begin()).value();
    if (std::optional<pb::Job> job = table_.Find(id); job && (AlarmOf(config_, *job) == time || ExpiryOf(*job) == time))
      KeepTime(*std::move(job), now);
  } else if (is_reviewing()) {
    if (std::optional<pb::Job> job = table_.Find(to_review_.back())) Review(*std::move(job), now);
    to_review_.pop_back();
  } else if (const std::optional<JobId> dependant = dependencies_.TakeChanged(now)) {
    if (std::optional<pb::Job> job = table_.Find(*dependant); job && job->state() == pb::PENDING)
      FollowVerdict(*std::move(job), now);
  } else if (const std::optional<JobId> unthrottled = families_.NextUnthrottled()) {
    pb::Job job = *table_.Find(*unthrottled);
    Change(job, now, [] {});  // It joins the queue.
  } else {
    return false;
  }
  return true;
}

// As Change, but for storing only what does change.
void Jobs::Review(pb::Job job, Time now) {
  const std::string before = job.SerializeAsString();
  Detach(job, now);
  if (job.state() == pb::PENDING) {
    job.set_waivers(WaiversOf(ledger_.directory()->FindQos(job.request().qos())));
    if (const std::optional<pb::JobSize> size = Assess(config_, job).size) *job.mutable_size() = *size;
  }
  Attach(job, std::nullopt, now);
  if (job.SerializeAsString() != before) Save(job);
}

void Jobs::KeepTime(pb::Job job, Time now) {
  if (ExpiryOf(job).value_or(Time::max()) <= now) {
    End(std::move(job), MakeOutcome(pb::DEADLINE, pb::PAST_DEADLINE), now);
  } else if (job.state() == pb::PENDING) {
    Change(job, now, [] {});  // It joins the queue.
  } else if (AwaitsWarning(job)) {
    Change(job, now, [&] { job.mutable_allocation()->set_warned(true); });
    Warn(job);
  } else {
    Stop(std::move(job), MakeOutcome(pb::TIMEOUT, pb::TIME_LIMIT), now);
  }
}

}  // namespace sluice
