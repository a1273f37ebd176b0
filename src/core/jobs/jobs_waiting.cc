// Jobs that wait: updates, dependencies, and taking tasks out of an array.
#include "core/jobs/jobs.h"
#include "core/jobs/outcomes.h"
#include "model/job.h"

namespace sluice {

void Jobs::Add(pb::Job job, std::span<const Demand> demands, const Prerequisites& prerequisites, Time now) {
  dependencies_.Set(job, prerequisites, now);
  job.set_dependency(dependencies_.VerdictOn(JobId{job.id()}));
  Attach(job, demands, now);
  Save(job);
  families_.Note(job);
  journal_.counts.submitted += MembersOf(job).size();
  if (job.dependency() == pb::DEPENDENCY_FAILED) mailroom_.Tell(job, MailType::kInvalidDepend, now);
  CatchUpTaskByTask(prerequisites, now);
}

void Jobs::Update(pb::Job job, pb::Job updated, const std::optional<Prerequisites>& prerequisites, Time now) {
  Change(job, now, [&] {
    job = std::move(updated);
    if (!prerequisites) return;
    dependencies_.Set(job, *prerequisites, now);
    job.set_dependency(dependencies_.VerdictOn(JobId{job.id()}));
  });
  if (prerequisites) CatchUpTaskByTask(*prerequisites, now);
}

pb::Job Jobs::SplitOff(pb::Job job, const IndexSet& tasks, Time now) {
  IndexSet rest = MembersOf(job);
  rest.Remove(tasks);
  if (rest.empty()) return job;
  pb::Job part = job;
  part.set_id(NewId().value());
  SetMembers(part, tasks);
  dependencies_.Copy(JobId{job.id()}, JobId{part.id()});
  Change(job, now, [&] { *job.mutable_family()->mutable_members() = rest.Pack(); });
  Attach(part, std::nullopt, now);
  Save(part);
  return part;
}

void Jobs::AddEnded(const pb::Job& ended, const std::optional<pb::Job>& copy, Time now) {
  if (copy) {
    Detach(*copy, now);
    dependencies_.Drop(JobId{copy->id()});
  }
  Save(ended);
  if (copy || (ended.has_family() && families_.StandingOf(FamilyIdOf(ended)) != nullptr)) Announce(ended, now);
}

// This is the path of every task of a large array, so the rest keep their place in line untouched.
pb::Job Jobs::TakeFirstTask(pb::Job& job) {
  pb::Job rest = job;
  IndexSet members = MembersOf(job);
  const IndexSet first(members.first(), members.step());
  members.Remove(first);
  *rest.mutable_family()->mutable_members() = members.Pack();
  Save(rest);
  job.set_id(NewId().value());
  SetMembers(job, first);
  return rest;
}

void Jobs::FollowVerdict(pb::Job job, Time now) {
  const pb::Reason verdict = dependencies_.VerdictOn(JobId{job.id()});
  const pb::JobRequest& request = job.request();
  const bool cancels = request.has_cancel_if_dependency_fails() ? request.cancel_if_dependency_fails()
                                                                : config_.cancel_if_dependency_fails;
  if (verdict == pb::DEPENDENCY_FAILED && job.dependency() != verdict)
    mailroom_.Tell(job, MailType::kInvalidDepend, now);
  if (verdict == pb::DEPENDENCY_FAILED && cancels) {
    End(std::move(job), MakeOutcome(pb::CANCELLED, verdict, "its dependency could no longer be met"), now);
  } else if (verdict != job.dependency()) {
    Change(job, now, [&] { job.set_dependency(verdict); });
  }
}

void Jobs::Announce(const pb::Job& job, Time now) {
  const JobId family = FamilyIdOf(job);
  if (!job.has_family() || family.value() != job.id()) dependencies_.Review(JobId{job.id()}, Standing(job), now);
  families_.Note(job);
  if (HasEnded(job.state())) mailroom_.TellOfEnd(job, job.has_family() ? families_.StandingOf(family) : nullptr, now);
  if (!job.has_family()) return;
  if (HasEnded(job.state())) SettleTaskByTask(family, MembersOf(job), job.state() == pb::COMPLETED, now);
  dependencies_.ReviewMembers(job, now);
  const Standing& standing = *families_.StandingOf(family);
  dependencies_.Review(family, standing, now);
  if (standing.over()) recent_ends_.Note(counters_.last_batch() + 1, family);
  families_.ForgetIfOver(family);
}

void Jobs::SettleTaskByTask(JobId array, const IndexSet& ended, bool succeeded, Time now) {
  for (const Dependencies::Ref ref : dependencies_.TaskByTaskOn(array)) {
    pb::Job waiter = *table_.Find(ref.job);
    const IndexSet tasks = MembersOf(waiter).Within(ended);
    if (!tasks.empty())
      dependencies_.Settle({JobId{SplitOff(std::move(waiter), tasks, now).id()}, ref.position}, succeeded);
  }
}

void Jobs::CatchUpTaskByTask(const Prerequisites& prerequisites, Time now) {
  for (const pb::Condition& condition : prerequisites.conditions) {
    if (condition.kind() != pb::Condition::AFTER_SAME_TASK) continue;
    const JobId array{condition.parent()};
    const Standing& standing = prerequisites.parents.at(array);
    if (!standing.succeeded.empty()) SettleTaskByTask(array, standing.succeeded, true, now);
    if (!standing.failed.empty()) SettleTaskByTask(array, standing.failed, false, now);
    dependencies_.Review(array, standing, now);
  }
}

}  // namespace sluice
