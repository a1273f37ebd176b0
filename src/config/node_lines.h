// slurm.conf's NodeName and DownNodes lines.
#pragma once

#include <span>

#include "config/amendments.h"
#include "config/config.h"
#include "config/lines.h"

namespace sluice {

// Fills config.nodes. Their GRES are as declared; AttachDevices matches them to gres.conf.
Status ReadNodeLines(std::span<const ConfigLine* const> lines, const Amendments::ByName& amendments, Config& config);
Status ReadDownNodesLine(const ConfigLine& line, Config& config);

// The proper spelling of a key that scontrol may change on a node, or give to one that it creates.
std::optional<std::string_view> NodeKeyFor(pb::Amendment::Kind kind, std::string_view key);

// The nodes of a host list, all of which must exist.
Result<std::vector<NodeId>> FindNodes(const Config& config, std::string_view list);

}  // namespace sluice
