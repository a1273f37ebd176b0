#include "core/scheduler/preemption.h"

#include <numeric>

#include "config/scheduling_keys.h"
#include "model/text.h"

namespace sluice {
namespace {

using Preempt = SchedulingPolicy::Preempt;

double LossOf(const Victims& victims) {
  return std::accumulate(victims.begin(), victims.end(), 0.0,
                         [](double sum, const auto& entry) { return sum + entry.second.loss; });
}

std::vector<Victim> CheapestFirst(const Victims& victims) {
  std::vector<Victim> all;
  for (const auto& [job, victim] : victims) all.push_back(victim);
  std::ranges::reverse(all);  // Of two that have run as long, the later job goes.
  std::ranges::stable_sort(all, {}, &Victim::loss);
  return all;
}

class VictimSearch {
 public:
  VictimSearch(Planner& planner, const Claim& claim, const Victims& possible)
      : planner_(planner), claim_(claim), possible_(possible) {}

  std::optional<Preemption> Run() && {
    if (!Place(claim_.candidates, possible_)) return std::nullopt;
    TryCheapestJobs();
    TryCheapestNodes();
    if (claim_.demand->min_nodes == 1) TrySingleNodes();
    return std::move(best_);
  }

 private:
  std::optional<Placements> Place(std::span<const NodeId> nodes, const Victims& victims) {
    const Claim claim{claim_.demand, nodes};
    return planner_.StartNow({&claim, 1}, {&victims});
  }

  Victims On(std::span<const NodeId> nodes, const Victims& among) const {
    Victims victims;
    for (const NodeId node : nodes) {
      for (const Tenant& tenant : planner_.nodes()[node].tenants) {
        if (const auto found = among.find(tenant.job); found != among.end()) victims.insert(*found);
      }
    }
    return victims;
  }

  // Places the job, and then spares whichever victims it can: the dearest first, and for comparison the cheapest.
  void Try(std::span<const NodeId> nodes, const Victims& victims) {
    constexpr std::size_t kMostToReconsider = 256;
    const std::optional<Placements> placements = Place(nodes, victims);
    if (!placements) return;
    std::vector<NodeId> used;
    for (const PlacedShare& placed : placements->front()) used.push_back(placed.node);
    const Victims there = On(used, victims);
    std::vector<Victim> order = CheapestFirst(there);
    for (int round = 0; round < 2; ++round) {
      std::ranges::reverse(order);
      Preemption trial{*placements, there};
      for (const Victim& victim : std::span(order).first(std::min(order.size(), kMostToReconsider))) {
        trial.victims.erase(victim.job);
        std::optional<Placements> without = Place(used, trial.victims);
        without ? void(trial.placements = *std::move(without)) : void(trial.victims.emplace(victim.job, victim));
      }
      if (!best_ || LossOf(trial.victims) < LossOf(best_->victims)) best_ = std::move(trial);
    }
  }

  void TryCheapestJobs() {
    const std::vector<Victim> order = CheapestFirst(possible_);
    const auto up_to = [&](const Victim& last) {
      Victims first;
      for (const Victim* victim = order.data(); victim <= &last; ++victim) first.emplace(victim->job, *victim);
      return first;
    };
    const auto last = std::ranges::partition_point(
        order, [&](const Victim& victim) { return !Place(claim_.candidates, up_to(victim)); });
    if (last != order.end()) Try(claim_.candidates, up_to(*last));
  }

  template <class Price>
  std::vector<std::pair<double, NodeId>> NodesBy(Price price) const {
    std::vector<std::pair<double, NodeId>> nodes;
    for (const NodeId node : claim_.candidates) nodes.emplace_back(price(On({&node, 1}, possible_)), node);
    std::ranges::stable_sort(nodes, {}, [](const auto& entry) { return entry.first; });
    return nodes;
  }

  void TryCheapestNodes() {
    std::vector<NodeId> nodes;
    for (const auto& [loss, node] : NodesBy(LossOf)) nodes.push_back(node);
    Try(nodes, possible_);
  }

  void TrySingleNodes() {
    constexpr int kMostNodes = 32;
    const auto least_loss = [](const Victims& victims) {
      return victims.empty() ? std::numeric_limits<double>::max() : CheapestFirst(victims).front().loss;
    };
    for (int tries = 0; const auto& [least, node] : NodesBy(least_loss)) {
      if (++tries > kMostNodes || (best_ && least >= LossOf(best_->victims))) break;
      Try({&node, 1}, possible_);
    }
  }

  Planner& planner_;
  const Claim& claim_;
  const Victims& possible_;
  std::optional<Preemption> best_;
};

}  // namespace

PreemptionRules::PreemptionRules(const Config& config, const Directory& directory, const std::string& qos,
                                 PartitionId partition)
    : config_(config),
      directory_(directory),
      qos_(config.scheduling.preempt == Preempt::kByQos ? directory.FindQos(qos) : nullptr),
      partition_(config[partition]) {}

bool PreemptionRules::has_power() const {
  if (config_.scheduling.preempt != Preempt::kByTier) return qos_ != nullptr && !qos_->preempts().empty();
  return std::ranges::any_of(
      config_.partitions, [&](const PartitionConfig& other) { return other.priority_tier < partition_.priority_tier; });
}

Victim PreemptionRules::Judge(const Tenant& tenant, Time now) {
  const SchedulingPolicy& policy = config_.scheduling;
  const PartitionConfig* partition = tenant.partition ? &config_[*tenant.partition] : nullptr;
  const pb::Qos* qos = directory_.FindQos(tenant.qos);
  Victim victim{.job = tenant.job, .mode = PreemptMode::kOff, .leaving = tenant.leaving};
  if (qos_ != nullptr && qos != nullptr && Contains(qos_->preempts(), tenant.qos)) {
    victim.mode = PreemptModeIn(qos->preempt_mode()).value_or(policy.preempt_mode);
    victim.grace = Seconds{qos->grace_seconds()};
  } else if (qos_ == nullptr && partition != nullptr && partition->priority_tier < partition_.priority_tier) {
    victim.mode = partition->preempt_mode.value_or(policy.preempt_mode);
    victim.grace = partition->grace_time;
  }
  if (victim.leaving || victim.mode == PreemptMode::kOff) return victim;
  if (victim.mode == PreemptMode::kSuspend) {
    victim.loss = tenant.suspended_since ? 0 : tenant.job_cpus;  // It loses no work, only time.
    if (tenant.share.cores().empty()) victim.mode = PreemptMode::kOff;
    return victim;
  }
  victim.loss = static_cast<double>(tenant.job_cpus) * static_cast<double>((now - tenant.start).count() + 1);
  Seconds exempt = policy.preempt_exempt;
  for (const pb::Qos* each : {qos, partition != nullptr ? directory_.FindQos(partition->own_qos) : nullptr}) {
    if (each != nullptr && each->has_preempt_exempt_seconds()) exempt = Seconds{each->preempt_exempt_seconds()};
  }
  if (tenant.start + exempt > now) {
    next_exposure_ = std::min(next_exposure_, tenant.start + exempt);
    victim.mode = PreemptMode::kOff;
  }
  return victim;
}

Victims PreemptionRules::VictimsOn(const Nodes& nodes, std::span<const NodeId> candidates, Time now) {
  if (!has_power()) return {};
  Victims victims;
  bool has_prey = false;
  for (const NodeId node : candidates) {
    for (const Tenant& tenant : nodes[node].tenants) {
      const Victim victim = Judge(tenant, now);
      has_prey |= victim.mode != PreemptMode::kOff;
      if (victim.mode != PreemptMode::kOff || victim.leaving) victims.emplace(tenant.job, victim);
    }
  }
  return has_prey ? victims : Victims{};
}

std::optional<Preemption> ChooseVictims(Planner& planner, const Claim& claim, const Victims& possible) {
  // No job is displaced merely to give another more nodes than it needs.
  Demand modest = *claim.demand;
  modest.wants_most_nodes = false;
  return VictimSearch(planner, {&modest, claim.candidates}, possible).Run();
}

}  // namespace sluice
