// Amounts of every resource that can be limited or charged, by a position that the configuration fixes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "core/tres.h"
#include "proto/accounts.pb.h"

namespace sluice {

class Amounts {
 public:
  double operator[](std::size_t tres) const { return tres < values_.size() ? values_[tres] : 0; }
  std::size_t size() const { return values_.size(); }

  void Set(std::size_t tres, double amount) {
    if (tres >= values_.size()) values_.resize(tres + 1);
    values_[tres] = amount;
  }
  void Add(const Amounts& other, double times) {
    for (std::size_t tres = other.size(); tres-- > 0;) Set(tres, (*this)[tres] + other[tres] * times);
  }

 private:
  boost::container::small_vector<double, 8> values_;
};

class TresIndex {
 public:
  // The first two are kJobsTres and kUsageTres. The nodes' GRES follow the last.
  enum Fixed : std::size_t { kJobs, kUsage, kCpus, kMemory, kNodes, kBilling };

  explicit TresIndex(const Config& config);
  // Adds the GRES that are new. Those that it has keep their positions.
  void Extend(const Config& config);

  // In any case. No name at all, as a limit on jobs or wall time has, means kJobs.
  std::optional<std::size_t> Find(std::string_view name) const;
  const std::string& NameOf(std::size_t tres) const { return names_[tres]; }
  std::size_t size() const { return names_.size(); }

  // Those that it does not have are left out.
  Amounts AmountsIn(const google::protobuf::RepeatedPtrField<pb::TresAmount>& named) const;
  // Of one job.
  Amounts AmountsOf(const Tres& tres, std::uint64_t billing) const;

 private:
  std::vector<std::string> names_;
};

}  // namespace sluice
