// Which jobs each user has in the queue. As an index in the store, it would cost two of a job's writes to the disk.
#pragma once

#include <absl/container/btree_map.h>

#include <chrono>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <unordered_map>
#include <vector>

#include "store/sqlite.h"

namespace sluice {

// The writer keeps it, and any thread may ask it. It may name jobs that a reader will not find, but leaves none out: a
// job is entered before its commit, and stays for longer after its end than any reader's snapshot lasts.
class QueueOwners {
 public:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::seconds kLingering{60};

  void Enter(std::uint32_t uid, std::uint32_t id);
  // Once its end is committed. Entering it again takes that back.
  void Leave(std::uint32_t uid, std::uint32_t id, Clock::time_point now);
  void ForgetSome(Clock::time_point now);

  // The next few, in order. Nothing if so many are that user's that the whole queue may as well be read.
  std::optional<std::vector<std::uint32_t>> JobsAfter(std::uint32_t uid, std::int64_t id) const;

 private:
  struct Leaver {
    Clock::time_point time;
    std::uint32_t uid;
    std::uint32_t id;
  };
  struct Stay {
    std::uint16_t leavings = 0;  // Among `leavers_`.
    bool is_over = false;
  };

  mutable std::mutex mutex_;
  std::unordered_map<std::uint32_t, absl::btree_map<std::uint32_t, Stay>> by_user_;
  std::size_t size_ = 0;
  std::deque<Leaver> leavers_;
};

// Gives `visit` the id, family and job of each row, from a bookmark that it moves. It returns whether `visit` stopped
// it short of the end. Without `owners` it is only slower.
bool ScanQueueRows(Database& database, const QueueOwners* owners, std::optional<std::uint32_t> uid,
                   std::int64_t& after_id, const std::function<bool(const Rows& row)>& visit);

}  // namespace sluice
