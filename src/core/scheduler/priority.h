// Priority is worked out when it is compared or shown, and stored only when a job starts.
#pragma once

#include <memory>
#include <unordered_map>

#include "core/scheduler/job_class.h"

namespace sluice {

// Immutable, so that readers can share it.
class Priorities {
 public:
  using Shares = std::unordered_map<std::uint32_t, double>;  // Each user's factor, by association.
  // All that a party brings but its fair share, which changes far more often.
  struct PartyFactors {
    double association = 0;
    double partition = 0;
    double qos = 0;
    std::uint32_t association_id = 0;
  };

  Priorities(std::shared_ptr<const Config> config, std::shared_ptr<const Directory> directory);
  Priorities With(Shares shares) const;
  const Shares& shares() const { return shares_; }
  const Directory& directory() const { return *directory_; }

  ClassKey ClassOf(const pb::Job& job, PartitionId partition) const;
  // The part that does not change while a job waits. It may be negative.
  double Fixed(const ClassKey& key) const;
  std::int64_t Sum(std::uint32_t set_priority, double fixed, Seconds age) const;

  bool ages() const { return policy().multifactor && policy().age_weight > 0; }
  // Unset while it gains no age.
  std::optional<Time> AgingSince(const pb::Job& job) const;

  // As it is shown: never below 1.
  std::uint32_t Of(const pb::Job& job, PartitionId partition, Time now) const;
  // The same, for one who goes through many jobs and keeps what their parties bring.
  std::uint32_t Of(const pb::Job& job, PartitionId partition, double of_party, Time now) const;
  double OfParty(const Party& party, PartitionId partition) const { return OfParty(FactorsOf(party, partition)); }
  double OfParty(const PartyFactors& factors) const;
  // They hold for as long as the configuration and the directory do.
  PartyFactors FactorsOf(const Party& party, PartitionId partition) const;
  pb::PriorityTerms TermsOf(const pb::Job& job, PartitionId partition, Time now) const;
  pb::PriorityTerms Weights() const;

 private:
  struct SizeFactors {
    double size = 0;
    std::map<std::string, double> tres;
  };

  const PriorityPolicy& policy() const { return config_->priority; }
  double FairShareOf(const PartyFactors& party) const;
  SizeFactors FactorsOf(const pb::Job& job, PartitionId partition) const;
  double FactorOf(Seconds age) const;
  double OfJob(const pb::Job& job, PartitionId partition) const;

  std::shared_ptr<const Config> config_;
  std::shared_ptr<const Directory> directory_;
  Shares shares_;
  // Each factor is divided by its largest value, which so earns the whole weight.
  double top_association_ = 1;
  double top_partition_ = 1;
  double top_qos_ = 1;
  double cluster_cpus_ = 0;
  std::vector<Tres> partition_tres_;
};

}  // namespace sluice
