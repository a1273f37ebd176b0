#include "core/scheduler/predictor.h"

#include <algorithm>
#include <array>

namespace sluice {

void Predictor::Learn(const std::string& user, TimeLimit limit, Seconds ran) {
  constexpr std::size_t kRemembered = 8;
  std::deque<Run>& runs = runs_[user];
  runs.push_front({limit, std::max(ran, Seconds{1})});
  if (runs.size() > kRemembered) runs.pop_back();
}

// The median of the last three. Jobs with the same limit are likely the same work, so those are taken if there are any.
Seconds Predictor::Guess(const std::string& user, TimeLimit limit) const {
  const auto found = runs_.find(user);
  if (found == runs_.end()) return limit.duration();
  const bool has_alike = std::ranges::count(found->second, limit, &Run::limit) > 0;
  std::array<Seconds, 3> lengths{Seconds::max(), Seconds::max(), Seconds::max()};
  std::size_t count = 0;
  for (const Run& run : found->second) {
    if (count < lengths.size() && (!has_alike || run.limit == limit)) lengths[count++] = run.length;
  }
  std::ranges::sort(lengths);
  return std::min(lengths[(count - 1) / 2], limit.duration());
}

}  // namespace sluice
