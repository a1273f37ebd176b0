// Lets only a few of each user's requests into the controller at a time, so that a flood waits behind itself.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <mutex>
#include <unordered_map>

namespace sluice {

// Any thread may call it.
class Turnstile {
 public:
  using Admit = std::function<void(bool has_waited)>;

  // Calls `admit`, now or within a later Leave. Each call of that must be followed by one of Leave.
  void Enter(std::uint32_t uid, Admit admit) {
    std::unique_lock lock(mutex_);
    Line& line = lines_[uid];
    if (line.inside == kMostInside) return line.waiting.push_back(std::move(admit));
    ++line.inside;
    lock.unlock();
    admit(false);
  }

  void Leave(std::uint32_t uid) {
    std::unique_lock lock(mutex_);
    Line& line = lines_.at(uid);
    if (line.waiting.empty()) {
      if (--line.inside == 0) lines_.erase(uid);
      return;
    }
    const Admit admit = std::move(line.waiting.front());
    line.waiting.pop_front();
    lock.unlock();
    admit(true);
  }

 private:
  static constexpr int kMostInside = 8;
  struct Line {
    int inside = 0;
    std::list<Admit> waiting;
  };

  std::mutex mutex_;
  std::unordered_map<std::uint32_t, Line> lines_;
};

}  // namespace sluice
