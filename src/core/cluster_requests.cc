// Events from users, and who may cause each.
#include <fmt/core.h>

#include <csignal>

#include "config/node_lines.h"
#include "core/cluster.h"
#include "core/jobs/admission.h"

namespace sluice {
namespace {

constexpr std::size_t kRecentKeys = 4096;

Refusal NotAnAdmin(Refusal::Code code) { return Refuse(code, "only root, SlurmUser or an admin may do this"); }

}  // namespace

pb::User::Level Cluster::LevelOf(const Caller& caller) const {
  if (caller.compute_node) return pb::User::NONE;
  if (caller.superuser) return pb::User::ADMINISTRATOR;
  const pb::User* user = directory_.FindUser(caller.user);
  return user != nullptr ? user->level() : pb::User::NONE;
}

OrRefusal<> Cluster::CheckVouched(const Caller& caller) const {
  if (!caller.compute_node) return Ok{};
  const std::optional<NodeId> node = config_.FindNode(*caller.compute_node);
  if (node && std::ranges::count(nodes_[*node].tenants, caller.uid, &Tenant::uid) > 0) return Ok{};
  return Refuse(Refusal::ACCESS_DENIED, fmt::format("{} has no job on {}, so this must be done from a login node",
                                                    caller.user, *caller.compute_node));
}

OrRefusal<> Cluster::CheckOwner(const Caller& caller, std::uint32_t owner, Refusal::Code code) const {
  TRY(CheckVouched(caller));
  if (caller.uid == owner || LevelOf(caller) >= pb::User::OPERATOR) return Ok{};
  return Refuse(code, "the job belongs to another user");
}

OrRefusal<pb::Submitted> Cluster::Submit(const Caller& caller, NewJob fresh, Time now) {
  pb::Submitted submitted;
  submitted.set_cluster(config_.cluster_name);
  submitted.set_shell_on_node(config_.shell_on_node);
  const std::string key = fresh.submission.key();
  if (const auto recent = recent_keys_.find(key); recent != recent_keys_.end()) fresh.stored_under_key = recent->second;
  if (fresh.stored_under_key) {
    submitted.set_job_id(fresh.stored_under_key->value());
    return submitted;
  }
  TRY(CheckVouched(caller));
  if (table_.size() >= config_.max_job_count || counters_.last_job_id() == std::numeric_limits<std::uint32_t>::max()) {
    return Refuse(Refusal::QUEUE_FULL, fmt::format("the queue holds {} jobs, which is MaxJobCount", table_.size()));
  }
  const bool is_operator = LevelOf(caller) >= pb::User::OPERATOR;
  Admitted admitted = TRY(Admit(config_, directory_, caller, is_operator, fresh.request, fresh.hold, now));

  counters_.set_last_job_id(counters_.last_job_id() + 1);
  const JobId id{counters_.last_job_id()};
  admitted.job.set_id(id.value());
  submitted.set_job_id(id.value());
  fresh.submission.set_job_id(id.value());
  for (const std::string& hint : admitted.hints) {
    submitted.add_hints(hint);
    fresh.submission.mutable_submission()->mutable_details()->add_hints(hint);
  }
  *journal_.batch.add_submissions() = std::move(fresh.submission);
  jobs_.Add(std::move(admitted.job), admitted.demands, now);

  recent_keys_.emplace(key, id);
  recent_key_order_.push_back(key);
  if (recent_key_order_.size() > kRecentKeys) {
    recent_keys_.erase(recent_key_order_.front());
    recent_key_order_.pop_front();
  }
  return submitted;
}

OrRefusal<pb::Submitted> Cluster::TestSubmission(const Caller& caller, const pb::JobRequest& request, Time now) const {
  const Admitted admitted =
      TRY(Admit(config_, directory_, caller, LevelOf(caller) >= pb::User::OPERATOR, request, false, now));
  if (admitted.demands.empty()) return Assess(config_, admitted.job).obstacles.front().refusal;
  pb::Submitted submitted;
  submitted.set_job_id(counters_.last_job_id() + 1);
  for (const Demand& demand : admitted.demands) {
    std::optional<Plan> plan = PlanStart(config_, nodes_, demand, config_[demand.partition].nodes, now);
    if (!plan) continue;
    const Time start = std::max(plan->start, FromUnix(request.begin_time()));
    if (submitted.has_expected() && FromUnix(submitted.expected().start_time()) <= start) continue;
    *submitted.mutable_expected() = ToAllocation(config_, demand.partition, std::move(plan->placement), start);
  }
  if (!submitted.has_expected())
    return Refuse(Refusal::NODES_UNAVAILABLE, "sinfo -R says why nodes are out of service");
  return submitted;
}

OrRefusal<> Cluster::ControlJob(const Caller& caller, JobId id, const pb::ControlJobs& control,
                                const JobMatcher& matches, Time now) {
  std::optional<pb::Job> job = table_.Find(id);
  if (!job) return Refuse(Refusal::INVALID_JOB);
  if (!matches(*job)) return Ok{};
  switch (control.action()) {
    case pb::ControlJobs::CANCEL:
    case pb::ControlJobs::SIGNAL:
      TRY(CheckOwner(caller, job->uid(), Refusal::ACCESS_DENIED));
      return Signal(caller, std::move(*job), control, now);
    case pb::ControlJobs::HOLD:
    case pb::ControlJobs::USER_HOLD:
    case pb::ControlJobs::RELEASE:
      TRY(CheckOwner(caller, job->uid(), Refusal::INVALID_USER));
      return Hold(caller, std::move(*job), control.action(), now);
    default:
      return Refuse(Refusal::NOT_SUPPORTED, "the controller is older than this command");
  }
}

OrRefusal<> Cluster::Hold(const Caller& caller, pb::Job job, pb::ControlJobs::Action action, Time now) {
  const bool is_operator = LevelOf(caller) >= pb::User::OPERATOR;
  if (job.hold() == pb::HELD_BY_ADMIN && !is_operator) {
    if (action != pb::ControlJobs::RELEASE) return Ok{};
    return Refuse(Refusal::ACCESS_DENIED, "an admin held this job, and only an admin can release it");
  }
  pb::Reason hold = action == pb::ControlJobs::HOLD && is_operator ? pb::HELD_BY_ADMIN : pb::HELD_BY_USER;
  if (action == pb::ControlJobs::RELEASE) hold = pb::NO_REASON;
  if (hold != job.hold()) jobs_.SetHold(std::move(job), hold, now);
  return Ok{};
}

OrRefusal<> Cluster::Signal(const Caller& caller, pb::Job job, const pb::ControlJobs& control, Time now) {
  const pb::Signal& signal = control.signal();
  const bool kills = control.action() == pb::ControlJobs::SIGNAL && signal.number() == SIGKILL &&
                     (signal.target() != pb::Signal::SCRIPT || job.state() == pb::PENDING);
  if (control.action() == pb::ControlJobs::CANCEL || kills) {
    pb::Outcome outcome;
    outcome.set_state(pb::CANCELLED);
    outcome.set_cancelled_by(caller.uid);
    jobs_.Stop(std::move(job), outcome, now, kills);
    return Ok{};
  }
  if (job.state() == pb::PENDING) return Refuse(Refusal::JOB_NOT_RUNNING, "only a running job can be signalled");
  for (const pb::Share& share : job.allocation().shares()) {
    const std::optional<NodeId> node = config_.FindNode(share.node());
    if (!node || !nodes_[*node].connected)
      return Refuse(Refusal::NODES_UNAVAILABLE, share.node() + " is not responding");
  }
  jobs_.Signal(job, signal);
  return Ok{};
}

OrRefusal<> Cluster::UpdateNodes(const Caller& caller, const pb::UpdateNodes& update, Time now) {
  // Root on a compute node may change that node alone, as a health check does.
  const bool own_node = caller.uid == 0 && caller.compute_node == update.nodes();
  if (!own_node && LevelOf(caller) < pb::User::ADMINISTRATOR) return NotAnAdmin(Refusal::INVALID_USER);
  const auto ids = FindNodes(config_, update.nodes());
  if (!ids) return Refuse(Refusal::INVALID_NODE_NAME, ids.error());
  for (const NodeId id : *ids) {
    if (update.state() != pb::UpdateNodes::RESUME || !nodes_[id].in_service()) continue;
    return Refuse(Refusal::INVALID_NODE_STATE, config_[id].name + " is neither down nor drained");
  }
  for (const NodeId id : *ids) SetNodeState(id, update.state(), update.reason(), &caller, now);
  return Ok{};
}

OrRefusal<pb::Directory> Cluster::AddAccounts(const Caller& caller, const pb::AddAccounts& request) {
  const pb::Directory& additions = request.additions();
  const auto is_plain = [](const pb::User& user) { return user.level() == pb::User::NONE; };
  const bool grants_rights = !additions.qos().empty() || !std::ranges::all_of(additions.users(), is_plain);
  if (LevelOf(caller) < (grants_rights ? pb::User::ADMINISTRATOR : pb::User::OPERATOR))
    return NotAnAdmin(Refusal::ACCESS_DENIED);
  pb::Directory added = TRY(directory_.Add(additions, request.dry_run()));
  if (!added.qos().empty()) scheduler_.SetPriorities(std::make_shared<Priorities>(config_, directory_.qos()));
  return added;
}

OrRefusal<> Cluster::AddToken(const Caller& caller, const pb::JoinToken& token) {
  // A login node speaks for root, so a token is worth more than an admin's rights.
  if (!caller.superuser || caller.compute_node)
    return Refuse(Refusal::ACCESS_DENIED, "only root or SlurmUser may make a token");
  return enrolment_.Add(token);
}

}  // namespace sluice
