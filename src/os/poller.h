// One turn of a single-threaded loop, for the programs that are too short-lived to pay for Asio.
//
// Each part of the program says what it waits for, and Wait calls those that are ready. Nothing that a callback refers
// to may be destroyed before Wait returns.
#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <vector>

namespace sluice {

using Clock = std::chrono::steady_clock;

class Poller {
 public:
  void Watch(int fd, short events, std::function<void()> on_ready) {
    watched_.push_back({.fd = fd, .events = events, .revents = 0});
    callbacks_.push_back(std::move(on_ready));
  }

  void WakeAt(Clock::time_point time) { wake_at_ = std::min(wake_at_, time); }

  void Wait() {
    const auto left = std::max(wake_at_, Clock::now()) - Clock::now();
    const auto milliseconds =
        std::chrono::ceil<std::chrono::milliseconds>(std::min<Clock::duration>(left, std::chrono::hours{1}));
    if (poll(watched_.data(), watched_.size(), static_cast<int>(std::max<long>(milliseconds.count(), 0))) <= 0) return;
    for (std::size_t index = 0; index < watched_.size(); ++index) {
      if (watched_[index].revents != 0) callbacks_[index]();
    }
  }

 private:
  std::vector<pollfd> watched_;
  std::vector<std::function<void()>> callbacks_;
  Clock::time_point wake_at_ = Clock::time_point::max();
};

}  // namespace sluice
