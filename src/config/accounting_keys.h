// slurm.conf's keys for priority, and for how long the history is kept.
#pragma once

#include "config/keys.h"

namespace sluice {

std::span<const Key<PriorityPolicy>> PriorityKeys();
std::span<const Key<Retention>> RetentionKeys();

// "CPU=1.0,Mem=0.25G,GRES/gpu=8", by lower-case name. A weight with a unit is turned into that of a megabyte.
Result<std::map<std::string, double>> ParseTresWeights(std::string_view text);

}  // namespace sluice
