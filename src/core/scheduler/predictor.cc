#include "core/scheduler/predictor.h"

#include <algorithm>
#include <cmath>

namespace sluice {

void Predictor::Learn(const std::string& user, TimeLimit limit, Seconds ran) {
  constexpr std::size_t kRemembered = 8;
  std::deque<Run>& runs = runs_[user];
  runs.push_front({limit, std::max(ran, Seconds{1})});
  if (runs.size() > kRemembered) runs.pop_back();
}

// The mean of the last two, and a geometric one, since run times differ by orders of magnitude. Jobs with the same
// limit are likely the same work, so those are taken if there are any.
Seconds Predictor::Guess(const std::string& user, TimeLimit limit) const {
  const auto found = runs_.find(user);
  if (found == runs_.end()) return limit.duration();
  const bool has_alike = std::ranges::count(found->second, limit, &Run::limit) > 0;
  double product = 1;
  int count = 0;
  for (const Run& run : found->second) {
    if (has_alike && run.limit != limit) continue;
    product *= static_cast<double>(run.length.count());
    if (++count == 2) break;
  }
  return std::min(Seconds{std::llround(count == 2 ? std::sqrt(product) : product)}, limit.duration());
}

}  // namespace sluice
