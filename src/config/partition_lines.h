// slurm.conf's PartitionName and NodeSet lines.
#pragma once

#include <span>

#include "config/config.h"
#include "config/lines.h"

namespace sluice {

// Fills config.partitions. The nodes must have been read.
Status ReadPartitionLines(std::span<const ConfigLine* const> node_sets, std::span<const ConfigLine* const> lines,
                          Config& config);

}  // namespace sluice
