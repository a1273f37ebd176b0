// A node's state, in each of the ways in which Slurm's commands word it.
#pragma once

#include <functional>
#include <string>

#include "model/result.h"
#include "proto/cluster.pb.h"

namespace sluice {

inline const std::string& ActiveFeaturesOf(const pb::NodeInfo& node) {
  return node.has_active_features() ? node.active_features() : node.features();
}

struct NodeState {
  enum class Base { kDown, kIdle, kAllocated, kMixed };

  explicit NodeState(const pb::NodeInfo& node);

  bool busy() const { return base == Base::kAllocated || base == Base::kMixed; }
  bool usable() const { return base != Base::kDown && !drain; }
  int Rank() const;
  std::string Compact() const;   // "drng"
  std::string Long() const;      // "draining"
  std::string Complete() const;  // "mixed+drain"
  std::string Flags() const;     // "MIXED,DRAIN"

  Base base;
  bool drain;
  bool completing;
  bool silent;
  bool reserved;
  bool maintenance;
};

using NodeStateTest = std::function<bool(const NodeState& state)>;

// "idle,mix" passes either; "idle&drain" needs both; "~drain" passes the others.
Result<NodeStateTest> ParseNodeStates(std::string_view text);

}  // namespace sluice
