#include "core/jobs/dependencies.h"

#include "model/dependency.h"

namespace sluice {
namespace {

constexpr std::uint32_t kAllMembers = std::numeric_limits<std::uint32_t>::max();

Dependencies::Ref RefTo(const pb::Condition& condition) { return {JobId{condition.job()}, condition.position()}; }

}  // namespace

Dependencies::Dependencies(const pb::StoredState& stored, Journal& journal) : journal_(journal) {
  for (const pb::Condition& condition : RecordsOf<pb::Condition>(stored, pb::Record::CONDITION)) File(condition);
}

std::vector<Dependencies::Watch> Dependencies::WatchesOf(const pb::Condition& condition) {
  if (condition.failed() || condition.has_holds_from() || condition.kind() == pb::Condition::SINGLETON) return {};
  const Watch watch{JobId{condition.parent()},
                    condition.kind() == pb::Condition::AFTER_START ? Event::kStart : Event::kEnd,
                    condition.has_member() ? condition.member() : kAllMembers, RefTo(condition)};
  if (!condition.task_by_task()) return {watch};
  // A task that has no counterpart waits for the whole array.
  return {watch, {watch.parent, Event::kEndOfEachTask, kAllMembers, watch.ref}};
}

void Dependencies::File(const pb::Condition& condition) {
  Waiter& waiter = waiters_[JobId{condition.job()}];
  waiter.conditions.emplace(condition.position(), condition);
  waiter.failures += condition.failed() ? 1 : 0;
  if (condition.kind() == pb::Condition::SINGLETON) waiter.singleton = condition.position();
  for (const Watch& watch : WatchesOf(condition)) watches_.insert(watch);
  if (condition.has_holds_from()) delays_.emplace(FromUnix(condition.holds_from()), RefTo(condition));
  ++size_;
}

pb::Condition Dependencies::Unfile(Ref ref) {
  Waiter& waiter = waiters_.at(ref.job);
  pb::Condition condition = std::move(waiter.conditions.extract(ref.position).mapped());
  waiter.failures -= condition.failed() ? 1 : 0;
  if (waiter.singleton == ref.position) waiter.singleton.reset();
  if (waiter.conditions.empty()) waiters_.erase(ref.job);
  for (const Watch& watch : WatchesOf(condition)) watches_.erase(watch);
  delays_.erase({FromUnix(condition.holds_from()), ref});
  --size_;
  return condition;
}

void Dependencies::Put(const pb::Condition& condition) {
  File(condition);
  journal_.Put(pb::Record::CONDITION, ConditionKey(condition.job(), condition.position()),
               condition.SerializeAsString());
}

void Dependencies::Erase(Ref ref) {
  Unfile(ref);
  journal_.Erase(pb::Record::CONDITION, ConditionKey(ref.job.value(), ref.position));
}

const pb::Condition* Dependencies::Find(Ref ref) const {
  const auto waiter = waiters_.find(ref.job);
  if (waiter == waiters_.end()) return nullptr;
  const auto found = waiter->second.conditions.find(ref.position);
  return found == waiter->second.conditions.end() ? nullptr : &found->second;
}

void Dependencies::Set(const pb::Job& job, const Prerequisites& prerequisites, Time now) {
  const JobId id{job.id()};
  Drop(id);
  std::vector<std::pair<Ref, const Standing*>> to_judge;
  bool has_singleton = false;
  for (std::uint32_t position = 0; pb::Condition condition : prerequisites.conditions) {
    condition.set_job(job.id());
    condition.set_position(position++);
    if (condition.kind() == pb::Condition::SINGLETON) {
      if (!std::exchange(has_singleton, true)) Put(condition);
      continue;
    }
    const Standing& parent = prerequisites.parents.at(JobId{condition.parent()});
    condition.set_on_array(parent.is_array);
    condition.set_task_by_task(condition.kind() == pb::Condition::AFTER_SAME_TASK && parent.is_array && IsArray(job) &&
                               !condition.has_member());
    Put(condition);
    if (!condition.task_by_task()) to_judge.emplace_back(RefTo(condition), &parent);
  }
  for (const auto& [ref, parent] : to_judge) Judge(ref, *parent, now);
}

void Dependencies::Copy(JobId from, JobId to) {
  const auto found = waiters_.find(from);
  if (found == waiters_.end()) return;
  for (auto [position, condition] : found->second.conditions) {
    condition.set_job(to.value());
    Put(condition);
  }
}

void Dependencies::Drop(JobId job) {
  while (waiters_.contains(job)) Erase({job, waiters_.at(job).conditions.begin()->first});
}

void Dependencies::Settle(Ref ref, bool holds) {
  const pb::Condition* condition = Find(ref);
  if (condition == nullptr) return;
  const pb::Reason before = VerdictOn(ref.job);
  if (holds) {
    condition->suffices() ? Drop(ref.job) : Erase(ref);
  } else {
    pb::Condition failed = Unfile(ref);
    failed.set_failed(true);
    Put(failed);
  }
  if (VerdictOn(ref.job) != before) changed_.insert(ref.job);
}

void Dependencies::Judge(Ref ref, const Standing& standing, Time now) {
  const pb::Condition* condition = Find(ref);
  if (condition == nullptr) return;
  const auto any_in = [&](const IndexSet& members) {
    return condition->has_member() ? members.Contains(condition->member()) : !members.empty();
  };
  if (any_in(standing.waiting)) return;
  if (condition->kind() != pb::Condition::AFTER_START) {
    if (any_in(standing.running)) return;
    const bool wants_failure = condition->kind() == pb::Condition::AFTER_NOT_OK;
    return Settle(ref, condition->kind() == pb::Condition::AFTER_ANY || any_in(standing.failed) == wants_failure);
  }
  const Time holds_from = standing.last_start + std::chrono::minutes{condition->delay_minutes()};
  if (holds_from <= now) return Settle(ref, true);
  pb::Condition delayed = Unfile(ref);
  delayed.set_holds_from(ToUnix(holds_from));
  Put(delayed);
}

void Dependencies::Enter(const pb::Job& job) {
  const JobId id{job.id()};
  const auto waiter = waiters_.find(id);
  namesakes_.Enter(job, waiter != waiters_.end() && waiter->second.singleton);
  const pb::Reason verdict = VerdictOn(id);
  if (job.state() == pb::PENDING && (job.dependency() != verdict || verdict == pb::DEPENDENCY_FAILED))
    changed_.insert(id);
}

std::vector<Dependencies::Ref> Dependencies::Watching(JobId parent, Event event, std::uint32_t first,
                                                      std::uint32_t last) const {
  std::vector<Ref> refs;
  for (auto at = watches_.lower_bound({parent, event, first, {JobId{0}, 0}});
       at != watches_.end() && at->parent == parent && at->event == event && at->member <= last; ++at)
    refs.push_back(at->ref);
  return refs;
}

void Dependencies::Review(JobId parent, const Standing& standing, Time now) {
  for (const Event event : {Event::kStart, Event::kEnd}) {
    if (event == Event::kStart ? !standing.waiting.empty() : !standing.over()) return;
    for (const Ref ref : Watching(parent, event, kAllMembers, kAllMembers)) Judge(ref, standing, now);
  }
}

void Dependencies::ReviewMembers(const pb::Job& record, Time now) {
  const Standing standing(record);
  const IndexSet members = MembersOf(record);
  for (const Event event : {Event::kStart, Event::kEnd}) {
    for (const Ref ref : Watching(FamilyIdOf(record), event, members.first(), members.last())) {
      const pb::Condition* condition = Find(ref);
      if (condition != nullptr && members.Contains(condition->member())) Judge(ref, standing, now);
    }
  }
}

std::vector<Dependencies::Ref> Dependencies::TaskByTaskOn(JobId array) const {
  return Watching(array, Event::kEndOfEachTask, kAllMembers, kAllMembers);
}

pb::Reason Dependencies::VerdictOn(JobId job) const {
  const auto found = waiters_.find(job);
  if (found == waiters_.end()) return pb::NO_REASON;
  const Waiter& waiter = found->second;
  const std::size_t fatal = waiter.conditions.begin()->second.suffices() ? waiter.conditions.size() : 1;
  return waiter.failures >= fatal ? pb::DEPENDENCY_FAILED : pb::DEPENDENCY;
}

std::vector<const pb::Condition*> Dependencies::OpenConditionsOf(JobId job) const {
  std::vector<const pb::Condition*> open;
  if (const auto found = waiters_.find(job); found != waiters_.end()) {
    for (const auto& [position, condition] : found->second.conditions) {
      if (!condition.failed() && !condition.has_holds_from()) open.push_back(&condition);
    }
  }
  return open;
}

std::optional<Time> Dependencies::NextAlarm() const {
  if (!changed_.empty() || namesakes_.has_work()) return Time{};
  return delays_.empty() ? std::nullopt : std::optional(delays_.begin()->first);
}

std::optional<JobId> Dependencies::TakeChanged(Time now) {
  while (changed_.empty() && !delays_.empty() && delays_.begin()->first <= now) Settle(delays_.begin()->second, true);
  while (const std::optional<JobId> first = changed_.empty() ? namesakes_.TakeFirstInLine() : std::nullopt) {
    const auto waiter = waiters_.find(*first);
    if (waiter != waiters_.end() && waiter->second.singleton) Settle({*first, *waiter->second.singleton}, true);
  }
  return changed_.empty() ? std::nullopt : std::optional(changed_.extract(changed_.begin()).value());
}

}  // namespace sluice
