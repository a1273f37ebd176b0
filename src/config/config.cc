#include "config/config.h"

#include <algorithm>

#include "model/hostlist.h"

namespace sluice {

std::optional<NodeId> Config::FindNode(std::string_view name) const {
  const auto found = std::ranges::lower_bound(nodes, name, HostLess, &NodeConfig::name);
  if (found == nodes.end() || found->name != name) return std::nullopt;
  return NodeId{static_cast<std::uint32_t>(found - nodes.begin())};
}

std::optional<PartitionId> Config::FindPartition(std::string_view name) const {
  const auto found = std::ranges::find(partitions, name, &PartitionConfig::name);
  if (found == partitions.end()) return std::nullopt;
  return PartitionId{static_cast<std::uint32_t>(found - partitions.begin())};
}

}  // namespace sluice
