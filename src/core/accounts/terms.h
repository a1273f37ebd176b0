// The limits that bind a user's jobs under one account, QoS and partition, once precedence has been settled.
#pragma once

#include <functional>
#include <memory>

#include "core/accounts/directory.h"
#include "core/accounts/meter.h"

namespace sluice {

struct Party {
  std::string user;
  std::string account;
  std::string qos;
  std::string partitions;  // A comma list. Only a party with one has terms.
  friend auto operator<=>(const Party&, const Party&) = default;
};

inline Party PartyOf(const pb::Job& job, std::string partitions) {
  return {job.user(), job.request().account(), job.request().qos(), std::move(partitions)};
}

struct MeterKey {
  enum class Scope { kAssociation, kQos, kUserInQos, kAccountInQos };
  Scope scope;
  std::uint32_t id;
  std::string member = {};
  friend auto operator<=>(const MeterKey&, const MeterKey&) = default;
};

// One limit on one resource. Lengths of time are in seconds.
struct Bound {
  enum class Measure {
    kClosed,  // No job may start.
    kFairShare,
    kSubmitted,
    kHeld,
    kPromised,
    kSpent,
    kPerJob,
    kPerJobTime,
    kPerNode,
    kLeast,
  };

  bool counts_time() const {
    return measure == Measure::kPromised || measure == Measure::kSpent || measure == Measure::kPerJobTime;
  }
  // Whether a job that breaks it proves that every larger and longer one would.
  bool bars_larger() const { return measure != Measure::kPerNode && measure != Measure::kLeast; }

  Measure measure;
  std::size_t tres;
  double value;
  Meter* meter;        // Null if it looks at the job alone. It is only for the core's thread.
  std::string reason;  // Slurm's name for it.
  std::string text;    // "QoS long has MaxTRESPerUser=cpu=8"
};

struct Terms {
  std::vector<Bound> bounds;
  std::vector<MeterKey> meters;  // All that count its jobs, bound or not.
  std::uint32_t association = 0;
  double usage_factor = 1;
  double planned_factor = 1;  // What a job that has yet to start is taken to be charged at.
  bool safe = false;
  bool denies = false;  // DenyOnLimit.
  bool enforces_threshold = false;
  bool reserves = true;
};

Terms TermsFor(const Config& config, const Directory& directory, const TresIndex& index, const Party& party,
               const std::function<Meter&(const MeterKey&)>& meter_of);
// Whether TermsFor gives the same under both, for any party in that partition.
bool KeepsTerms(const Config& before, const Config& after, const Directory& directory, const std::string& partition);

bool HasFlag(const pb::Qos& qos, std::string_view flag);

struct PartyHash {
  std::size_t operator()(const Party& party) const {
    std::size_t hash = 0;
    for (const std::string* part : {&party.user, &party.account, &party.qos, &party.partitions})
      hash = hash * 31 + std::hash<std::string>()(*part);
    return hash;
  }
};

}  // namespace sluice
