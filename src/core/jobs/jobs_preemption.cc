// Running jobs that make way for others: by ending, or by being suspended.
#include <csignal>

#include "core/jobs/jobs.h"
#include "core/jobs/outcomes.h"
#include "model/job.h"

namespace sluice {

void Jobs::Evict(pb::Job job, const Victim& victim, const pb::Job& for_job, Time now) {
  if (IsSuspended(job)) {
    const JobId id{job.id()};
    if (victim.grace > Seconds{0}) Resume(std::move(job), now);  // So that it can use its grace time.
    job = *table_.Find(id);
  }
  Change(job, now, [&] {
    pb::Eviction& eviction = *job.mutable_allocation()->mutable_eviction();
    eviction.set_notice_time(ToUnix(now));
    eviction.set_end_time(ToUnix(now + victim.grace));
    eviction.set_requeues(victim.mode == PreemptMode::kRequeue);
    eviction.set_for_record(for_job.id());
    eviction.set_for_job(IsArray(for_job) ? std::to_string(for_job.family().id()) : LabelOf(for_job));
  });
  if (victim.grace == Seconds{0}) {
    const pb::Outcome outcome = OutcomeOfEviction(job);
    return Stop(std::move(job), outcome, now);
  }
  pb::Signal notice;
  notice.set_number(SIGTERM);
  Signal(job, notice);
  if (AwaitsWarning(job)) {
    Change(job, now, [&] { job.mutable_allocation()->set_warned(true); });
    Warn(job);
  }
}

void Jobs::Suspend(pb::Job job, std::optional<JobId> for_job, Time now) {
  Change(job, now, [&] {
    const bool is_new = !IsSuspended(job);
    pb::Suspension& suspension = *job.mutable_allocation()->mutable_suspension();
    if (is_new) suspension.set_since(ToUnix(now));
    auto& displacers = *suspension.mutable_for_jobs();
    const auto has_gone = [&](std::uint32_t id) { return !for_job || !Runs(JobId{id}); };
    displacers.erase(std::remove_if(displacers.begin(), displacers.end(), has_gone), displacers.end());
    if (for_job) displacers.Add(for_job->value());
  });
  SignalSuspension(job);
}

void Jobs::Resume(pb::Job job, Time now) {
  Change(job, now, [&] { EndSuspension(job, now); });
  SignalSuspension(job);
}

bool Jobs::Runs(JobId id) const {
  const std::optional<pb::Job> job = table_.Find(id);
  return job && HoldsResources(job->state());
}

void Jobs::ResumeDisplaced(Time now) {
  for (const JobId id : std::exchange(to_resume_, {})) {
    std::optional<pb::Job> job = table_.Find(id);
    if (!job || !IsSuspended(*job)) continue;
    const auto& displacers = job->allocation().suspension().for_jobs();
    if (!displacers.empty() &&
        std::ranges::none_of(displacers, [&](std::uint32_t other) { return Runs(JobId{other}); }))
      Resume(*std::move(job), now);
  }
}

void Jobs::SignalSuspension(const pb::Job& job, std::optional<std::string_view> node) {
  if (!IsSuspended(job) && !job.allocation().has_suspended_seconds()) return;
  pb::Signal signal;
  signal.set_number(IsSuspended(job) ? SIGSTOP : SIGCONT);
  signal.set_target(pb::Signal::EVERYTHING);
  Signal(job, signal, node);
}

}  // namespace sluice
