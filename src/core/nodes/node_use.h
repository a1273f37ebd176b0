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
  std::string qos;
  std::uint32_t reservation = 0;
  std::uint32_t job_cpus = 0;  // On all of its nodes.
  bool bars_other_users = false;
  bool shares_cores = false;
  bool completing = false;
  bool leaving = false;  // It is completing, or has been told to make way.
  Time start;
  Time end;                             // By its time limit.
  Time expected_end;                    // Sooner, if that is predicted.
  std::optional<Time> suspended_since;  // Then those two move on with the clock.
  Time displaced_until;                 // When those that it was suspended for are due to end.
  pb::Share share;
};

// So much of a node, without saying which cores or devices.
struct Counts {
  std::int64_t pool(std::size_t position) const { return position < pools.size() ? pools[position] : 0; }

  template <class Operation>
  void Combine(const Counts& other, Operation operation) {
    cores = operation(cores, other.cores);
    promised_cores = operation(promised_cores, other.promised_cores);
    memory = operation(memory, other.memory);
    if (pools.size() < other.pools.size()) pools.resize(other.pools.size());
    for (std::size_t position = 0; position < pools.size(); ++position)
      pools[position] = operation(pools[position], other.pool(position));
  }
  void RaiseTo(const Counts& other) {
    Combine(other, [](std::int64_t a, std::int64_t b) { return std::max(a, b); });
  }
  bool ExceedsAnyOf(const Counts& other) const;
  // Whether the node has this much beside `taken`.
  bool FitsBeside(const Counts& taken, const NodeConfig& node, const Config& config) const;

  std::int64_t cores = 0;
  std::int64_t promised_cores = 0;  // Those of them that a plan or a reservation keeps.
  std::int64_t memory = 0;
  std::vector<std::int64_t> pools;  // Beside NodeConfig::gres, once any is used.
};

// The union of some shares. Two may have the same core, if one of them is suspended or both are oversubscribed.
struct NodeUse {
  void Add(const NodeConfig& node, const pb::Share& share, bool with_cores = true);
  std::uint64_t devices_of(std::size_t pool) const { return pool < devices.size() ? devices[pool] : 0; }

  Counts counts;  // A GPU that is held whole counts as all of its shards too.
  CoreSet cores;
  std::vector<std::uint64_t> devices;  // For each pool, a bit for each.
};

Counts CountsOf(const NodeConfig& node, const pb::Share& share);

// A node as one job would find it, from its start to its end.
struct NodeLoad {
  const NodeUse& use;  // Which cores and devices are taken at the start.
  Counts peak;         // The most that is taken at any time.
  bool closed_to_user = false;
  std::uint32_t partition_cpus = 0;  // What the partition's jobs hold, if it has a MaxCPUsPerNode.
};

}  // namespace sluice
