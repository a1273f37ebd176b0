// The names of users and groups, kept for a minute. Asking the system costs more than all else about a submission, and
// may hang.
#pragma once

#include <chrono>
#include <mutex>
#include <unordered_map>

#include "os/users.h"

namespace sluice {

// Any thread may call it.
class NameCache {
 public:
  // These three may block. One who is not found is not remembered, so a new user need not wait.
  std::optional<SystemUser> User(uid_t uid) {
    return Recall(users_, uid, [&] { return FindUser(uid); });
  }
  std::string Group(gid_t gid) {
    return *Recall(groups_, gid, [&] { return std::optional(GroupName(gid)); });
  }
  std::vector<gid_t> GroupsOf(const SystemUser& user) {
    return *Recall(memberships_, user.uid, [&] { return std::optional(sluice::GroupsOf(user)); });
  }

  // What these three have found, the others give without blocking for a moment more.
  std::optional<SystemUser> UserIfKnown(uid_t uid) { return Known(users_, uid); }
  bool KnowsGroup(gid_t gid) { return Known(groups_, gid).has_value(); }
  std::optional<std::vector<gid_t>> GroupsIfKnown(uid_t uid) { return Known(memberships_, uid); }

 private:
  using Clock = std::chrono::steady_clock;
  template <class Value>
  struct Entry {
    Value value;
    Clock::time_point expires;
    Clock::time_point promised_until = {};
  };
  template <class Value>
  using Entries = std::unordered_map<std::uint32_t, Entry<Value>>;

  template <class Value>
  std::optional<Value> Known(Entries<Value>& entries, std::uint32_t id, bool keeps_promise = false) {
    constexpr std::chrono::milliseconds kMoment{100};
    const Clock::time_point now = Clock::now();
    const std::lock_guard lock(mutex_);
    const auto found = entries.find(id);
    if (found == entries.end()) return std::nullopt;
    Entry<Value>& entry = found->second;
    if (now < entry.expires) entry.promised_until = now + kMoment;
    return now < (keeps_promise ? entry.promised_until : entry.expires) ? std::optional(entry.value) : std::nullopt;
  }

  template <class Value, class LookUp>
  std::optional<Value> Recall(Entries<Value>& entries, std::uint32_t id, LookUp look_up) {
    constexpr std::chrono::seconds kLifetime{60};
    constexpr std::size_t kMostEntries = 100'000;
    if (std::optional<Value> known = Known(entries, id, true)) return known;
    std::optional<Value> found = look_up();
    const std::lock_guard lock(mutex_);
    if (entries.size() >= kMostEntries) entries.clear();
    if (found) entries.insert_or_assign(id, Entry<Value>{*found, Clock::now() + kLifetime});
    return found;
  }

  std::mutex mutex_;
  Entries<SystemUser> users_;
  Entries<std::string> groups_;
  Entries<std::vector<gid_t>> memberships_;
};

}  // namespace sluice
