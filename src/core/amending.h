// What each of scontrol's changes to nodes and partitions makes of the amendments.
#pragma once

#include "config/amendments.h"
#include "config/config.h"
#include "model/refusal.h"

#include <functional>

namespace sluice {

// In these, `config` is the one that the amendments give. After a refusal they are not to be used.

OrRefusal<> CreatePartitionIn(Amendments& amendments, const Config& config, const pb::Amendment& request);
// The keys "Nodes+" and "Nodes-" add to its nodes, and take from them.
OrRefusal<> UpdatePartitionIn(Amendments& amendments, const Config& config, const pb::Amendment& request);
OrRefusal<> DeletePartitionIn(Amendments& amendments, const Config& config, const std::string& name);

OrRefusal<> CreateNodesIn(Amendments& amendments, const Config& config, const pb::Amendment& request);
OrRefusal<> UpdateNodeIn(Amendments& amendments, const NodeConfig& node,
                         const google::protobuf::RepeatedPtrField<pb::Setting>& settings);

// Leaves what outlasts `scontrol reconfigure`: created nodes, partitions that are in use, and what ReconfigFlags keeps.
// Returns a line for each change that is undone.
std::vector<std::string> ForgetOnReconfigure(Amendments& amendments, const Config& from_files,
                                             const std::function<bool(const std::string&)>& is_in_use);

}  // namespace sluice
