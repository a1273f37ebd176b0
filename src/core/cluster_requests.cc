// Who may do what, and events from admins.
#include <fmt/core.h>

#include "config/node_lines.h"
#include "core/cluster.h"

namespace sluice {

pb::User::Level Cluster::LevelOf(const Caller& caller) const {
  if (caller.compute_node) return pb::User::NONE;
  if (caller.superuser) return pb::User::ADMINISTRATOR;
  const pb::User* user = ledger_.directory()->FindUser(caller.user);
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

OrRefusal<> Cluster::CheckAdmin(const Caller& caller) const {
  if (LevelOf(caller) >= pb::User::ADMINISTRATOR) return Ok{};
  return Refuse(Refusal::INVALID_USER, "only root, SlurmUser or an admin may do this");
}

OrRefusal<std::string> Cluster::ChangeReservation(const Caller& caller, const pb::ChangeReservation& change, Time now) {
  if (LevelOf(caller) < pb::User::OPERATOR) return Refuse(Refusal::INVALID_USER);
  Advance(now);  // So that one that is over is gone.
  const pb::Reservation changed = TRY(reservations_.Change(change, nodes_, *ledger_.directory(), now));
  // One that has been cut short so that it is over ends its jobs now.
  for (const JobId id : reservations_.book()->Find(changed.id()) == nullptr ? reservations_.JobsOf(changed.id())
                                                                            : std::vector<JobId>()) {
    pb::Job job = *table_.Find(id);
    if (!job.allocation().has_cutoff_time()) continue;
    pb::Job cut = job;
    cut.mutable_allocation()->set_cutoff_time(ToUnix(now + config_.scheduling.reservation_overrun.duration()));
    jobs_.Update(std::move(job), std::move(cut), std::nullopt, now);
  }
  jobs_.ReviewJobsOf(changed.id());
  scheduler_.SetReservations(reservations_.book());
  return changed.name();
}

OrRefusal<> Cluster::AddToken(const Caller& caller, const pb::JoinToken& token) {
  // A login node speaks for root, so a token is worth more than an admin's rights.
  if (!caller.superuser || caller.compute_node)
    return Refuse(Refusal::ACCESS_DENIED, "only root or SlurmUser may make a token");
  return enrolment_.Add(token);
}

OrRefusal<> Cluster::RevokeNodes(const Caller& caller, const std::string& nodes) {
  if (!caller.superuser) return Refuse(Refusal::ACCESS_DENIED, "only root or SlurmUser may revoke a certificate");
  return enrolment_.Revoke(nodes);
}

Sight Cluster::SightOf(const Caller& caller) const {
  if (LevelOf(caller) >= pb::User::OPERATOR) return {};
  return {config_.private_data, CheckVouched(caller) ? caller.user : "", caller.groups, ledger_.directory()};
}

}  // namespace sluice
