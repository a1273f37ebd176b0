// Questions about a stretch of the past. Each costs as much as that stretch holds, however long the history is.
#pragma once

#include <functional>
#include <optional>

#include "model/ids.h"
#include "model/times.h"
#include "proto/history.pb.h"
#include "store/queue_owners.h"

namespace sluice {

// A place in the history, in the order of its index.
struct HistoryBookmark {
  int reach = 0;
  std::int64_t end = 0;
  std::uint32_t id = 0;
};

class HistoryReader {
 public:
  // Takes a job's id, or that of its family if it has one. It may be given the same one again.
  using Found = std::function<void(JobId id)>;

  HistoryReader(Database& database, const QueueOwners* owners) : database_(database), owners_(owners) {}

  // These go on from a bookmark for a bounded while, and return whether there is more.

  bool FindQueued(std::optional<std::uint32_t> uid, std::int64_t& after_id, const Found& found);
  // All that were in the queue at some time in the window, and a few that came a little later.
  bool FindEnded(std::optional<std::uint32_t> uid, Time since, Time until, HistoryBookmark& after, const Found& found);
  bool ReadTransactions(Time since, Time until, std::int64_t& after_serial, pb::LogPage& page);
  bool ReadEvents(Time since, Time until, std::int64_t& after_serial, pb::LogPage& page);
  bool RollUpNext(pb::Upkeep& upkeep);

  // Some of the jobs that ended before `before`, and that are rolled up or that `upkeep` rolls up.
  void FindExpired(Time before, HistoryBookmark& after, pb::Upkeep& upkeep);
  // Whether the upkeep's times leave any event, transaction or roll-up to purge.
  bool HasExpiredLogs(const pb::Upkeep& upkeep);

  // From the start of the hour of `since` to that of `until`. It must all be read at one moment.
  pb::UsageReport ReportUsage(Time since, Time until, Time now);
  // Likewise, with a row for each day.
  pb::UsageReport ReportDays(std::uint32_t days, Time now);

 private:
  Database& database_;
  const QueueOwners* owners_;
};

}  // namespace sluice
