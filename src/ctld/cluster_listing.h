// Nodes, partitions and settings, as sinfo and scontrol are sent them.
#pragma once

#include "core/caller.h"
#include "core/nodes/nodes.h"

namespace sluice {

// What is copied of a node on the core's thread. The rest of the work is done elsewhere.
struct NodeSnapshot {
  pb::NodeInfo info;
  std::vector<NodeUse::Pool> pools;
};
std::vector<NodeSnapshot> SnapshotNodes(const Config& config, const Nodes& nodes);

pb::ClusterListing ListCluster(const Config& config, const Caller& caller, std::vector<NodeSnapshot> snapshots);
pb::Settings ListSettings(const Config& config);

}  // namespace sluice
