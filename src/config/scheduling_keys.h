// The keys of slurm.conf that steer the scheduler.
#pragma once

#include "config/keys.h"

namespace sluice {

std::span<const Key<SchedulingPolicy>> SchedulingKeys();

// "default", "easy" or "predict".
Result<SchedulingPolicy::Backfill> ParseBackfill(std::string_view text);
// One word of SchedulerParameters. Returns whether it is one that has an effect.
Result<bool> ReadSchedulerParameter(SchedulingPolicy& policy, std::string_view name, std::string_view value);

// Unset if the comma list names no mode.
std::optional<PreemptMode> PreemptModeIn(std::string_view list);
Result<PreemptMode> ReadPreemptMode(const Reading& reading);
std::string_view NameOf(PreemptMode mode);

}  // namespace sluice
