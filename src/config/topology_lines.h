// topology.conf: the tree of switches above the nodes.
#pragma once

#include "config/config.h"
#include "config/lines.h"

namespace sluice {

Status ReadTopologyLines(const ConfigLines& lines, Config& config);

}  // namespace sluice
