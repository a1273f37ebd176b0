// When and where a job could start if every running job used its whole time limit.
#pragma once

#include "core/nodes/nodes.h"
#include "core/scheduler/placement.h"

namespace sluice {

struct Plan {
  Time start;
  Placement placement;
};

// Nothing if the job needs nodes that are down or drained.
std::optional<Plan> PlanStart(const Config& config, const Nodes& nodes, const Demand& demand,
                              std::span<const NodeId> candidates, Time now);

}  // namespace sluice
