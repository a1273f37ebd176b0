#include "core/scheduler/priority.h"

#include <algorithm>
#include <cmath>

#include "model/text.h"

namespace sluice {
namespace {

constexpr double kFirstInFirstOut = 4'294'901'759;  // Where Slurm's priorities start without multifactor.

bool IsScaled(const PriorityPolicy& policy, std::string_view unless) {
  return !policy.HasFlag("NO_NORMAL_ALL") && !policy.HasFlag(unless);
}

double AmountOf(const Tres& tres, const std::string& name) {
  if (name == "cpu") return static_cast<double>(tres.cpus);
  if (name == "mem") return static_cast<double>(tres.memory);
  if (name == "node") return static_cast<double>(tres.nodes);
  const auto found =
      std::ranges::find_if(tres.gres, [&](const auto& each) { return EqualsIgnoreCase(each.first, name); });
  return found == tres.gres.end() ? 0 : static_cast<double>(found->second);
}

// Rounding must not take a point off a sum that is whole.
std::int64_t Whole(double priority) { return std::llround(std::floor(std::clamp(priority, -1e15, 1e15) + 1e-6)); }

}  // namespace

Priorities::Priorities(std::shared_ptr<const Config> config, std::shared_ptr<const Directory> directory)
    : config_(std::move(config)), directory_(std::move(directory)) {
  const auto raise = [&](double& top, std::string_view unless, std::uint32_t value) {
    if (value > top && IsScaled(policy(), unless)) top = value;
  };
  for (const auto& [key, each] : directory_->associations())
    raise(top_association_, "NO_NORMAL_ASSOC", each.priority());
  for (const auto& [name, each] : directory_->qos()) raise(top_qos_, "NO_NORMAL_QOS", each.priority());
  for (const NodeConfig& node : config_->nodes) cluster_cpus_ += node.cpus;
  for (const PartitionConfig& partition : config_->partitions) {
    raise(top_partition_, "NO_NORMAL_PART", partition.priority_factor);
    if (policy().tres_weights.empty()) continue;
    Tres& whole = partition_tres_.emplace_back();
    for (const NodeId node : partition.nodes) whole.Add((*config_)[node]);
  }
}

Priorities Priorities::With(Shares shares) const {
  Priorities next = *this;
  next.shares_ = std::move(shares);
  return next;
}

Priorities::PartyFactors Priorities::FactorsOf(const Party& party, PartitionId partition) const {
  PartyFactors factors{.partition = (*config_)[partition].priority_factor / top_partition_};
  if (const pb::Qos* qos = directory_->FindQos(party.qos)) factors.qos = qos->priority() / top_qos_;
  if (policy().association_weight == 0 && policy().fair_share_weight == 0) return factors;
  if (const pb::Association* association = directory_->AssociationFor(party.user, party.account, party.partitions)) {
    if (policy().association_weight > 0) factors.association = directory_->PriorityOf(*association) / top_association_;
    factors.association_id = association->id();
  }
  return factors;
}

double Priorities::FairShareOf(const PartyFactors& party) const {
  const auto share = shares_.find(party.association_id);
  return share == shares_.end() ? 0 : share->second;
}

Priorities::SizeFactors Priorities::FactorsOf(const pb::Job& job, PartitionId partition) const {
  SizeFactors factors;
  if (policy().size_weight == 0 && policy().tres_weights.empty()) return factors;
  const OrRefusal<Demand> demand = MakeDemand(*config_, job, partition);
  if (!demand || config_->nodes.empty()) return factors;
  const Tres asked = EstimateTres(*config_, *demand);
  const double of_cpus = static_cast<double>(asked.cpus) / cluster_cpus_;
  const double of_nodes = static_cast<double>(asked.nodes) / static_cast<double>(config_->nodes.size());
  const double large =
      std::min(1.0, policy().HasFlag("SMALL_RELATIVE_TO_TIME") ? of_cpus / std::max(demand->time_limit.minutes(), 1U)
                                                               : (of_cpus + of_nodes) / 2);
  factors.size = policy().favor_small ? 1 - large : large;
  for (const auto& [name, weight] : policy().tres_weights) {
    const double whole = IsScaled(policy(), "NO_NORMAL_TRES") ? AmountOf(partition_tres_[partition.value()], name) : 1;
    factors.tres[name] = whole > 0 ? AmountOf(asked, name) / whole : 0;
  }
  return factors;
}

double Priorities::FactorOf(Seconds age) const {
  const Seconds most = std::max(policy().max_age, Seconds{1});
  return static_cast<double>(std::clamp(age, Seconds{0}, most).count()) / static_cast<double>(most.count());
}

double Priorities::OfParty(const PartyFactors& factors) const {
  if (!policy().multifactor) return kFirstInFirstOut;
  return factors.association * policy().association_weight + FairShareOf(factors) * policy().fair_share_weight +
         factors.partition * policy().partition_weight + factors.qos * policy().qos_weight;
}

double Priorities::OfJob(const pb::Job& job, PartitionId partition) const {
  double sum = static_cast<double>(job.request().site_factor()) - job.request().nice();
  if (!policy().multifactor) return sum;
  const SizeFactors factors = FactorsOf(job, partition);
  for (const auto& [name, factor] : factors.tres) sum += factor * policy().tres_weights.at(name);
  return sum + factors.size * policy().size_weight;
}

ClassKey Priorities::ClassOf(const pb::Job& job, PartitionId partition) const {
  return {PartyOf(job, (*config_)[partition].name), job.request().priority(), OfJob(job, partition),
          NodeChoiceOf(job.request().resources()), job.reservation_id()};
}

double Priorities::Fixed(const ClassKey& key) const {
  return OfParty(key.party, *config_->FindPartition(key.party.partitions)) + key.own_priority;
}

std::int64_t Priorities::Sum(std::uint32_t set_priority, double fixed, Seconds age) const {
  if (set_priority != 0) return set_priority;
  return Whole(fixed + (ages() ? FactorOf(age) * policy().age_weight : 0));
}

std::optional<Time> Priorities::AgingSince(const pb::Job& job) const {
  if (policy().HasFlag("ACCRUE_ALWAYS")) return FromUnix(job.submit_time());
  return job.has_eligible_time() ? std::optional(FromUnix(job.eligible_time())) : std::nullopt;
}

std::uint32_t Priorities::Of(const pb::Job& job, PartitionId partition, Time now) const {
  return Of(job, partition, OfParty(PartyOf(job, (*config_)[partition].name), partition), now);
}

std::uint32_t Priorities::Of(const pb::Job& job, PartitionId partition, double of_party, Time now) const {
  const std::int64_t sum =
      Sum(job.request().priority(), of_party + OfJob(job, partition), now - AgingSince(job).value_or(now));
  return static_cast<std::uint32_t>(std::clamp<std::int64_t>(sum, 1, std::numeric_limits<std::uint32_t>::max()));
}

pb::PriorityTerms Priorities::Weights() const {
  pb::PriorityTerms terms;
  terms.mutable_age()->set_weight(policy().age_weight);
  terms.mutable_association()->set_weight(policy().association_weight);
  terms.mutable_fair_share()->set_weight(policy().fair_share_weight);
  terms.mutable_size()->set_weight(policy().size_weight);
  terms.mutable_of_partition()->set_weight(policy().partition_weight);
  terms.mutable_qos()->set_weight(policy().qos_weight);
  for (const auto& [name, weight] : policy().tres_weights) {
    pb::PriorityTerms::Term& term = *terms.add_tres();
    term.set_tres(name);
    term.set_weight(weight);
  }
  return terms;
}

pb::PriorityTerms Priorities::TermsOf(const pb::Job& job, PartitionId partition, Time now) const {
  pb::PriorityTerms terms = Weights();
  terms.set_partition((*config_)[partition].name);
  terms.set_priority(Of(job, partition, now));
  if (job.request().priority() != 0) return terms;
  const PartyFactors of_party = FactorsOf(PartyOf(job, terms.partition()), partition);
  SizeFactors of_size = FactorsOf(job, partition);
  terms.mutable_age()->set_factor(ages() ? FactorOf(now - AgingSince(job).value_or(now)) : 0);
  terms.mutable_association()->set_factor(of_party.association);
  terms.mutable_fair_share()->set_factor(FairShareOf(of_party));
  terms.mutable_size()->set_factor(of_size.size);
  terms.mutable_of_partition()->set_factor(of_party.partition);
  terms.mutable_qos()->set_factor(of_party.qos);
  for (pb::PriorityTerms::Term& term : *terms.mutable_tres()) term.set_factor(of_size.tres[term.tres()]);
  return terms;
}

}  // namespace sluice
