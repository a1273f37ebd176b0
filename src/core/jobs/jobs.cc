// Keeping everything in step with a job's record, and the clock. Waiting is in jobs_waiting.cc, running in
// jobs_attempts.cc, and making way in jobs_preemption.cc.
#include "core/jobs/jobs.h"

#include "core/jobs/admission.h"
#include "core/jobs/outcomes.h"
#include "model/job.h"

namespace sluice {
namespace {

// A start time is rounded down, so a job has had its whole limit only a second later.
Time LimitTimeOf(const pb::Job& job) { return UnbrokenStartOf(job) + LimitOf(job).duration() + Seconds{1}; }

// When it has to end whatever its time limit, for a reservation's sake or another job's.
Time NoticeOf(const pb::Job& job) {
  const pb::Allocation& allocation = job.allocation();
  return std::min(allocation.has_cutoff_time() ? FromUnix(allocation.cutoff_time()) : Time::max(),
                  allocation.has_eviction() ? FromUnix(allocation.eviction().end_time()) : Time::max());
}

std::optional<Time> AlarmOf(const Config& config, const pb::Job& job) {
  if (job.state() == pb::PENDING && job.has_eligible_time()) return FromUnix(job.eligible_time());
  if (job.state() != pb::RUNNING || LimitOf(job).unlimited() || IsSuspended(job)) return std::nullopt;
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

// When a job that still waits can no longer meet its deadline, or one that runs has had its notice.
std::optional<Time> ExpiryOf(const pb::Job& job) {
  if (job.state() == pb::RUNNING && NoticeOf(job) != Time::max()) return NoticeOf(job);
  const std::optional<Time> latest = job.state() == pb::PENDING ? LatestStartOf(job.request()) : std::nullopt;
  return latest ? std::optional(*latest + Seconds{1}) : std::nullopt;
}

std::optional<Time> MarkTimeOf(const pb::Job& job) {
  const std::optional<TimeMark> mark = NextMarkOf(job);
  return mark ? std::optional(mark->time) : std::nullopt;
}

pb::Outcome OutcomeOnExpiry(const pb::Job& job, Time now) {
  if (job.state() == pb::PENDING) return MakeOutcome(pb::DEADLINE, pb::PAST_DEADLINE);
  if (job.allocation().has_eviction() && FromUnix(job.allocation().eviction().end_time()) <= now)
    return OutcomeOfEviction(job);
  return MakeOutcome(pb::TIMEOUT, pb::TIME_LIMIT, "reservation " + job.allocation().reservation() + " ended");
}

}  // namespace

Jobs::Jobs(const Parts& parts, const pb::StoredState& stored)
    : config_(parts.config),
      journal_(parts.journal),
      counters_(parts.counters),
      table_(parts.table),
      nodes_(parts.nodes),
      ledger_(parts.ledger),
      reservations_(parts.reservations),
      scheduler_(parts.scheduler),
      steps_(parts.steps),
      dependencies_(stored, journal_),
      mailroom_(config_, stored, journal_),
      recent_ends_(counters_.last_batch()),
      review_last_(0) {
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
  std::set<JobId> preemptors;
  for (std::string& packed : records) {
    pb::Job job;
    job.ParseFromString(packed);
    const JobId id{job.id()};
    table_.Put(id, std::string(std::move(packed)));  // The record is freed at once, for the next to take its place.
    job.state() == pb::PENDING&& job.family().throttle() > 0 ? throttled.push_back(id) : attach(job);
    if (AwaitsHook(job)) OrderHook(job);
    if (job.allocation().has_eviction()) preemptors.emplace(job.allocation().eviction().for_record());
    for (const pb::Share& share : job.allocation().shares()) {
      if (!share.lost() && !config_.FindNode(share.node())) removed_nodes.emplace_back(id, share.node());
    }
  }
  for (const JobId id : throttled) {
    pb::Job job = *table_.Find(id);
    attach(job);
  }
  for (const JobId id : preemptors) {
    if (const std::optional<pb::Job> job = table_.Find(id)) scheduler_.RecallPreemptor(*job);
  }
  for (const auto& [id, node] : removed_nodes) {
    if (const std::optional<pb::Job> job = table_.Find(id); job && HoldsResources(job->state()))
      FailWithNode(*job, node, true, now);
  }
}

void Jobs::Attach(pb::Job& job, std::optional<std::span<const Demand>> demands, Time now) {
  const JobId id{job.id()};
  census_.Enter(job);
  families_.Enter(job);
  dependencies_.Enter(job);
  ledger_.Enter(job, now);
  reservations_.Enter(job);
  if (job.state() == pb::PENDING) {
    if (job.obstacle() == pb::ARRAY_TASK_LIMIT) job.clear_obstacle();
    if (job.hold() != pb::NO_REASON || job.dependency() != pb::NO_REASON) {
      job.clear_eligible_time();
    } else if (!job.has_eligible_time()) {
      job.set_eligible_time(std::max(job.request().begin_time(), ToUnix(now)));
    }
  }
  for (const std::optional<Time>& time : {ExpiryOf(job), MarkTimeOf(job)}) {
    if (time) alarms_.emplace(*time, id);
  }
  if (const std::optional<Time> alarm = AlarmOf(config_, job))
    job.state() == pb::PENDING&&* alarm <= now ? Enqueue(job, demands) : void(alarms_.emplace(*alarm, id));
  if (HoldsResources(job.state())) Occupy(job, now);
}

void Jobs::Enqueue(pb::Job& job, std::optional<std::span<const Demand>> demands) {
  Assessment assessment;
  if (!demands) {
    assessment = Assess(config_, job);
    AssessReservation(config_, *reservations_.book(), *ledger_.directory(), job, assessment);
    demands = assessment.demands;
    job.set_obstacle(demands->empty() ? assessment.obstacles.front().reason : pb::NO_REASON);
  }
  if (!demands->empty() && !families_.TakePlace(job)) return job.set_obstacle(pb::ARRAY_TASK_LIMIT);
  for (const Demand& demand : *demands) scheduler_.Enqueue(job, demand);
}

Tenant Jobs::TenantOf(const pb::Job& job, Time now) const {
  const pb::Allocation& allocation = job.allocation();
  Tenant tenant{.job = JobId{job.id()},
                .uid = job.uid(),
                .partition = config_.FindPartition(allocation.partition()),
                .qos = job.request().qos(),
                .reservation = allocation.reservation_id(),
                .job_cpus = job.size().cpus(),
                .bars_other_users = job.request().resources().sharing() == pb::Resources::EXCLUSIVE_TO_USER,
                .completing = job.state() == pb::COMPLETING,
                .leaving = job.state() == pb::COMPLETING || allocation.has_eviction(),
                .start = UnbrokenStartOf(job)};
  if (tenant.partition) {
    tenant.bars_other_users |= config_[*tenant.partition].sharing == pb::Resources::EXCLUSIVE_TO_USER;
    tenant.shares_cores = SharesCores(job, config_[*tenant.partition]);
  }
  const Time limit = std::min(tenant.start + LimitOf(job).duration(), NoticeOf(job));
  tenant.expected_end = tenant.end = tenant.completing ? std::min(limit, now + config_.kill_wait) : limit;
  if (config_.scheduling.predicts())
    tenant.expected_end = std::min(tenant.end, tenant.start + scheduler_.predictor().Guess(job.user(), LimitOf(job)));
  if (IsSuspended(job) && !tenant.leaving) tenant.suspended_since = FromUnix(allocation.suspension().since());
  for (const std::uint32_t id : allocation.suspension().for_jobs()) {
    if (const std::optional<pb::Job> other = table_.Find(JobId{id}); other && other->state() == pb::RUNNING)
      tenant.displaced_until = std::max(tenant.displaced_until, UnbrokenStartOf(*other) + LimitOf(*other).duration());
  }
  return tenant;
}

// A job that an admin suspended gives up its cores. One that was displaced keeps them from all but its displacers.
void Jobs::Occupy(const pb::Job& job, Time now) {
  Tenant tenant = TenantOf(job, now);
  const bool is_displaced = IsSuspended(job) && !job.allocation().suspension().for_jobs().empty();
  if (is_displaced) to_resume_.emplace(job.id());
  for (const pb::Share& share : job.allocation().shares()) {
    tenant.share = share;
    if (IsSuspended(job)) tenant.share.clear_cpus();
    if (IsSuspended(job) && !is_displaced) tenant.share.clear_cores();
    if (const auto node = config_.FindNode(share.node())) nodes_.Occupy(*node, tenant);
  }
  if (job.request().resources().licences().empty()) return;
  const Result<std::vector<Gres>> licences = ParseLicences(job.request().resources().licences());
  if (licences) tenant.share = LicenceShare(*licences);
  if (licences) nodes_.Occupy(kLicenceDesk, tenant);
}

void Jobs::Vacate(const pb::Job& job, Time now) {
  for (const pb::Share& share : job.allocation().shares()) {
    const std::optional<NodeId> node = config_.FindNode(share.node());
    if (!node) continue;
    nodes_.Vacate(*node, JobId{job.id()}, now);
    for (const Tenant& neighbour : nodes_[*node].tenants) {
      if (neighbour.suspended_since) to_resume_.insert(neighbour.job);
    }
  }
  if (!job.request().resources().licences().empty()) nodes_.Vacate(kLicenceDesk, JobId{job.id()}, now);
  scheduler_.Reconsider();
}

void Jobs::Detach(const pb::Job& job, Time now) {
  const JobId id{job.id()};
  census_.Leave(job);
  families_.Leave(job);
  dependencies_.Leave(job);
  ledger_.Leave(job, now);
  reservations_.Leave(job);
  for (const std::optional<Time>& alarm : {AlarmOf(config_, job), ExpiryOf(job), MarkTimeOf(job)}) {
    if (alarm) alarms_.erase({*alarm, id});
  }
  if (job.state() == pb::PENDING) scheduler_.Dequeue(job);
  if (HoldsResources(job.state())) Vacate(job, now);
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
  if (families_.has_work() || is_reviewing() || !to_resume_.empty()) return Time{};
  const std::optional<Time> next = dependencies_.NextAlarm();
  return alarms_.empty() ? next : std::min(next.value_or(Time::max()), alarms_.begin()->first);
}

bool Jobs::RingAlarm(Time now) {
  if (!alarms_.empty() && alarms_.begin()->first <= now) {
    // An alarm that was set under another OverTimeLimit is left behind.
    const auto [time, id] = *alarms_.begin();
    alarms_.erase(alarms_.begin());
    if (std::optional<pb::Job> job = table_.Find(id);
        job && (AlarmOf(config_, *job) == time || ExpiryOf(*job) == time || MarkTimeOf(*job) == time))
      KeepTime(*std::move(job), now);
  } else if (review_next_) {
    if (std::optional<pb::Job> job = table_.Find(*review_next_)) Review(*std::move(job), now);
    review_next_ = table_.IdAfter(*review_next_);
    if (review_next_ > review_last_) review_next_.reset();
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

void Jobs::ReviewJobsOf(std::uint32_t reservation) {
  std::ranges::reverse_copy(reservations_.JobsOf(reservation), std::back_inserter(to_review_));
}

// Once its reservation is over, what was set then stands.
void Jobs::SetCutoff(pb::Job& job) const {
  const Reservation* own = reservations_.book()->Find(job.allocation().reservation_id());
  if (own == nullptr) return;
  const bool is_of_an_earlier_turn =
      job.allocation().has_cutoff_time() && own->Has(kRepeatFlags) && StartOf(job) < FromUnix(own->record.start_time());
  if (is_of_an_earlier_turn) return;
  const std::optional<Time> cutoff = CutoffOf(config_, *own, StartOf(job));
  cutoff ? job.mutable_allocation()->set_cutoff_time(ToUnix(*cutoff)) : job.mutable_allocation()->clear_cutoff_time();
}

// As Change, but for storing only what does change.
void Jobs::Review(pb::Job job, Time now) {
  const std::string before = job.SerializeAsString();
  Detach(job, now);
  if (job.state() == pb::PENDING) {
    job.set_waivers(WaiversOf(ledger_.directory()->FindQos(job.request().qos())));
    if (const std::optional<pb::JobSize> size = Assess(config_, job).size) *job.mutable_size() = *size;
  }
  if (job.state() == pb::RUNNING) SetCutoff(job);
  Attach(job, std::nullopt, now);
  if (job.SerializeAsString() != before) Save(job);
}

void Jobs::KeepTime(pb::Job job, Time now) {
  if (std::optional<TimeMark> passed = NextMarkOf(job); passed && passed->time <= now) {
    Change(job, now, [&] {  // Of several that have passed at once, only the last is news.
      for (auto mark = passed; mark && mark->time <= now; mark = NextMarkOf(job))
        job.mutable_allocation()->set_mailed_percent((passed = mark)->percent);
    });
    mailroom_.Tell(job, passed->type, now);
  } else if (ExpiryOf(job).value_or(Time::max()) <= now) {
    const pb::Outcome outcome = OutcomeOnExpiry(job, now);
    Stop(std::move(job), outcome, now);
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
