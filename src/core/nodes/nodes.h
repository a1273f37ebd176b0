// Every node's health and tenants.
#pragma once

#include <set>
#include <vector>

#include "core/caller.h"
#include "core/journal.h"
#include "core/nodes/node_use.h"
#include "core/nodes/service_log.h"

namespace sluice {

struct Node {
  // A node that is merely out of touch may still be planned on, until its silence marks it down.
  bool in_service() const { return !record.down() && !record.drain(); }
  bool responds() const { return connected && !checking_itself; }
  bool takes_jobs() const { return responds() && in_service(); }

  pb::NodeRecord record;
  bool connected = false;
  bool checking_itself = false;  // It may yet find that it lacks something.
  Time silent_since;
  Time last_busy;
  pb::Machine machine;
  pb::Load load;
  NodeUse use;
  std::vector<Tenant> tenants;
  bool has_private_tenant = false;
  std::uint64_t tenancies = 0;  // It changes whenever they do.
};

class Nodes {
 public:
  Nodes(const Config& config, const pb::StoredState& stored, Journal& journal, Time now);

  const Node& operator[](NodeId id) const { return id == kLicenceDesk ? licence_desk_ : nodes_[id.value()]; }
  const std::vector<Node>& all() const { return nodes_; }

  // After a change to the configuration.
  void Follow(const Config& before, Time now);

  void Occupy(NodeId id, Tenant tenant);
  void Vacate(NodeId id, JobId job, Time now);

  // Applies ReturnToService.
  void Connect(NodeId id, const pb::Hello& hello, Time now);
  void Disconnect(NodeId id, Time now);
  void SetLoad(NodeId id, const pb::Load& load) { nodes_[id.value()].load = load; }
  void SetChecked(NodeId id) { nodes_[id.value()].checking_itself = false; }
  // Its drain is to end with its fault, unless it is drained anew, or given another reason, first.
  void LetDrainPass(NodeId id, Time now);

  // `by` is null when Sluice itself decides.
  void Update(NodeId id, pb::UpdateNodes::State state, const std::string& reason, const Caller* by, Time now);

  // Takes its Comment, Extra and ResumeAfter.
  void Annotate(NodeId id, const pb::UpdateNodes& update, Time now);

  Time NextAlarm() const;
  std::optional<NodeId> TakeDueToResume(Time now);
  // Marks down, and returns, a node that has been out of touch for SlurmdTimeout.
  std::optional<NodeId> TakeTimedOut(Time now);

 private:
  Node& Edit(NodeId id) { return id == kLicenceDesk ? licence_desk_ : nodes_[id.value()]; }
  void Save(NodeId id, Time now);
  Time NextTimeout() const;
  // For one that is new to the configuration.
  void Welcome(NodeId id, Time now);
  void ApplyDeclaredState(NodeId id, Time now);
  void Recount(NodeId id);

  const Config& config_;
  Journal& journal_;
  ServiceLog log_;
  std::vector<Node> nodes_;
  Node licence_desk_;
  std::set<std::pair<Time, NodeId>> silent_;
  std::set<std::pair<Time, NodeId>> resuming_;    // Some may have been taken back since.
  std::map<std::string, pb::NodeRecord> absent_;  // Not in the configuration. One that returns is still drained.
};

}  // namespace sluice
