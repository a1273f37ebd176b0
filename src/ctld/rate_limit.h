// Bounds how many requests each user makes in a second.
#pragma once

#include <chrono>
#include <cstdint>
#include <mutex>
#include <unordered_map>

namespace sluice {

// Any thread may call it.
class RateLimit {
 public:
  using Clock = std::chrono::steady_clock;

  // A second's worth may come at once.
  bool Admits(std::uint32_t uid, std::uint32_t rate, Clock::time_point now) {
    constexpr std::chrono::seconds kBurst{1};
    constexpr std::size_t kMostUsers = 100'000;
    const std::lock_guard lock(mutex_);
    if (paid_until_.size() >= kMostUsers) paid_until_.clear();
    Clock::time_point& paid = paid_until_[uid];
    if (paid >= now + kBurst) return false;
    paid = std::max(paid, now) + Clock::duration(kBurst) / rate;
    return true;
  }

 private:
  std::mutex mutex_;
  std::unordered_map<std::uint32_t, Clock::time_point> paid_until_;
};

}  // namespace sluice
