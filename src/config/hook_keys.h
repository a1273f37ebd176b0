// The keys of slurm.conf that name programs to run on nodes and around steps.
#pragma once

#include "config/keys.h"

namespace sluice {

std::span<const Key<HookPolicy>> HookKeys();
// For what depends on several keys, once they have all been read.
void SettleHooks(Config& config);

}  // namespace sluice
