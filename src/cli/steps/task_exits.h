// How a step's tasks ended: what is said of them, and the one status that stands for them all.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "proto/link.pb.h"

namespace sluice {

// 128 and the signal, for a process that was killed.
int ShellStatus(int wait_status);

class TaskExits {
 public:
  void Add(const std::string& node, const pb::TaskExit& exit);
  // Tasks that fail from here on were ended on purpose, and `status` is the cause.
  void Settle(int status);

  std::uint32_t count() const { return count_; }
  // As from wait.
  int status() const { return settled_.value_or(worst_); }
  bool has_news() const { return !news_.empty(); }
  // "cpu01: tasks 0-3: Killed", for the failures that have not been told yet.
  std::vector<std::string> TakeNews();

 private:
  std::uint32_t count_ = 0;
  int worst_ = 0;
  std::optional<int> settled_;
  std::map<std::pair<std::string, std::string>, std::vector<std::uint32_t>> news_;  // Ranks, by node and cause.
};

}  // namespace sluice
