// What jobs hold on one node.
#pragma once

#include <span>
#include <vector>

#include "config/config.h"

namespace sluice {

struct Tenant {
  JobId job;
  std::uint32_t uid;
  std::optional<PartitionId> partition;  // Unset if it has left the configuration.
  bool bars_other_users;
  bool completing;
  Time end;  // By its time limit.
  pb::Share share;
};

// The sums over a node's tenants.
struct NodeUse {
  struct Pool {
    std::uint64_t count = 0;
    std::uint64_t devices = 0;  // A bit for each.
  };

  void Add(const NodeConfig& node, const pb::Share& share);
  void Remove(const NodeConfig& node, const pb::Share& share);
  Pool pool(std::size_t position) const { return position < pools.size() ? pools[position] : Pool{}; }

  CoreSet cores;
  std::uint32_t core_count = 0;
  Megabytes memory = 0;
  std::vector<Pool> pools;  // Beside NodeConfig::gres, once any is used.
};

// A node now, or as it will be at `horizon` if every job runs to its limit.
struct NodeLoad {
  template <class Visit>
  void ForEachTenant(Visit visit) const {
    for (const Tenant& tenant : tenants) {
      if (tenant.end > horizon) visit(tenant);
    }
  }

  const NodeUse& use;
  std::span<const Tenant> tenants;
  Time horizon = Time::min();
};

}  // namespace sluice
