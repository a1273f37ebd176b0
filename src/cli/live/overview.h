// The cluster at a glance, for the dashboard, `sluice top` and the metrics.
#pragma once

#include <array>
#include <map>

#include "cli/client.h"

namespace sluice {

// Each node is in just one.
enum class NodeCondition { kIdle, kMixed, kAllocated, kReserved, kDrained, kDown };
inline constexpr std::array<std::string_view, 6> kNodeConditionNames = {"idle",     "mixed",   "allocated",
                                                                        "reserved", "drained", "down"};
NodeCondition ConditionOf(const pb::NodeInfo& node);
inline std::string_view NameOf(NodeCondition condition) {
  return kNodeConditionNames.at(static_cast<std::size_t>(condition));
}

struct Stock {
  // What is neither used nor free is on a node that is out of service.
  void Add(std::uint64_t all, std::uint64_t taken, bool is_in_service) {
    total += all;
    used += taken;
    if (is_in_service) free += all - std::min(all, taken);
  }

  std::uint64_t total = 0;
  std::uint64_t used = 0;
  std::uint64_t free = 0;
};

struct Overview {
  struct Partition {
    std::string name;
    std::string state;
    bool is_default;
    int nodes;
    Stock cpus;
    pb::QueueCounts jobs;
  };

  pb::ClusterListing cluster;  // With its reservations in order of time.
  pb::Statistics statistics;
  std::array<std::uint64_t, kNodeConditionNames.size()> nodes{};
  Stock cpus;
  Stock megabytes;
  std::map<std::string, Stock> gpus;  // By type; "gpu" for those that have none.
  pb::QueueCounts jobs;
  std::vector<Partition> partitions;  // Without those that are hidden from the caller.
};

OrRefusal<Overview> AskForOverview();

}  // namespace sluice
