// What an event needs to know of jobs that have ended. It is looked up outside the core, and comes with the event.
#pragma once

#include <deque>
#include <map>

#include "model/family.h"

namespace sluice {

struct History {
  std::uint64_t as_of = 0;  // The store had at least this batch.
  // For each id that was looked up: how its job or family ended, if it has.
  std::map<JobId, std::optional<Standing>> standings;
  std::multimap<JobId, pb::Job> to_requeue;  // By the id that named them. Their ids and families are in `standings`.
};

// The latest ends, by which a look-up that has been overtaken is known.
class RecentEnds {
 public:
  explicit RecentEnds(std::uint64_t last_batch) : forgotten_through_(last_batch) {}

  void Note(std::uint64_t batch, JobId id) {
    ends_.emplace_back(batch, id);
    if (ends_.size() <= kKept) return;
    forgotten_through_ = ends_.front().first;
    ends_.pop_front();
  }

  bool HasOvertaken(const History& history) const {
    if (history.standings.empty()) return false;
    for (auto end = ends_.rbegin(); end != ends_.rend() && end->first > history.as_of; ++end) {
      if (history.standings.contains(end->second)) return true;
    }
    return history.as_of < forgotten_through_;
  }

 private:
  static constexpr std::size_t kKept = 16'384;

  std::deque<std::pair<std::uint64_t, JobId>> ends_;
  std::uint64_t forgotten_through_;
};

}  // namespace sluice
