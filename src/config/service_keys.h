// The keys that say where the controllers are, how they agree, and whom they tell what.
#pragma once

#include "config/keys.h"

namespace sluice {

std::span<const Key<Config>> ServiceKeys();
// Once all have been read.
Status CheckServices(Config& config);

// HOST:PORT, at which nodes and the other controllers reach it.
std::string AddressOf(const ControllerHost& host, const Config& config);

}  // namespace sluice
