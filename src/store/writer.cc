#include "store/writer.h"

#include "model/job.h"
#include "store/reader.h"
#include "store/schema.h"

namespace sluice {

StoreWriter::StoreWriter(const std::string& path) : database_(path, Database::Access::kWrite) { Migrate(database_); }

pb::StoredState StoreWriter::Load() {
  pb::StoredState state;
  for (Rows rows = database_.Query("SELECT kind, key, value FROM records"); rows.Next();) {
    pb::Record& record = *state.add_records();
    record.set_kind(static_cast<pb::Record::Kind>(rows.Integer(0)));
    record.set_key(std::string(rows.Bytes(1)));
    record.set_value(std::string(rows.Bytes(2)));
  }
  for (Rows rows = database_.Query("SELECT job FROM queue ORDER BY id"); rows.Next();) {
    state.add_jobs(std::string(rows.Bytes(0)));
  }
  for (Rows rows = database_.Query("SELECT step FROM steps INDEXED BY running_steps WHERE ended = 0"); rows.Next();) {
    state.add_steps()->ParseFromString(std::string(rows.Bytes(0)));
  }
  for (Rows rows = database_.Query("SELECT DISTINCT family FROM queue WHERE family != 0"); rows.Next();) {
    const JobId id{static_cast<std::uint32_t>(rows.Integer(0))};
    if (const std::optional<Standing> ended = ReadEnded(database_, id)) *state.add_families() = ended->Results(id);
  }
  return state;
}

void StoreWriter::Commit(std::span<const pb::Batch> batches) {
  try {
    database_.Run("BEGIN IMMEDIATE");
    for (const pb::Batch& batch : batches) Apply(batch);
    database_.Run("COMMIT");
  } catch (const StoreError&) {
    database_.RollBack();
    throw;
  }
}

void StoreWriter::Apply(const pb::Batch& batch) {
  for (const pb::Record& record : batch.records()) {
    record.erase()
        ? database_.Run("DELETE FROM records WHERE kind = ? AND key = ?", record.kind(), record.key())
        : database_.Run("INSERT OR REPLACE INTO records VALUES (?, ?, ?)", record.kind(), record.key(), record.value());
  }
  for (const pb::NewSubmission& fresh : batch.submissions()) {
    const pb::Submission& submission = fresh.submission();
    database_.Run("INSERT INTO submissions VALUES (?, ?, ?, ?, ?)", fresh.job_id(), fresh.key(),
                  Intern(fresh.script_digest(), submission.script()),
                  Intern(fresh.environment_digest(), submission.environment()),
                  submission.details().SerializeAsString());
  }
  for (const pb::Step& step : batch.steps()) {
    database_.Run("INSERT OR REPLACE INTO steps VALUES (?, ?, ?, ?, ?)", step.job(), step.attempt(), step.id(),
                  HasEnded(step.state()) ? 1 : 0, step.SerializeAsString());
  }
  for (const pb::JobChange& change : batch.jobs()) {
    if (change.kind() == pb::JobChange::UPDATE) {
      database_.Run(
          "INSERT INTO queue VALUES (?, ?, ?, ?, ?) "
          "ON CONFLICT (id) DO UPDATE SET member = excluded.member, job = excluded.job",
          change.id(), change.uid(), change.family(), change.member(), change.job());
      continue;
    }
    database_.Run("DELETE FROM queue WHERE id = ?", change.id());
    database_.Run("INSERT INTO history VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)", change.id(), change.attempt(), change.uid(),
                  change.end_time(), change.family(), change.member(), change.job());
  }
}

std::int64_t StoreWriter::Intern(const std::string& digest, const std::string& bytes) {
  if (Rows found = database_.Query("SELECT serial FROM contents WHERE digest = ?", digest); found.Next()) {
    return found.Integer(0);
  }
  Rows added = database_.Query("INSERT INTO contents (digest, bytes) VALUES (?, ?) RETURNING serial", digest, bytes);
  added.Next();
  return added.Integer(0);
}

}  // namespace sluice
