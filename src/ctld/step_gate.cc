#include "ctld/step_gate.h"

#include "ctld/job_control.h"

namespace sluice {

void StepGate::Create(const Caller& caller, pb::StepRequest request, const ChannelPtr& replies) {
  const auto applicant = std::make_shared<Applicant>(Applicant{caller, std::move(request), replies});
  engine_.PostFor(*replies, [=, this](Cluster& cluster, Time now) { return Try(cluster, now, applicant); });
}

void StepGate::Reach(const Caller& caller, const pb::ReachStep& request, const ChannelPtr& replies) {
  engine_.PostFor(*replies, [=, this](Cluster& cluster, Time) {
    return Grant(cluster, cluster.ReachStep(caller, request), replies);
  });
}

void StepGate::Changed(JobId job) {
  if (!lines_.contains(job)) return;
  engine_.Post([=, this](Cluster& cluster, Time now) {
    std::vector<Engine::Effect> effects;
    if (auto line = lines_.extract(job)) {
      for (const auto& applicant : line.mapped()) {
        if (Engine::Effect effect = Try(cluster, now, applicant)) effects.push_back(std::move(effect));
      }
    }
    return [effects = std::move(effects)](const Status& stored) {
      for (const Engine::Effect& effect : effects) effect(stored);
    };
  });
}

Engine::Effect StepGate::Try(Cluster& cluster, Time now, const std::shared_ptr<Applicant>& applicant) {
  OrRefusal<pb::StepCredential> credential = cluster.CreateStep(applicant->caller, applicant->request, now);
  if (credential || credential.error().code() != Refusal::BUSY)
    return Grant(cluster, std::move(credential), applicant->replies);

  const JobId job{applicant->request.job()};
  lines_[job].push_back(applicant);
  if (std::exchange(applicant->told_to_wait, true)) return {};
  pb::Reply reply;
  reply.set_more(true);
  *reply.mutable_waiting() = credential.error();
  applicant->replies->Write(reply.SerializeAsString());
  applicant->replies->Read([=, this](const std::optional<std::string>& /*hang_up*/) {
    applicant->replies->Close();
    engine_.Post([=, this](Cluster&, Time) -> Engine::Effect {
      lines_[job].remove(applicant);
      if (lines_[job].empty()) lines_.erase(job);
      return {};
    });
  });
  return {};
}

Engine::Effect StepGate::Grant(const Cluster& cluster, OrRefusal<pb::StepCredential> credential,
                               const ChannelPtr& replies) {
  if (!credential) return [=](const Status&) { Answer(replies, ReplyWith(credential.error())); };
  const JobId id{credential->step().job()};
  return [=, this, job = *cluster.FindJob(id), granted = *std::move(credential)](const Status& stored) {
    if (!stored) return Answer(replies, ReplyWith(NotStored(stored.error())));
    if (granted.purpose() == pb::StepCredential::RUN) watchers_.Expect({id, granted.step().id()});
    context_.Work(replies, [=, this] {
      pb::Reply reply;
      pb::StepGrant& grant = *reply.mutable_grant();
      grant.mutable_credential()->set_credential(granted.SerializeAsString());
      grant.mutable_credential()->set_signature(engine_.signer().Sign(grant.credential().credential()));
      *grant.mutable_job() = job;
      const std::shared_ptr<const Config> config = context_.config();
      grant.set_mpi(config->mpi);
      grant.set_srun_prolog(config->hooks.srun_prolog);
      grant.set_srun_epilog(config->hooks.srun_epilog);
      grant.set_append_output(config->append_output);
      grant.set_kill_on_bad_exit(config->kill_on_bad_exit);
      grant.set_wait_seconds(static_cast<std::uint32_t>(config->wait_time.count()));
      Answer(replies, reply);
    });
  };
}

}  // namespace sluice
