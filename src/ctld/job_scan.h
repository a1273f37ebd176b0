// Goes through the stored jobs that match a filter, a page at a time.
#pragma once

#include <unordered_set>

#include "config/config.h"
#include "core/jobs/filter.h"
#include "core/sight.h"
#include "ctld/window_search.h"
#include "store/reader.h"

namespace sluice {

// Jobs that ended before this are only in the history.
inline Time OldestInQueue(const Config& config, Time now) {
  return config.min_job_age > Seconds{0} ? now - config.min_job_age : Time{};
}

class JobScan {
 public:
  // `picks` stands for the filter's ids. Jobs that ended before `ended_since` are passed over.
  JobScan(const pb::JobFilter& filter, JobPicks picks, Time ended_since, Sight sight = {});
  // In the queue.
  void BeginAfter(JobId id) { after_id_ = id.value(); }
  // In place of the whole queue and history, it goes through what the window may hold: by id, each family together.
  void SearchUntil(const pb::JobFilter& filter, Time until);

  // Calls `visit` for the matches among the next jobs, until it returns false or enough have been looked at.
  void Continue(StoreReader& reader, const std::function<bool(pb::Job& job)>& visit);
  bool done() const { return stage_ == Stage::kDone; }
  // Whether any job of the filter's ids exists, match or not.
  bool found_an_id() const { return found_an_id_; }
  const JobPicks& picks() const { return picks_; }

 private:
  enum class Stage { kPicks, kIds, kQueue, kEnded, kSearch, kDone };

  void FindIds(StoreReader& reader, const std::map<JobId, JobPick>& picks);
  // It is of no use if it has gone from the store, or ended too early, or is private.
  bool IsCurrent(const pb::Job& job) const;
  // The next of `ids_`, or else of the search. Returns false at the end. One that has gone is left empty.
  bool TakeNext(StoreReader& reader, pb::Job& job);

  const JobMatcher matches_;
  const Sight sight_;
  const JobPicks picks_;
  const Time ended_since_;
  std::vector<JobId> ids_;  // Still to look up, last first.
  std::optional<std::uint32_t> only_uid_;
  bool wants_ended_;
  Stage stage_;
  bool found_an_id_ = false;
  std::int64_t after_id_ = 0;
  HistoryBookmark after_end_;
  std::optional<WindowSearch> search_;
  std::unordered_set<std::uint32_t> visited_;  // A job may end between one page and the next.
};

}  // namespace sluice
