#include "config/config.h"

#include <algorithm>

#include "model/hostlist.h"

namespace sluice {

std::optional<NodeId> Config::FindNode(std::string_view name) const {
  const auto found = node_index->find(name);
  return found == node_index->end() ? std::nullopt : std::optional(found->second);
}

std::optional<PartitionId> Config::FindPartition(std::string_view name) const {
  const auto found = std::ranges::find(partitions, name, &PartitionConfig::name);
  if (found == partitions.end()) return std::nullopt;
  return PartitionId{static_cast<std::uint32_t>(found - partitions.begin())};
}

}  // namespace sluice
