// Changes to the directory, and the rounds of fair share.
#include <fmt/core.h>

#include "core/accounts/directory_rules.h"
#include "core/cluster.h"

namespace sluice {

OrRefusal<pb::Directory> Cluster::AddAccounts(const Caller& caller, const pb::AddAccounts& request, Time now) {
  pb::ChangeAccounts change;
  change.set_dry_run(request.dry_run());
  *change.mutable_change()->mutable_after() = ledger_.directory()->WhatIsNew(request.additions());
  TRY(ChangeAccounts(caller, change, now));
  return change.change().after();
}

OrRefusal<> Cluster::ChangeAccounts(const Caller& caller, pb::ChangeAccounts request, Time now) {
  pb::DirectoryChange& change = *request.mutable_change();
  if (caller.compute_node) return Refuse(Refusal::ACCESS_DENIED, "accounts can be changed only from a login node");
  const std::shared_ptr<const Directory> old = ledger_.directory();
  Directory next = TRY(old->With(change));
  TRY(CheckSense(*old, next, config_.cluster_name));
  TRY(CheckRights(*old, next, change, caller.user, LevelOf(caller)));
  TRY(CheckUnused(change, next));
  if (request.dry_run()) return Ok{};
  if (change.before().SerializeAsString() == change.after().SerializeAsString() && change.cleared().ByteSizeLong() == 0)
    return Ok{};

  next.Save(change, journal_, counters_);
  const auto waives_anew = [&](const pb::Qos& qos) { return WaiversOf(&qos) != WaiversOf(old->FindQos(qos.name())); };
  if (std::ranges::any_of(change.after().qos(), waives_anew)) jobs_.ReviewAll();
  ledger_.Follow(std::make_shared<const Directory>(std::move(next)), change, now);
  Reprioritise(now);
  pb::Transaction& transaction = *journal_.batch.add_transactions();
  transaction.set_time(ToUnix(now));
  transaction.set_actor(caller.user);
  *transaction.mutable_change() = std::move(change);
  return Ok{};
}

OrRefusal<> Cluster::CheckUnused(const pb::DirectoryChange& change, const Directory& next) const {
  const auto in_use = [](const std::string& what, const std::string& filter) {
    return Refuse(Refusal::OTHER, fmt::format("{} has jobs in the queue; see `squeue {}`", what, filter),
                  "Job(s) active, cancel job(s) before remove");
  };
  for (const pb::Association& old : change.before().associations()) {
    if (next.FindAssociation(KeyOf(old)) == nullptr && ledger_.HasJobs({MeterKey::Scope::kAssociation, old.id()}))
      return in_use(Describe(old), old.user().empty() ? "-a" : "-A " + old.account() + " -u " + old.user());
  }
  for (const pb::Qos& old : change.before().qos()) {
    if (next.FindQos(old.name()) != nullptr) continue;
    if (ledger_.HasJobs({MeterKey::Scope::kQos, old.id()}))
      return in_use("QoS " + old.name(), "-a -O jobid,qos,partition");
    const auto partition = std::ranges::find(config_.partitions, old.name(), &PartitionConfig::own_qos);
    if (partition != config_.partitions.end())
      return Refuse(Refusal::OTHER, "", fmt::format("The QoS {} is that of partition {}", old.name(), partition->name));
  }
  return Ok{};
}

void Cluster::Reprioritise(Time now) {
  Priorities fresh(config(), ledger_.directory());
  const auto has_threshold = [](const auto& entry) { return entry.second.usage_threshold() > 0; };
  ranked_at_.reset();
  if (config_.priority.fair_share_weight > 0 || std::ranges::any_of(ledger_.directory()->qos(), has_threshold)) {
    fresh = fresh.With(ledger_.RankShares(now));
    ranked_at_ = now;
  }
  scheduler_.SetPriorities(std::make_shared<const Priorities>(std::move(fresh)));
}

void Cluster::RankShares(Time now) {
  ranked_at_ = now;
  scheduler_.SetShares(ledger_.RankShares(now));
}

// Decay alone changes no rank. A round goes through the whole tree, so a larger one has them less often.
Time Cluster::NextRanking() const {
  constexpr std::int64_t kAssociationsASecond = 2000;
  if (!ranked_at_ || (!ledger_.has_new_usage() && ledger_.running_jobs() == 0)) return Time::max();
  const Seconds shortest{1 + std::ssize(ledger_.directory()->associations()) / kAssociationsASecond};
  return *ranked_at_ + (ledger_.has_new_usage() ? shortest : std::max(shortest, config_.priority.calc_period));
}

}  // namespace sluice
