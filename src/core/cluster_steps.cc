// Events from salloc, srun and the commands that reach a step, and who may cause each.
#include <csignal>

#include "core/cluster.h"
#include "model/job.h"
#include "model/step.h"

namespace sluice {

OrRefusal<pb::Job> Cluster::RunningJob(const Caller& caller, JobId id) const {
  std::optional<pb::Job> job = table_.Find(id);
  if (!job)
    return Refuse(id.value() > 0 && id.value() <= counters_.last_job_id() ? Refusal::JOB_FINISHED
                                                                          : Refusal::INVALID_JOB);
  if (job->state() == pb::PENDING) return Refuse(Refusal::JOB_NOT_RUNNING);
  TRY(CheckOwner(caller, job->uid(), Refusal::ACCESS_DENIED));
  return *std::move(job);
}

pb::StepCredential Cluster::CredentialFor(const Caller& caller, pb::StepCredential::Purpose purpose,
                                          pb::Step step) const {
  pb::StepCredential credential;
  credential.set_purpose(purpose);
  credential.set_uid(caller.uid);
  for (const pb::StepShare& held : step.shares()) {
    const std::optional<NodeId> node = config_.FindNode(held.share().node());
    credential.add_addresses(node ? nodes_[*node].record.link_address() : "");
  }
  *credential.mutable_step() = std::move(step);
  return credential;
}

OrRefusal<> Cluster::Relinquish(const Caller& caller, const pb::Relinquish& request, Time now) {
  std::optional<pb::Job> job = table_.Find(JobId{request.job()});
  if (!job) return Ok{};
  TRY(CheckOwner(caller, job->uid(), Refusal::ACCESS_DENIED));
  if (!job->request().interactive()) return Refuse(Refusal::NOT_SUPPORTED, "a batch job ends with its script");
  pb::Outcome outcome;
  outcome.set_exit_code(request.exit_code());
  outcome.set_signal(request.signal());
  outcome.set_reason(request.signal() != 0      ? pb::RAISED_SIGNAL
                     : request.exit_code() != 0 ? pb::NON_ZERO_EXIT_CODE
                                                : pb::NO_REASON);
  outcome.set_state(job->state() == pb::PENDING         ? pb::CANCELLED
                    : outcome.reason() == pb::NO_REASON ? pb::COMPLETED
                                                        : pb::FAILED);
  if (job->state() != pb::COMPLETING) jobs_.Stop(*std::move(job), outcome, now);
  return Ok{};
}

OrRefusal<pb::StepCredential> Cluster::CreateStep(const Caller& caller, const pb::StepRequest& request, Time now) {
  const JobId id{request.job()};
  const pb::Job job = TRY(RunningJob(caller, id));
  // An operator may end another's job, but to run a command as its owner takes more.
  if (caller.uid != job.uid() && !caller.superuser)
    return Refuse(Refusal::ACCESS_DENIED, "the job belongs to another user");
  if (request.key().empty() || request.key().size() + request.name().size() > kMaxNameBytes) {
    return Refuse(Refusal::TOO_LARGE, "a step needs a key, and a name of at most 1000 bytes");
  }
  if (const pb::Step* made = steps_.FindKey(id, request.key()))
    return CredentialFor(caller, pb::StepCredential::RUN, *made);
  if (job.state() != pb::RUNNING) return Refuse(Refusal::JOB_FINISHED);
  if (IsConfiguring(job)) return Refuse(Refusal::BUSY, "the site's PrologSlurmctld is still at work");
  if (IsSuspended(job)) return Refuse(Refusal::DISABLED, "the job is suspended");
  pb::Step step = TRY(steps_.Create(job, request, now));
  jobs_.CountStep(job, step);
  return CredentialFor(caller, pb::StepCredential::RUN, std::move(step));
}

OrRefusal<pb::StepCredential> Cluster::ReachStep(const Caller& caller, const pb::ReachStep& request) const {
  const JobId id{request.id().job()};
  const pb::Job job = TRY(RunningJob(caller, id));
  const pb::StepCredential::Purpose purpose = request.purpose();
  if (purpose != pb::StepCredential::MEASURE && caller.uid != job.uid() && LevelOf(caller) < pb::User::ADMINISTRATOR) {
    return Refuse(Refusal::ACCESS_DENIED, "the job belongs to another user");
  }
  if (purpose == pb::StepCredential::COPY && request.id().step() >= kFirstCopyStep &&
      request.id().step() < kInteractiveStep) {
    pb::Step step;
    step.set_job(job.id());
    step.set_attempt(job.attempt());
    step.set_id(request.id().step());
    for (const pb::Share& share : job.allocation().shares()) {
      pb::StepShare& held = *step.add_shares();
      held.mutable_share()->set_node(share.node());
      held.add_ranks(step.tasks());
      step.set_tasks(step.tasks() + 1);
    }
    return CredentialFor(caller, purpose, std::move(step));
  }
  if (purpose == pb::StepCredential::MEASURE && request.id().step() == kBatchStep && HasScript(job)) {
    return CredentialFor(caller, purpose, BatchStepOf(job));
  }
  const pb::Step* step = steps_.Find(id, request.id().step());
  if (step == nullptr || (purpose != pb::StepCredential::MEASURE && purpose != pb::StepCredential::ATTACH)) {
    return Refuse(Refusal::INVALID_JOB, "squeue -s lists the steps that are running");
  }
  return CredentialFor(caller, purpose, *step);
}

OrRefusal<> Cluster::ControlStep(const Caller& caller, const pb::ControlStep& control) {
  const JobId id{control.id().job()};
  const pb::Job job = TRY(RunningJob(caller, id));
  const int number = control.has_signal() ? control.signal() : SIGKILL;
  if (IsSuspended(job) && number != SIGKILL) return Refuse(Refusal::JOB_SUSPENDED, "it is suspended");
  if (control.id().step() == kBatchStep && HasScript(job)) {
    pb::Signal signal;
    signal.set_number(number);
    signal.set_target(pb::Signal::SCRIPT);
    jobs_.Signal(job, signal);
    return Ok{};
  }
  const pb::Step* step = steps_.Find(id, control.id().step());
  if (step == nullptr) return Refuse(Refusal::INVALID_JOB, "squeue -s lists the steps that are running");
  pb::Outcome outcome;
  outcome.set_state(pb::CANCELLED);
  outcome.set_cancelled_by(caller.uid);
  number == SIGKILL ? steps_.Stop(id, step->id(), outcome, true) : steps_.Signal(*step, number);
  return Ok{};
}

void Cluster::Abandon(JobId id, std::optional<std::uint32_t> step, Time now) {
  pb::Outcome outcome;
  outcome.set_state(pb::CANCELLED);
  outcome.set_explanation("the command that had asked for it went away");
  if (step) {
    if (steps_.Find(id, *step) != nullptr) steps_.Stop(id, *step, outcome, false);
  } else if (std::optional<pb::Job> job = table_.Find(id);
             job && job->request().interactive() && !job->request().unattended() && job->state() != pb::COMPLETING) {
    jobs_.Stop(*std::move(job), outcome, now);
  }
}

}  // namespace sluice
