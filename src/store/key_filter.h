// Tells of nearly every new submission's key that the store does not have it, since keys begin with the time.
#pragma once

#include <absl/container/btree_set.h>

#include <mutex>
#include <string>

#include "store/sqlite.h"

namespace sluice {

// It knows all the stored keys that bear a time near its last renewal. Any thread may ask it.
class KeyFilter {
 public:
  // These two are for the writer. The first is for before a commit's keys are entered, and does nothing unless it is
  // due.
  void Renew(Database& database, std::int64_t now);
  void Enter(const std::string& key);

  bool MayHave(const std::string& key) const;

 private:
  bool Covers(const std::string& key) const { return key >= first_ && key < end_; }

  mutable std::mutex mutex_;
  std::int64_t renewed_ = 0;
  std::string first_;
  std::string end_;
  absl::btree_set<std::uint32_t> hashes_;
};

}  // namespace sluice
