// How long a node daemon waits before it calls the controller again.
#pragma once

#include <algorithm>
#include <chrono>
#include <random>

namespace sluice {

// At random, so that nodes which lost the controller together do not come back together.
inline std::chrono::milliseconds RandomPause(std::chrono::milliseconds least, std::chrono::milliseconds most) {
  thread_local std::minstd_rand jitter{std::random_device()()};
  return std::chrono::milliseconds{std::uniform_int_distribution(least.count(), most.count())(jitter)};
}

inline std::chrono::milliseconds PauseBeforeReconnecting(int failures) {
  const std::chrono::milliseconds longest{20 << std::min(failures, 6)};
  return RandomPause(longest / 2, longest);
}

}  // namespace sluice
