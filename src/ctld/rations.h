// Shares a loop's time among users, so that one whose requests are many or costly waits behind them alone.
#pragma once

#include <cstdint>
#include <list>
#include <mutex>
#include <unordered_map>

#include "net/loop.h"

namespace sluice {

// Any thread may call it.
class Rations {
 public:
  using Clock = std::chrono::steady_clock;
  struct Terms {
    int threads;  // That one user may occupy at once. With one, a user's tasks run in order.
    int parts;    // After a burst, a user has one part in so many of a thread's time.
  };

  Rations(Loop& loop, Terms terms, std::function<Clock::time_point()> now = Clock::now)
      : loop_(loop), terms_(terms), now_(std::move(now)) {}

  void Post(std::uint32_t uid, Task task);

 private:
  struct Line {
    std::list<Task> waiting;
    int servers = 0;  // Calls of Serve, in progress or to come.
    Clock::time_point paid_until;
  };

  Clock::duration RestOf(const Line& line, Clock::time_point now) const;
  void ServeAfter(Clock::duration rest, Line& line);
  void Serve(Line& line);

  Loop& loop_;
  const Terms terms_;
  const std::function<Clock::time_point()> now_;
  std::mutex mutex_;
  std::unordered_map<std::uint32_t, Line> lines_;
};

}  // namespace sluice
