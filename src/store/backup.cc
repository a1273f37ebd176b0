#include "store/backup.h"

#include <fmt/format.h>

#include <filesystem>

#include "proto/cluster.pb.h"
#include "proto/store.pb.h"
#include "store/schema.h"

namespace sluice {
namespace {

// For when the store that a backup replaces cannot say how many were given out.
constexpr std::uint32_t kIdsToSkip = 1'000'000;

pb::Counters CountersOf(Database& database) {
  Rows rows = database.Query("SELECT value FROM records WHERE kind = ?", pb::Record::COUNTERS);
  if (!rows.Next()) throw StoreError("it is empty");
  return rows.Parse<pb::Counters>(0);
}

void SaveCounters(Database& database, const pb::Counters& counters) {
  database.Run("UPDATE records SET value = ? WHERE kind = ?", counters.SerializeAsString(), pb::Record::COUNTERS);
}

std::uint32_t LastJobIdIn(const std::string& store) {
  try {
    Database database(store, Database::Access::kRead);
    return CountersOf(database).last_job_id();
  } catch (const StoreError&) {
    return 0;
  }
}

void CheckWhole(Database& database) {
  if (FormatOf(database) == 0) throw StoreError("it is not a Sluice store");
  if (Rows rows = database.Query("PRAGMA integrity_check(1)"); rows.Next() && rows.Bytes(0) != "ok")
    throw StoreError(fmt::format("it is damaged: {}", rows.Bytes(0)));
}

void Rename(const std::string& from, const std::string& to) {
  std::error_code error;
  std::filesystem::rename(from, to, error);
  if (error && error != std::errc::no_such_file_or_directory)
    throw StoreError(fmt::format("cannot rename {}: {}", from, error.message()));
}

void CopyMarked(Database& source, const std::string& copy, Time now, std::uint32_t restored_through) {
  std::error_code absent;
  for (const char* suffix : {"", "-journal"}) std::filesystem::remove(copy + suffix, absent);
  source.Run("VACUUM INTO CAST(? AS TEXT)", copy);
  Database database(copy, Database::Access::kWrite);
  pb::Counters counters = CountersOf(database);
  counters.set_backup_time(ToUnix(now));
  counters.set_restored_through(restored_through);
  SaveCounters(database, counters);
}

}  // namespace

void CopyStore(const std::string& store, const std::string& copy, Time now) {
  Database source(store, Database::Access::kRead);
  CopyMarked(source, copy, now, 0);
}

std::string RestoreStore(const std::string& backup, const std::string& store, Time now) {
  const std::string fresh = store + ".restoring";
  {
    Database source(backup, Database::Access::kRead);
    CheckWhole(source);
    CopyMarked(source, fresh, now, LastJobIdIn(store));
  }
  std::string old = fmt::format("{}.before-{}", store, ToUnix(now));
  while (std::filesystem::exists(old)) old += "+";
  for (const char* suffix : {"", "-wal", "-shm"}) Rename(store + suffix, old + suffix);
  Rename(fresh, store);
  return std::filesystem::exists(old) ? old : "";
}

void AdoptSnapshot(const std::string& snapshot, const std::string& store) {
  {
    Database database(snapshot, Database::Access::kWrite);
    CheckWhole(database);
    pb::Counters counters = CountersOf(database);
    counters.clear_backup_time();
    SaveCounters(database, counters);
  }
  std::error_code absent;
  for (const char* suffix : {"", "-wal", "-shm"}) std::filesystem::remove(store + suffix, absent);
  Rename(snapshot, store);
}

void TakeUpIfBackup(Database& database, Time now) {
  if (!database.Query("SELECT 1 FROM records WHERE kind = ?", pb::Record::COUNTERS).Next()) return;
  pb::Counters counters = CountersOf(database);
  if (counters.backup_time() == 0) return;
  database.Run("BEGIN IMMEDIATE");

  // Any of them may have run since. A running job's hold counts only if it is requeued.
  for (Rows rows = database.Query("SELECT id, job FROM queue ORDER BY id"); rows.Next();) {
    auto job = rows.Parse<pb::Job>(1);
    if (job.hold() != pb::NO_REASON) continue;
    job.set_hold(pb::HELD_AFTER_RESTORE);
    if (job.state() == pb::PENDING) job.clear_eligible_time();
    database.Run("UPDATE queue SET job = ? WHERE id = ?", job.SerializeAsString(), job.id());
  }
  // Otherwise a job that a node no longer lists would be taken never to have reached it, and be started again.
  std::vector<pb::NodeRecord> nodes;
  for (Rows rows = database.Query("SELECT value FROM records WHERE kind = ?", pb::Record::NODE); rows.Next();)
    nodes.push_back(rows.Parse<pb::NodeRecord>(0));
  for (pb::NodeRecord& node : nodes) {
    node.set_incarnation("restored");
    database.Run("UPDATE records SET value = ? WHERE kind = ? AND key = ?", node.SerializeAsString(), pb::Record::NODE,
                 node.name());
  }
  // Nodes refuse an epoch below one that they have seen.
  counters.set_epoch(std::max(counters.epoch(), static_cast<std::uint64_t>(ToUnix(now))));
  const std::uint32_t through = counters.restored_through();
  counters.set_last_job_id(through >= std::max(counters.last_job_id(), 1U) ? through
                                                                           : counters.last_job_id() + kIdsToSkip);
  counters.clear_backup_time();
  counters.clear_lineage();
  counters.clear_restored_through();
  SaveCounters(database, counters);
  database.Run("COMMIT");
}

}  // namespace sluice
