// How long a node daemon waits before it calls the controller again.
#pragma once

#include <algorithm>
#include <chrono>
#include <random>

namespace sluice {

// At random, so that nodes which lost the controller together do not come back together.
inline std::chrono::milliseconds PauseBeforeReconnecting(int failures) {
  thread_local std::minstd_rand jitter{std::random_device()()};
  const int longest = 20 << std::min(failures, 6);
  return std::chrono::milliseconds{std::uniform_int_distribution(longest / 2, longest)(jitter)};
}

}  // namespace sluice
