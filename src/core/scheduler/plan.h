// Where all of a job's components fit together: now, or if every running job used its whole time limit.
#pragma once

#include "core/nodes/nodes.h"
#include "core/scheduler/placement.h"

namespace sluice {

// A job, or one of its components.
struct Claim {
  const Demand* demand;
  std::span<const NodeId> candidates;
};

// A placement for each claim. They share a node only if they would not fit otherwise.
std::optional<std::vector<Placement>> PlaceTogether(
    const Config& config, std::span<const Claim> claims,
    const std::function<std::optional<NodeLoad>(std::size_t claim, NodeId)>& view);

struct Plan {
  Time start;
  std::vector<Placement> placements;
};

// Nothing if the job needs nodes that are down or drained.
std::optional<Plan> PlanStart(const Config& config, const Nodes& nodes, std::span<const Claim> claims, Time now);

}  // namespace sluice
