#include "store/history_reader.h"

#include "model/limits.h"
#include "model/tres_list.h"
#include "store/reach.h"
#include "store/roll_ups.h"

namespace sluice {
namespace {

constexpr int kIdsInAPage = 100'000;

JobId FamilyOrOwn(const Rows& rows, int id, int family) { return JobId{rows.Id(rows.Id(family) != 0 ? family : id)}; }

// In the longest spans that fit, and what is left at each end in shorter ones.
void SumRollUps(Database& database, std::size_t level, std::int64_t since, std::int64_t until, RollUps& sums) {
  if (since >= until || level == kRollUpSpans.size()) return;
  const std::int64_t span = kRollUpSpans[level];
  const std::int64_t first = std::min((since + span - 1) / span * span, until);
  const std::int64_t last = std::max(until / span * span, first);
  for (Rows rows = database.Query(
           "SELECT account, user, tres, seconds FROM roll_ups WHERE span = ? AND start_time >= ? AND start_time < ?",
           span, first, last);
       rows.Next();)
    sums.Add(rows.Bytes(0), rows.Bytes(1), rows.Bytes(2), rows.Integer(3));
  SumRollUps(database, level + 1, since, first, sums);
  SumRollUps(database, level + 1, last, until, sums);
}

}  // namespace

bool HistoryReader::FindQueued(std::optional<std::uint32_t> uid, std::int64_t& after_id, const Found& found) {
  int count = 0;
  return ScanQueueRows(database_, owners_, uid, after_id, [&](const Rows& row) {
    found(FamilyOrOwn(row, 0, 1));
    return ++count < kIdsInAPage;
  });
}

bool HistoryReader::FindEnded(std::optional<std::uint32_t> uid, Time since, Time until, HistoryBookmark& after,
                              const Found& found) {
  for (int count = 0; after.reach <= kUnboundedReach; after = {after.reach + 1}) {
    const std::int64_t first = std::max(after.end, ToUnix(since));
    const std::int64_t last = LatestEnd(after.reach, ToUnix(until));
    Rows rows = uid ? database_.Query(
                          "SELECT end_time, id, family FROM history WHERE uid = ? AND reach = ? "
                          "AND (end_time, id) > (?, ?) AND end_time <= ? ORDER BY end_time, id",
                          *uid, after.reach, first, after.id, last)
                    : database_.Query(
                          "SELECT end_time, id, family FROM history WHERE reach = ? "
                          "AND (end_time, id) > (?, ?) AND end_time <= ? ORDER BY end_time, id",
                          after.reach, first, after.id, last);
    while (rows.Next()) {
      after = {after.reach, rows.Integer(0), rows.Id(1)};
      found(FamilyOrOwn(rows, 1, 2));
      if (++count == kIdsInAPage) return true;
    }
  }
  return false;
}

bool HistoryReader::ReadTransactions(Time since, Time until, std::int64_t& after_serial, pb::LogPage& page) {
  Rows rows = database_.Query(
      "SELECT serial, entry FROM transactions NOT INDEXED WHERE serial > ? AND time BETWEEN ? AND ? ORDER BY serial",
      after_serial, ToUnix(since), ToUnix(until));
  for (std::size_t bytes = 0; bytes < kMiB; bytes += rows.Bytes(1).size()) {
    if (!rows.Next()) return false;
    after_serial = rows.Integer(0);
    *page.add_transactions() = rows.Parse<pb::Transaction>(1);
  }
  return true;
}

bool HistoryReader::ReadEvents(Time since, Time until, std::int64_t& after_serial, pb::LogPage& page) {
  Rows rows =
      database_.Query("SELECT serial, event FROM events NOT INDEXED WHERE serial > ? AND end_time >= ? ORDER BY serial",
                      after_serial, ToUnix(since));
  for (std::size_t bytes = 0; bytes < kMiB; bytes += rows.Bytes(1).size()) {
    if (!rows.Next()) return false;
    after_serial = rows.Integer(0);
    if (auto event = rows.Parse<pb::NodeEvent>(1); event.start_time() <= ToUnix(until))
      *page.add_events() = std::move(event);
  }
  return true;
}

bool HistoryReader::RollUpNext(pb::Upkeep& upkeep) {
  // Jobs share rows only within one piece, so it has room for those of some thousands of users.
  constexpr int kMostJobs = 100'000;
  constexpr std::size_t kMostRows = 50'000;
  RollUps sums;
  bool more = true;
  Rows rows = database_.Query(
      "SELECT serial, job FROM history WHERE serial > (SELECT rolled_through FROM upkeep) ORDER BY serial");
  for (int jobs = 0; jobs < kMostJobs && sums.size() < kMostRows; ++jobs) {
    more = rows.Next();
    if (!more) break;
    upkeep.set_rolled_through(rows.Integer(0));
    sums.AddSpans(rows.Parse<pb::Job>(1));
  }
  sums.CopyTo(*upkeep.mutable_additions());
  return more;
}

void HistoryReader::FindExpired(Time before, HistoryBookmark& after, pb::Upkeep& upkeep) {
  constexpr int kMostJobs = 200;
  for (; after.reach <= kUnboundedReach; after = {after.reach + 1}) {
    Rows rows = database_.Query(
        "SELECT end_time, id, attempt, family FROM history INDEXED BY history_by_time WHERE reach = ? AND (end_time, "
        "id) > (?, ?) AND end_time < ? "
        "AND serial <= (SELECT max(rolled_through, ?) FROM upkeep) ORDER BY end_time, id",
        after.reach, after.end, after.id, ToUnix(before), upkeep.rolled_through());
    while (rows.Next()) {
      after = {after.reach, rows.Integer(0), rows.Id(1)};
      pb::Upkeep::Attempt& attempt = *upkeep.add_purged();
      attempt.set_job(rows.Id(1));
      attempt.set_attempt(rows.Id(2));
      attempt.set_family(rows.Id(3));
      if (upkeep.purged_size() == kMostJobs) return;
    }
  }
}

bool HistoryReader::HasExpiredLogs(const pb::Upkeep& upkeep) {
  const auto has_roll_ups = [&](std::int64_t span) {
    return database_
        .Query("SELECT 1 FROM roll_ups WHERE span = ? AND start_time <= ?", span, upkeep.roll_ups_before() - span)
        .Next();
  };
  return database_.Query("SELECT 1 FROM events WHERE end_time < ? AND length(node) > 0", upkeep.events_before())
             .Next() ||
         database_.Query("SELECT 1 FROM transactions WHERE time < ?", upkeep.transactions_before()).Next() ||
         std::ranges::any_of(kRollUpSpans, has_roll_ups);
}

pb::UsageReport HistoryReader::ReportUsage(Time since, Time until, Time now) {
  const auto hour_of = [&](Time time) {
    return std::clamp<std::int64_t>(ToUnix(time), 0, ToUnix(now) + kHour) / kHour * kHour;
  };
  const std::int64_t first = hour_of(since);
  const std::int64_t last = std::min(hour_of(until), ToUnix(now));
  RollUps sums;
  SumRollUps(database_, 0, first, hour_of(until), sums);
  for (Rows rows = database_.Query("SELECT job FROM history WHERE serial > (SELECT rolled_through FROM upkeep) "
                                   "UNION ALL SELECT job FROM queue");
       rows.Next();)
    sums.AddWithin(rows.Parse<pb::Job>(0), first, last);

  pb::UsageReport report;
  sums.CopyTo(*report.mutable_usage());
  for (Rows rows = database_.Query("SELECT end_time, event FROM events WHERE end_time > ?", first); rows.Next();) {
    const auto event = rows.Parse<pb::NodeEvent>(1);
    const std::int64_t seconds = std::min(last, rows.Integer(0)) - std::max(first, event.start_time());
    if (seconds <= 0) continue;
    for (const auto& [tres, count] : ParseTresList(event.tres())) {
      AddAmount(event.node().empty() ? *report.mutable_capacity_seconds() : *report.mutable_down_seconds(), tres,
                static_cast<double>(count) * static_cast<double>(seconds));
    }
  }
  return report;
}

pb::UsageReport HistoryReader::ReportDays(std::uint32_t days, Time now) {
  constexpr std::int64_t kDay = 24 * kHour;
  const std::int64_t first = (ToUnix(now) / kDay + 1 - days) * kDay;
  std::vector<RollUps> sums(days);
  for (Rows rows = database_.Query("SELECT account, user, tres, seconds, start_time FROM roll_ups WHERE span = ? AND "
                                   "start_time BETWEEN ? AND ?",
                                   kDay, first, ToUnix(now));
       rows.Next();) {
    sums[static_cast<std::size_t>((rows.Integer(4) - first) / kDay)].Add(rows.Bytes(0), rows.Bytes(1), rows.Bytes(2),
                                                                         rows.Integer(3));
  }
  for (Rows rows = database_.Query("SELECT job FROM history WHERE serial > (SELECT rolled_through FROM upkeep) "
                                   "UNION ALL SELECT job FROM queue");
       rows.Next();) {
    const auto job = rows.Parse<pb::Job>(0);
    for (std::uint32_t day = 0; day < days && job.has_allocation(); ++day)
      sums[day].AddWithin(job, first + day * kDay, std::min(first + (day + 1) * kDay, ToUnix(now)));
  }
  pb::UsageReport report;
  for (std::uint32_t day = 0; day < days; ++day) {
    int row = report.usage_size();
    for (sums[day].CopyTo(*report.mutable_usage()); row < report.usage_size(); ++row) {
      report.mutable_usage(row)->set_start_time(first + day * kDay);
      report.mutable_usage(row)->set_span_seconds(kDay);
    }
  }
  return report;
}

}  // namespace sluice
