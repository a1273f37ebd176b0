#pragma once

#include <string>

#include "core/journal.h"
#include "core/nodes/nodes.h"

namespace sluice {

// A new order in the journal, or null. Orders for a node that is out of touch are not queued: it is brought up to date
// when it returns.
inline pb::Order* OrderTo(const Config& config, const Nodes& nodes, Journal& journal, const std::string& node,
                          JobId job, std::uint32_t attempt) {
  const std::optional<NodeId> id = config.FindNode(node);
  return id && nodes[*id].connected ? &journal.AddOrder(node, job, attempt) : nullptr;
}

// For a Terminate.
inline std::string WhyStopped(const pb::Outcome& outcome) {
  if (outcome.state() == pb::REQUEUED) return "DUE TO JOB REQUEUE";
  if (outcome.state() == pb::PREEMPTED) return "DUE TO PREEMPTION";
  if (outcome.state() == pb::TIMEOUT) return "DUE TO TIME LIMIT";
  return outcome.state() == pb::NODE_FAIL ? "DUE TO NODE FAILURE (" + outcome.explanation() + ")" : "";
}

}  // namespace sluice
