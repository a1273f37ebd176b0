// Counts of how long things take.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>

#include "proto/statistics.pb.h"

namespace sluice {

// In seconds. They serve for commits as for waits in the queue.
inline constexpr std::array kDurationBounds = {0.001, 0.0025, 0.01,  0.025,  0.1,     0.25,   1.0,
                                               10.0,  60.0,   600.0, 3600.0, 21600.0, 86400.0};

inline void AddDuration(pb::Durations& durations, std::chrono::microseconds length) {
  const auto took = static_cast<std::uint64_t>(length.count());
  durations.set_count(durations.count() + 1);
  durations.set_total_microseconds(durations.total_microseconds() + took);
  durations.set_longest_microseconds(std::max(durations.longest_microseconds(), took));
  durations.set_last_microseconds(took);
  const auto* bound = std::ranges::lower_bound(kDurationBounds, std::chrono::duration<double>(length).count());
  durations.mutable_buckets()->Resize(kDurationBounds.size() + 1, 0);
  ++durations.mutable_buckets()->at(static_cast<int>(bound - kDurationBounds.begin()));
}

}  // namespace sluice
