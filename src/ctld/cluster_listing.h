// Nodes, partitions, reservations and settings, as sinfo and scontrol are sent them.
#pragma once

#include "core/cluster.h"

namespace sluice {

// What is copied on the core's thread. The rest of the work is done elsewhere.
struct NodeSnapshot {
  pb::NodeInfo info;
  Counts counts;
  std::vector<std::uint64_t> devices;
};
struct ClusterSnapshot {
  Time now;
  std::shared_ptr<const Config> config;
  std::shared_ptr<const ReservationBook> book;
  std::vector<NodeSnapshot> nodes;
  Counts licences;
};
ClusterSnapshot TakeSnapshot(const Cluster& cluster, Time now);

pb::ClusterListing ListCluster(ClusterSnapshot snapshot);
void MarkHidden(const Config& config, const Caller& caller, pb::ClusterListing& listing);
pb::Settings ListSettings(const Config& config);

}  // namespace sluice
