// Submissions.
#include <fmt/core.h>

#include "core/cluster.h"
#include "core/jobs/prerequisites.h"
#include "core/scheduler/rehearsal.h"

namespace sluice {
namespace {

constexpr std::size_t kRecentKeys = 4096;
// The rest are for the tasks of arrays that are already queued.
constexpr std::uint32_t kLastIdForASubmission = 3U << 30;

pb::Family ArrayFamily(const ArraySpec& array) {
  pb::Family family;
  family.set_kind(pb::Family::FOLDED_TASKS);
  *family.mutable_members() = array.tasks.Pack();
  family.set_size(array.tasks.size());
  family.set_lowest(array.tasks.first());
  family.set_highest(array.tasks.last());
  family.set_throttle(array.throttle);
  return family;
}

pb::Family ComponentFamily(std::size_t offset, std::size_t components) {
  pb::Family family;
  family.set_kind(pb::Family::COMPONENT);
  *family.mutable_members() = IndexSet(static_cast<std::uint32_t>(offset)).Pack();
  family.set_size(static_cast<std::uint32_t>(components));
  family.set_highest(family.size() - 1);
  return family;
}

// Each component in the first partition that would have it.
struct FirstClaims {
  FirstClaims(const Config& config, std::span<const Admitted> components) {
    for (const Admitted& component : components) {
      if (component.demands.empty()) continue;
      all.push_back({&component.demands.front(), nodes.emplace_back(PossibleNodes(config, component.demands.front()))});
    }
  }

  std::deque<std::vector<NodeId>> nodes;
  std::vector<Claim> all;
};

}  // namespace

OrRefusal<> Cluster::CheckRoom(std::size_t records, std::size_t conditions) const {
  if (table_.size() + records > config_.max_job_count || counters_.last_job_id() >= kLastIdForASubmission)
    return Refuse(Refusal::QUEUE_FULL, fmt::format("the queue holds {} jobs, which is MaxJobCount", table_.size()));
  const std::size_t most = kMaxJobsNamed + kConditionsPerJob * config_.max_job_count;
  if (conditions > 0 && jobs_.dependencies().size() + conditions > most)
    return Refuse(Refusal::QUEUE_FULL, fmt::format("the jobs in the queue may have {} dependencies in all", most));
  return Ok{};
}

OrRefusal<> Cluster::CheckCurrent(const History& history) const {
  if (jobs_.HasOvertaken(history)) return Refuse(Refusal::ASK_AGAIN, "jobs ended while they were being looked up");
  return Ok{};
}

OrRefusal<std::vector<Admitted>> Cluster::AdmitAll(const Caller& caller, const NewJob& fresh, Time now) {
  TRY(CheckCurrent(fresh.history));
  if (fresh.array && fresh.array->tasks.last() >= config_.max_array_size) {
    return Refuse(Refusal::INVALID_ARRAY,
                  fmt::format("an index must be below MaxArraySize, which is {}", config_.max_array_size));
  }
  if (fresh.array && fresh.array->tasks.size() > config_.max_array_tasks)
    return Refuse(Refusal::INVALID_ARRAY, fmt::format("an array may have {} tasks here", config_.max_array_tasks));
  const bool is_operator = LevelOf(caller) >= pb::User::OPERATOR;
  const std::size_t count = fresh.components.size();
  std::vector<Admitted> all;
  for (const NewJob::Component& component : fresh.components) {
    Admitted admitted =
        TRY(Admit(config_, ledger_, *reservations_.book(), caller, is_operator, component.request, fresh.hold, now));
    admitted.job.mutable_request()->MergeFrom(component.site_says);
    admitted.job.set_mail_types(MailTypesIn(component.submission.submission().details()));
    if (fresh.hold && fresh.held_by_site) admitted.job.set_hold(pb::HELD_BY_ADMIN);
    const auto has_its_party = [&](const Admitted& earlier) {
      return PartyOf(earlier.job, "") == PartyOf(admitted.job, "");
    };
    TRY(ledger_.CheckRoomFor(admitted.job,
                             fresh.array ? fresh.array->tasks.size() : 1 + std::ranges::count_if(all, has_its_party)));
    admitted.prerequisites = TRY(FindPrerequisites(jobs_, table_, component.conditions, fresh.history));
    if (fresh.array) *admitted.job.mutable_family() = ArrayFamily(*fresh.array);
    if (count > 1) *admitted.job.mutable_family() = ComponentFamily(all.size(), count);
    all.push_back(std::move(admitted));
  }
  if (count > 1 &&
      !PlaceTogether(config_, FirstClaims(config_, all).all, [](std::size_t, NodeId id) { return IdleNode(id); }))
    return Refuse(Refusal::NO_SUCH_NODES, "each component would fit, but not all of them at once");
  return all;
}

OrRefusal<pb::Submitted> Cluster::Submit(const Caller& caller, NewJob fresh, Time now) {
  pb::Submitted submitted;
  submitted.set_cluster(config_.cluster_name);
  submitted.set_shell_on_node(config_.shell_on_node);
  const std::string key = fresh.key();
  if (const auto recent = recent_keys_.find(key); recent != recent_keys_.end()) fresh.stored_under_key = recent->second;
  if (fresh.stored_under_key) {
    submitted.set_job_id(fresh.stored_under_key->value());
    return submitted;
  }
  TRY(CheckVouched(caller));
  std::size_t conditions = 0;
  for (const NewJob::Component& component : fresh.components) conditions += component.conditions.size();
  TRY(CheckRoom(fresh.components.size(), conditions));
  std::vector<Admitted> all = TRY(AdmitAll(caller, fresh, now));

  submitted.set_job_id(counters_.last_job_id() + 1);
  for (std::size_t offset = 0; Admitted & admitted : all) {
    pb::NewSubmission& stored = *journal_.batch.add_submissions() = std::move(fresh.components[offset++].submission);
    admitted.job.set_id(jobs_.NewId().value());
    if (admitted.job.has_family()) admitted.job.mutable_family()->set_id(submitted.job_id());
    stored.set_job_id(admitted.job.id());
    for (const std::string& hint : admitted.hints) {
      submitted.add_hints(hint);
      stored.mutable_submission()->mutable_details()->add_hints(hint);
    }
    jobs_.Add(std::move(admitted.job), admitted.demands, admitted.prerequisites, now);
  }

  recent_keys_.emplace(key, submitted.job_id());
  recent_key_order_.push_back(key);
  if (recent_key_order_.size() > kRecentKeys) {
    recent_keys_.erase(recent_key_order_.front());
    recent_key_order_.pop_front();
  }
  return submitted;
}

OrRefusal<pb::Submitted> Cluster::TestSubmission(const Caller& caller, NewJob fresh, Time now) {
  fresh.hold = false;
  const std::vector<Admitted> all = TRY(AdmitAll(caller, fresh, now));
  for (const Admitted& admitted : all) {
    if (admitted.demands.empty()) return Assess(config_, admitted.job).obstacles.front().refusal;
  }
  pb::Submitted submitted;
  submitted.set_job_id(counters_.last_job_id() + 1);
  for (const Admitted& admitted : all) submitted.mutable_hints()->Add(admitted.hints.begin(), admitted.hints.end());
  Advance(now);
  std::vector<std::pair<pb::Job, PartitionId>> parts;
  for (const Admitted& admitted : all) {
    pb::Job& job = parts.emplace_back(admitted.job, admitted.demands.front().partition).first;
    job.set_id(submitted.job_id());
    job.set_eligible_time(std::max(job.request().begin_time(), ToUnix(now)));
  }
  for (const Demand& demand : all.front().demands) {
    parts.front().second = demand.partition;
    std::optional<Plan> plan =
        Scheduler::Rehearsal(scheduler_, parts, true, now).Earliest(FromUnix(parts.front().first.eligible_time()));
    if (!plan || (submitted.has_expected() && FromUnix(submitted.expected().start_time()) <= plan->start)) continue;
    *submitted.mutable_expected() =
        ToAllocation(config_, demand.partition, std::move(plan->placements.front()), plan->start);
  }
  if (!submitted.has_expected() && all.front().job.reservation_id() != 0)
    return Refuse(Refusal::BUSY, "it can start only if room comes free before its reservation ends");
  if (!submitted.has_expected())
    return Refuse(Refusal::NODES_UNAVAILABLE, "sinfo -R and sinfo -T say which nodes are out of service or reserved");
  return submitted;
}

}  // namespace sluice
