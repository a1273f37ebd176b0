// The names of users and groups, kept for a minute. Asking the system costs more than all else about a submission.
#pragma once

#include <chrono>
#include <mutex>
#include <unordered_map>

#include "os/users.h"

namespace sluice {

// Any thread may call it.
class NameCache {
 public:
  // One who is not found is not remembered, so a new user need not wait.
  std::optional<SystemUser> User(uid_t uid) {
    return Recall(users_, uid, [&] { return FindUser(uid); });
  }
  std::string Group(gid_t gid) {
    return *Recall(groups_, gid, [&] { return std::optional(GroupName(gid)); });
  }

 private:
  using Clock = std::chrono::steady_clock;
  template <class Value>
  using Entries = std::unordered_map<std::uint32_t, std::pair<Value, Clock::time_point>>;

  template <class Value, class LookUp>
  std::optional<Value> Recall(Entries<Value>& entries, std::uint32_t id, LookUp look_up) {
    constexpr std::chrono::seconds kLifetime{60};
    constexpr std::size_t kMostEntries = 100'000;
    std::unique_lock lock(mutex_);
    if (const auto known = entries.find(id); known != entries.end() && Clock::now() < known->second.second)
      return known->second.first;
    lock.unlock();
    std::optional<Value> found = look_up();
    lock.lock();
    if (entries.size() >= kMostEntries) entries.clear();
    if (found) entries.insert_or_assign(id, std::pair(*found, Clock::now() + kLifetime));
    return found;
  }

  std::mutex mutex_;
  Entries<SystemUser> users_;
  Entries<std::string> groups_;
};

}  // namespace sluice
