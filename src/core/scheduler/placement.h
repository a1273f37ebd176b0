// Chooses a job's nodes. A start, a plan, --test-only and a refusal all come through here, and differ only in the
// state of the nodes that they pass in, so an explanation cannot differ from a decision.
#pragma once

#include <array>
#include <functional>
#include <span>
#include <vector>

#include "core/scheduler/node_fit.h"

namespace sluice {

// A node's load, or nothing if it may not be used. What is returned must last until Place does.
using NodeView = std::function<std::optional<NodeLoad>(NodeId)>;
// Every node up and empty.
std::optional<NodeLoad> IdleNode(NodeId id);

struct PlacedShare {
  NodeId node;
  Portion portion;
  pb::Share share;
};
using Placement = std::vector<PlacedShare>;  // In order of node.

// Why there was no placement: how many nodes each filter rejected, and how many passed them all.
struct Tally {
  std::uint32_t operator[](Misfit misfit) const { return rejected[static_cast<std::size_t>(misfit)]; }

  std::array<std::uint32_t, static_cast<std::size_t>(Misfit::kCount)> rejected{};
  std::uint32_t passed = 0;
};

// Runs one node through the filters.
Result<Portion, Misfit> OfferOf(const Config& config, const Demand& demand, NodeId node, const NodeLoad& load);

// Takes nodes in the order of `candidates`, unless others lie under fewer switches.
Result<Placement, Tally> Place(const Config& config, const Demand& demand, std::span<const NodeId> candidates,
                               const NodeView& view);

// Far quicker than Place. It is false too for the jobs that only Place can judge.
bool FitsOnOneIdleNode(const Config& config, const Demand& demand, NodeId node);

std::size_t CountSwitches(const Config& config, const Placement& placement);

// The partition's nodes that the job's features, node lists and kinds of GRES leave open, whatever its size.
std::vector<NodeId> PossibleNodes(const Config& config, const Demand& demand);

pb::Allocation ToAllocation(const Config& config, PartitionId partition, Placement placement, Time start);

}  // namespace sluice
