// slurm.conf's PartitionName and NodeSet lines.
#pragma once

#include <span>

#include "config/amendments.h"
#include "config/config.h"
#include "config/lines.h"

namespace sluice {

// Fills config.partitions. The nodes must have been read.
Status ReadPartitionLines(std::span<const ConfigLine* const> node_sets, std::span<const ConfigLine* const> lines,
                          const Amendments::ByName& amendments, Config& config);

// The proper spelling of a key that scontrol may set.
std::optional<std::string_view> PartitionKeyFor(std::string_view key);
// As if the setting ended the partition's line. Its nodes are not looked up.
Status ChangePartition(PartitionConfig& partition, const pb::Setting& setting);

// Of a host list whose items may also be ALL or a NodeSet's name.
Result<std::vector<NodeId>> ResolveNodes(std::string_view list, const Config& config);

}  // namespace sluice
