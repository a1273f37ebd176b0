#include "ctld/rations.h"

#include <utility>

namespace sluice {

void Rations::Post(std::uint32_t uid, Task task) {
  constexpr std::size_t kMostLines = 100'000;
  std::unique_lock lock(mutex_);
  if (lines_.size() >= kMostLines) std::erase_if(lines_, [](const auto& entry) { return entry.second.servers == 0; });
  Line& line = lines_[uid];
  line.waiting.push_back(std::move(task));
  if (line.servers == terms_.threads) return;
  ++line.servers;
  const Clock::duration rest = RestOf(line, now_());
  lock.unlock();
  ServeAfter(rest, line);
}

Rations::Clock::duration Rations::RestOf(const Line& line, Clock::time_point now) const {
  constexpr std::chrono::milliseconds kBurst{100};
  return std::max(line.paid_until - now - terms_.parts * kBurst, Clock::duration::zero());
}

void Rations::ServeAfter(Clock::duration rest, Line& line) {
  if (rest == rest.zero()) return loop_.Post([this, &line] { Serve(line); });
  const auto timer = std::make_shared<Timer>(loop_);
  timer->After(rest, [this, &line, timer] { Serve(line); });
}

// Quick tasks go several to a turn, so that in the core they share a commit.
void Rations::Serve(Line& line) {
  constexpr std::chrono::microseconds kTurn{200};
  constexpr std::chrono::milliseconds kMostCharged{250};  // A longer task has most likely been waiting, not working.
  const Clock::time_point began = now_();
  Clock::time_point now = began;
  std::unique_lock lock(mutex_);
  while (!line.waiting.empty() && now - began < kTurn) {
    Task task = std::move(line.waiting.front());
    line.waiting.pop_front();
    lock.unlock();
    std::exchange(task, nullptr)();
    now = now_();
    lock.lock();
  }
  const Clock::duration charged = std::min<Clock::duration>(now - began, kMostCharged);
  line.paid_until = std::max(line.paid_until, now - charged) + terms_.parts * charged;
  if (line.waiting.empty()) return void(--line.servers);
  const Clock::duration rest = RestOf(line, now);
  lock.unlock();
  ServeAfter(rest, line);
}

}  // namespace sluice
