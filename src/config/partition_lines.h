// slurm.conf's PartitionName and NodeSet lines.
#pragma once

#include <span>

#include "config/config.h"
#include "config/lines.h"

namespace sluice {

// Fills config.partitions. The nodes must have been read.
Status ReadPartitionLines(std::span<const ConfigLine* const> node_sets, std::span<const ConfigLine* const> lines,
                          Config& config);

bool IsUpdatable(std::string_view key);
// As if the pair ended the partition's line. Returns the key's proper spelling.
Result<std::string_view> ChangePartition(Config& config, PartitionId id, const std::string& key,
                                         const std::string& value);

}  // namespace sluice
