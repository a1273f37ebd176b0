#pragma once

#include "config/config.h"

namespace sluice {

// What a node is told of the configuration.
pb::NodeSettings SettingsFor(const Config& config, NodeId id);

// The time over which nodes call, and ping. Handshakes that come faster than they are served time out and come again,
// and then none gets through.
std::chrono::milliseconds SpreadFor(const Config& config);

}  // namespace sluice
