// Lets only a few of each user's requests into the controller at a time, so that a flood waits behind itself.
#pragma once

#include <list>
#include <mutex>
#include <unordered_map>

#include "net/loop.h"

namespace sluice {

// Any thread may call it.
class Turnstile {
 public:
  // Calls `admit`, now or within a later Leave. Each call of that must be followed by one of Leave.
  void Enter(std::uint32_t uid, Task admit) {
    std::unique_lock lock(mutex_);
    Line& line = lines_[uid];
    if (line.inside == kMostInside) return line.waiting.push_back(std::move(admit));
    ++line.inside;
    lock.unlock();
    admit();
  }

  void Leave(std::uint32_t uid) {
    std::unique_lock lock(mutex_);
    Line& line = lines_.at(uid);
    if (line.waiting.empty()) {
      if (--line.inside == 0) lines_.erase(uid);
      return;
    }
    const Task admit = std::move(line.waiting.front());
    line.waiting.pop_front();
    lock.unlock();
    admit();
  }

 private:
  static constexpr int kMostInside = 8;
  struct Line {
    int inside = 0;
    std::list<Task> waiting;
  };

  std::mutex mutex_;
  std::unordered_map<std::uint32_t, Line> lines_;
};

}  // namespace sluice
