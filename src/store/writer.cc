#include "store/writer.h"

#include <ctime>

#include "model/job.h"
#include "store/backup.h"
#include "store/reach.h"
#include "store/reader.h"
#include "store/roll_ups.h"
#include "store/schema.h"

namespace sluice {
namespace {

constexpr int kRoomToStart = 112;  // About what a job on one node grows by.

}  // namespace

StoreWriter::StoreWriter(const std::string& path, Mirror* mirror, Shortcuts* shortcuts)
    : database_(path, Database::Access::kCommit),
      checkpointer_(path, database_),
      mirror_(mirror),
      shortcuts_(shortcuts) {
  Migrate(database_);
  TakeUpIfBackup(database_, std::chrono::floor<Seconds>(std::chrono::system_clock::now()));
}

std::string StoreWriter::Counters() {
  Rows rows = database_.Query("SELECT value FROM records WHERE kind = ?", pb::Record::COUNTERS);
  return std::string(rows.Next() ? rows.Bytes(0) : "");
}

pb::StoredState StoreWriter::Load() {
  pb::StoredState state;
  for (Rows rows = database_.Query("SELECT kind, key, value FROM records"); rows.Next();) {
    pb::Record& record = *state.add_records();
    record.set_kind(static_cast<pb::Record::Kind>(rows.Integer(0)));
    record.set_key(std::string(rows.Bytes(1)));
    record.set_value(std::string(rows.Bytes(2)));
  }
  for (Rows rows = database_.Query("SELECT job, uid, id FROM queue ORDER BY id"); rows.Next();) {
    state.add_jobs(std::string(rows.Bytes(0)));
    if (shortcuts_ != nullptr) shortcuts_->owners.Enter(rows.Id(1), rows.Id(2));
  }
  for (Rows rows = database_.Query("SELECT step FROM steps INDEXED BY running_steps WHERE ended = 0"); rows.Next();) {
    state.add_steps()->ParseFromString(std::string(rows.Bytes(0)));
  }
  for (Rows rows = database_.Query("SELECT DISTINCT family FROM queue WHERE family != 0"); rows.Next();) {
    const JobId id{rows.Id(0)};
    if (const std::optional<Standing> ended = ReadEnded(database_, id)) *state.add_families() = ended->Results(id);
  }
  for (Rows rows = database_.Query("SELECT event FROM events WHERE end_time = ?", kEndOfTime); rows.Next();)
    *state.add_events() = rows.Parse<pb::NodeEvent>(0);
  return state;
}

void StoreWriter::Commit(std::span<const pb::Batch> batches) {
  try {
    NoteArrivals(batches);
    database_.Run("BEGIN IMMEDIATE");
    for (const pb::Batch& batch : batches) Apply(batch);
    if (mirror_ != nullptr) mirror_->Append(batches);
    database_.Run("COMMIT");
  } catch (const StoreError& failure) {
    database_.RollBack();
    contents_.Forget();
    if (mirror_ != nullptr) mirror_->Resign(std::string("cannot write to the store: ") + failure.what());
    throw;
  }
  NoteEnds(batches);
  checkpointer_.AfterCommit();
}

void StoreWriter::NoteArrivals(std::span<const pb::Batch> batches) {
  if (shortcuts_ == nullptr) return;
  shortcuts_->keys.Renew(database_, std::time(nullptr));
  for (const pb::Batch& batch : batches) {
    for (const pb::NewSubmission& fresh : batch.submissions()) shortcuts_->keys.Enter(fresh.key());
    for (const pb::JobChange& change : batch.jobs()) {
      if (change.kind() == pb::JobChange::UPDATE) shortcuts_->owners.Enter(change.uid(), change.id());
    }
  }
}

// A job may have come back within the same commit.
void StoreWriter::NoteEnds(std::span<const pb::Batch> batches) {
  if (shortcuts_ == nullptr) return;
  const QueueOwners::Clock::time_point now = QueueOwners::Clock::now();
  absl::btree_map<std::uint32_t, std::uint32_t> owners;
  for (const pb::Batch& batch : batches) {
    for (const pb::JobChange& change : batch.jobs())
      change.kind() == pb::JobChange::END ? void(owners[change.id()] = change.uid()) : void(owners.erase(change.id()));
  }
  for (const auto& [id, uid] : owners) shortcuts_->owners.Leave(uid, id, now);
  shortcuts_->owners.ForgetSome(now);
}

void StoreWriter::Apply(const pb::Batch& batch) {
  for (const pb::Record& record : batch.records()) {
    record.erase()
        ? database_.Run("DELETE FROM records WHERE kind = ? AND key = ?", record.kind(), record.key())
        : database_.Run("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", record.kind(), record.key(), record.value());
  }
  for (const pb::NewSubmission& fresh : batch.submissions()) {
    if (fresh.unless_present() && database_.Query("SELECT 1 FROM submissions WHERE id = ?", fresh.job_id()).Next())
      continue;
    const pb::Submission& submission = fresh.submission();
    const std::int64_t script = contents_.Intern(fresh.script_digest(), submission.script());
    const std::int64_t environment = contents_.Intern(fresh.environment_digest(), submission.environment());
    database_.Run("INSERT INTO submissions VALUES (?, ?, ?, ?, ?)", fresh.job_id(), fresh.key(), script, environment,
                  submission.details().SerializeAsString());
    contents_.NoteUse(script, environment);
  }
  for (const pb::Step& step : batch.steps()) {
    database_.Run("INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, ?)", step.job(), step.attempt(), step.id(),
                  HasEnded(step.state()) ? 1 : 0, step.SerializeAsString());
  }
  for (const pb::JobChange& change : batch.jobs()) {
    if (change.kind() == pb::JobChange::UPDATE) {
      database_.Run(
          "INSERT INTO queue VALUES (?, ?, ?, ?, ?, zeroblob(?)) ON CONFLICT (id) DO UPDATE SET member = "
          "excluded.member, "
          "job = excluded.job, room = zeroblob(length(room) + length(job) - length(excluded.job))",
          change.id(), change.uid(), change.family(), change.member(), change.job(), kRoomToStart);
      continue;
    }
    database_.Run("DELETE FROM queue WHERE id = ?", change.id());
    // The last rows may have been purged, and a serial that came again would count as rolled up.
    database_.Run(
        "INSERT INTO history VALUES ((SELECT max(rolled_through, ifnull((SELECT max(serial) FROM history), 0)) + 1 "
        "FROM upkeep), "
        "?, ?, ?, ?, ?, ?, ?, ?)",
        change.id(), change.attempt(), change.uid(), change.end_time(), change.family(), change.member(), change.job(),
        ReachOf(change.end_time() - change.submit_time()));
  }
  for (const pb::Transaction& entry : batch.transactions())
    database_.Run("INSERT INTO transactions VALUES (NULL, ?, ?)", entry.time(), entry.SerializeAsString());
  for (const pb::NodeEvent& event : batch.events()) {
    database_.Run("DELETE FROM events WHERE end_time = ? AND node = ?", kEndOfTime, event.node());
    database_.Run("INSERT INTO events VALUES (NULL, ?, ?, ?)", event.node(),
                  event.has_end_time() ? event.end_time() : kEndOfTime, event.SerializeAsString());
  }
  for (const pb::ImportMark& mark : batch.marks())
    database_.Run("INSERT OR IGNORE INTO imports VALUES (?, ?, ?)", mark.job(), mark.submit_time(), mark.end_time());
  for (const pb::Upkeep& upkeep : batch.upkeep()) Apply(upkeep);
}

void StoreWriter::Apply(const pb::Upkeep& upkeep) {
  constexpr int kMostPurged = 1000;
  for (const pb::RollUp& row : upkeep.additions()) {
    database_.Run(
        "INSERT INTO roll_ups VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET seconds = seconds + excluded.seconds",
        row.span_seconds(), row.start_time(), row.account(), row.user(), row.tres(), row.seconds());
  }
  if (upkeep.capacity_since() != 0) BackdateCapacity(upkeep.capacity_since());
  if (upkeep.rolled_through() != 0) database_.Run("UPDATE upkeep SET rolled_through = ?", upkeep.rolled_through());
  for (const pb::Upkeep::Attempt& attempt : upkeep.purged()) {
    database_.Run("DELETE FROM history WHERE id = ? AND attempt <= ?", attempt.job(), attempt.attempt());
    database_.Run("DELETE FROM steps WHERE job = ? AND attempt <= ?", attempt.job(), attempt.attempt());
    DropSubmissionIfUnused(attempt.job());
    if (attempt.family() != 0) DropSubmissionIfUnused(attempt.family());
  }
  database_.Run(
      "DELETE FROM events WHERE serial IN (SELECT serial FROM events WHERE end_time < ? AND length(node) > 0 LIMIT ?)",
      upkeep.events_before(), kMostPurged);
  database_.Run("DELETE FROM transactions WHERE serial IN (SELECT serial FROM transactions WHERE time < ? LIMIT ?)",
                upkeep.transactions_before(), kMostPurged);
  for (const std::int64_t span : kRollUpSpans) {
    database_.Run(
        "DELETE FROM roll_ups WHERE span = ?1 AND start_time <= ?2 "
        "AND start_time = (SELECT min(start_time) FROM roll_ups WHERE span = ?1)",
        span, upkeep.roll_ups_before() - span);
  }
}

void StoreWriter::BackdateCapacity(std::int64_t since) {
  pb::NodeEvent first;
  if (Rows rows = database_.Query("SELECT event FROM events WHERE length(node) = 0 ORDER BY end_time LIMIT 1");
      rows.Next())
    first = rows.Parse<pb::NodeEvent>(0);
  if (first.start_time() <= since) return;
  first.set_end_time(first.start_time());
  first.set_start_time(since);
  database_.Run("INSERT INTO events VALUES (NULL, ?, ?, ?)", first.node(), first.end_time(), first.SerializeAsString());
}

void StoreWriter::DropSubmissionIfUnused(std::uint32_t id) {
  std::vector<std::int64_t> contents;
  for (Rows rows =
           database_.Query("DELETE FROM submissions WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM history WHERE id = ?1) "
                           "AND NOT EXISTS (SELECT 1 FROM history WHERE family != 0 AND family = ?1) "
                           "RETURNING script, environment",
                           id);
       rows.Next();)
    contents = {rows.Integer(0), rows.Integer(1)};
  for (const std::int64_t serial : contents) contents_.DropUse(serial);
}

}  // namespace sluice
