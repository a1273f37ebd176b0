#include "store/schema.h"

#include <fmt/core.h>
#include "model/text.h"

namespace sluice {
namespace {

constexpr std::int64_t kApplicationId = 0x534C4345;  // "SLCE"

// The script at position N takes a store from format version N to N + 1. A released one is never edited.
constexpr const char* kMigrations[] = {R"sql(
CREATE TABLE records (kind INTEGER, key BLOB, value BLOB NOT NULL, PRIMARY KEY (kind, key)) WITHOUT ROWID;

-- `family` is the id of a job's array or heterogeneous job, or 0. `member` is its number there, or -1 for many.
CREATE TABLE queue (
  id INTEGER PRIMARY KEY, uid INTEGER NOT NULL, family INTEGER NOT NULL, member INTEGER NOT NULL, job BLOB NOT NULL);
CREATE INDEX queue_by_user ON queue (uid);
CREATE INDEX queue_by_family ON queue (family, member) WHERE family != 0;

CREATE TABLE history (
  serial INTEGER PRIMARY KEY,
  id INTEGER NOT NULL, attempt INTEGER NOT NULL, uid INTEGER NOT NULL, end_time INTEGER NOT NULL,
  family INTEGER NOT NULL, member INTEGER NOT NULL, job BLOB NOT NULL,
  UNIQUE (id, attempt));
CREATE INDEX history_by_end ON history (end_time);
CREATE INDEX history_by_family ON history (family, member) WHERE family != 0;

CREATE TABLE steps (
  job INTEGER, attempt INTEGER, id INTEGER, ended INTEGER NOT NULL, step BLOB NOT NULL, PRIMARY KEY (job, attempt, id));
CREATE INDEX running_steps ON steps (job) WHERE ended = 0;

-- Scripts and environments, once for each distinct content.
CREATE TABLE contents (serial INTEGER PRIMARY KEY, digest BLOB NOT NULL UNIQUE, bytes BLOB NOT NULL);

CREATE TABLE submissions (
  id INTEGER PRIMARY KEY, key BLOB NOT NULL UNIQUE, script INTEGER NOT NULL, environment INTEGER NOT NULL,
  details BLOB NOT NULL);
)sql",
                                       R"sql(
-- `reach` grades the time from a job's submission to its end (see reach.h). Older rows get the grade that has no bound.
ALTER TABLE history ADD COLUMN reach INTEGER NOT NULL DEFAULT 11;
DROP INDEX history_by_end;
CREATE INDEX history_by_time ON history (reach, end_time, id, family);
CREATE INDEX history_by_user ON history (uid, reach, end_time, id, family);

-- Apart from the contents, so that a count can change without a large row being written.
CREATE TABLE content_uses (serial INTEGER PRIMARY KEY, uses INTEGER NOT NULL);
INSERT INTO content_uses SELECT serial, count(*)
  FROM (SELECT script AS serial FROM submissions UNION ALL SELECT environment FROM submissions) GROUP BY serial;

-- They cover the history as far as the serial in `upkeep`.
CREATE TABLE roll_ups (
  span INTEGER, start_time INTEGER, account BLOB, user BLOB, tres BLOB, seconds INTEGER NOT NULL,
  PRIMARY KEY (span, start_time, account, user, tres)) WITHOUT ROWID;
CREATE TABLE upkeep (rolled_through INTEGER NOT NULL);
INSERT INTO upkeep VALUES (0);

-- An event that has not ended has the largest end time.
CREATE TABLE events (serial INTEGER PRIMARY KEY, node BLOB NOT NULL, end_time INTEGER NOT NULL, event BLOB NOT NULL);
CREATE INDEX events_by_end ON events (end_time, node);

CREATE TABLE transactions (serial INTEGER PRIMARY KEY, time INTEGER NOT NULL, entry BLOB NOT NULL);
CREATE INDEX transactions_by_time ON transactions (time);
)sql",
                                       R"sql(
-- The attempts that came from Slurm. A row outlives the purging of its job, so that reports never count it twice.
CREATE TABLE imports (job INTEGER, submit_time INTEGER, end_time INTEGER, PRIMARY KEY (job, submit_time, end_time))
  WITHOUT ROWID;
)sql",
                                       R"sql(
DROP INDEX queue_by_user;  -- See queue_owners.h.

-- Zeros, which a job gives up as it grows. Without them, most starts would split a page.
ALTER TABLE queue ADD COLUMN room BLOB;

-- Submissions that `content_uses` has yet to count.
CREATE TABLE uncounted_uses (script INTEGER NOT NULL, environment INTEGER NOT NULL);
)sql"};

std::int64_t Single(Database& database, const char* sql) {
  Rows rows = database.Query(sql);
  return rows.Next() ? rows.Integer(0) : 0;
}

// Going through a large one would hold up every start. There, damage shows when it is read.
void CheckIfSmall(Database& database) {
  constexpr std::int64_t kMostPages = 16'384;
  if (Single(database, "PRAGMA page_count") > kMostPages) return;
  if (Rows rows = database.Query("PRAGMA quick_check(1)"); rows.Next() && rows.Bytes(0) != "ok")
    throw StoreDamaged("it is damaged: " + ReplaceAll(rows.Bytes(0), "\n", " "));
}

}  // namespace

std::uint32_t StoreFormat() { return std::size(kMigrations); }

std::int64_t FormatOf(Database& database) {
  const std::int64_t found = Single(database, "PRAGMA user_version");
  const bool empty = Single(database, "SELECT count(*) FROM sqlite_schema") == 0;
  if (!empty && Single(database, "PRAGMA application_id") != kApplicationId)
    throw StoreError("it is not a Sluice store");
  if (found > std::ssize(kMigrations)) {
    throw StoreError(fmt::format("it has format version {}, from a newer Sluice; this one reads up to version {}",
                                 found, std::size(kMigrations)));
  }
  return found;
}

void Migrate(Database& database) {
  const std::int64_t found = FormatOf(database);
  CheckIfSmall(database);
  database.RunScript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL");
  for (std::int64_t version = found; version < std::ssize(kMigrations); ++version) {
    database.RunScript(fmt::format("BEGIN; {} PRAGMA application_id = {}; PRAGMA user_version = {}; COMMIT",
                                   kMigrations[version], kApplicationId, version + 1));
  }
}

}  // namespace sluice
