// The jobs of a window of time are those that were submitted before it closed and ended after it opened. An index has
// only one order, so the history is graded by how far each job reaches back from its end. Within a grade, that
// bounds the end from both sides.
#pragma once

#include <cstdint>
#include <limits>

namespace sluice {

inline constexpr std::int64_t kEndOfTime = std::numeric_limits<std::int64_t>::max();
inline constexpr int kUnboundedReach = 11;

constexpr std::int64_t SecondsOfReach(int reach) { return std::int64_t{256} << (2 * reach); }

constexpr int ReachOf(std::int64_t seconds) {
  int reach = 0;
  while (reach < kUnboundedReach && SecondsOfReach(reach) < seconds) ++reach;
  return reach;
}

// Of a job of that grade that was submitted by `time`.
constexpr std::int64_t LatestEnd(int reach, std::int64_t time) {
  return reach == kUnboundedReach || time > kEndOfTime - SecondsOfReach(reach) ? kEndOfTime
                                                                               : time + SecondsOfReach(reach);
}

}  // namespace sluice
