// Nodes that find fault with themselves.
#include "core/cluster.h"
#include "model/text.h"

namespace sluice {

// The first reason stands, since it may be an admin's. But a fault that will pass gives way to any other.
void Cluster::DrainForFault(NodeId node, const std::string& fault, bool passes, Time now) {
  const pb::NodeRecord& record = nodes_[node].record;
  if (fault.empty() || (record.drain() && !record.drain_passes())) return;
  const bool was_set_down = record.down() && !record.down_for_silence();
  const bool has_reason = was_set_down || record.reason() == Printable(fault.substr(0, kMaxNameBytes));
  if (record.drain() && passes && has_reason) return;
  SetNodeState(node, pb::UpdateNodes::DRAIN, was_set_down ? "" : fault, nullptr, now);
  if (passes) nodes_.LetDrainPass(node, now);
}

void Cluster::HearOfFaults(NodeId node, const pb::NodeMessage& message, Time now) {
  DrainForFault(node, message.fault(), false, now);
  DrainForFault(node, message.passing_fault(), true, now);
  if (message.has_passing_fault() && message.passing_fault().empty() && nodes_[node].record.drain_passes())
    SetNodeState(node, pb::UpdateNodes::UNDRAIN, "", nullptr, now);
  if (!message.checked() || !nodes_[node].checking_itself) return;
  nodes_.SetChecked(node);
  scheduler_.Reconsider();
}

}  // namespace sluice
