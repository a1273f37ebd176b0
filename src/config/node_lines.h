// slurm.conf's NodeName and DownNodes lines.
#pragma once

#include <span>

#include "config/config.h"
#include "config/lines.h"

namespace sluice {

// Fills config.nodes. Their GRES are as declared; AttachDevices matches them to gres.conf.
Status ReadNodeLines(std::span<const ConfigLine* const> lines, Config& config);
Status ReadDownNodesLine(const ConfigLine& line, Config& config);

// The nodes of a host list, all of which must exist.
Result<std::vector<NodeId>> FindNodes(const Config& config, std::string_view list);

}  // namespace sluice
