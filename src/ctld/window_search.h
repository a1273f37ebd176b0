// Finds the jobs and families that a window of time may hold, and gives them out in order of id. It keeps one bit for
// each, so that ten million take little over a megabyte.
#pragma once

#include <bitset>
#include <map>
#include <set>
#include <vector>

#include "store/history_reader.h"

namespace sluice {

class WindowSearch {
 public:
  // With no uids, everyone's.
  WindowSearch(const std::set<std::uint32_t>& uids, Time since, Time until);

  // Searches for a bounded while. Returns whether all have been found.
  bool Continue(HistoryReader history);
  std::optional<JobId> TakeNext();

 private:
  static constexpr std::uint32_t kBlock = 1024;

  std::vector<std::optional<std::uint32_t>> uids_;  // Still to search for.
  const Time since_;
  const Time until_;
  std::int64_t after_queued_ = 0;
  std::optional<HistoryBookmark> after_ended_;
  std::map<std::uint32_t, std::bitset<kBlock>> found_;
  std::uint32_t next_bit_ = 0;
};

}  // namespace sluice
