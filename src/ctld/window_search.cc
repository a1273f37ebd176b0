#include "ctld/window_search.h"

namespace sluice {

WindowSearch::WindowSearch(const std::set<std::uint32_t>& uids, Time since, Time until)
    : uids_(uids.begin(), uids.end()), since_(since), until_(until) {
  if (uids_.empty()) uids_.emplace_back();
}

// The queue goes first, so that a job which ends meanwhile is found in one or the other.
bool WindowSearch::Continue(HistoryReader history) {
  constexpr int kUsersAtATime = 16;
  const HistoryReader::Found found = [&](JobId id) { found_[id.value() / kBlock].set(id.value() % kBlock); };
  for (int users = 0; !uids_.empty() && users < kUsersAtATime; ++users) {
    if (!after_ended_ && history.FindQueued(uids_.back(), after_queued_, found)) return false;
    if (!after_ended_) after_ended_.emplace();
    if (history.FindEnded(uids_.back(), since_, until_, *after_ended_, found)) return false;
    uids_.pop_back();
    after_queued_ = 0;
    after_ended_.reset();
  }
  return uids_.empty();
}

std::optional<JobId> WindowSearch::TakeNext() {
  for (; !found_.empty(); found_.erase(found_.begin()), next_bit_ = 0) {
    const auto& [block, bits] = *found_.begin();
    while (next_bit_ < kBlock) {
      if (const std::uint32_t bit = next_bit_++; bits[bit]) return JobId{block * kBlock + bit};
    }
  }
  return std::nullopt;
}

}  // namespace sluice
