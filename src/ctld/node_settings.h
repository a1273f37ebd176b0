#pragma once

#include "config/config.h"

namespace sluice {

// What a node is told of the configuration.
pb::NodeSettings SettingsFor(const Config& config, NodeId id);

}  // namespace sluice
