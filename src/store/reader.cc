#include "store/reader.h"

#include "model/dependency.h"
#include "model/job.h"
#include "store/reach.h"

namespace sluice {
namespace {

Rows& Required(Rows& rows) {
  if (!rows.Next()) throw StoreError("a job's submission is missing");
  return rows;
}

}  // namespace

std::optional<Standing> ReadEnded(Database& database, JobId id) {
  std::optional<Standing> standing;
  const auto note = [&](Rows rows) {
    while (rows.Next()) (standing ? *standing : standing.emplace()).Note(rows.Parse<pb::Job>(0));
  };
  // In the order of the index, a member's later attempts come after its earlier ones, and after any folded record.
  note(database.Query("SELECT job FROM history WHERE family != 0 AND family = ? ORDER BY member, serial", id.value()));
  if (standing) return standing;
  note(database.Query("SELECT job FROM history WHERE id = ? ORDER BY attempt", id.value()));
  if (standing) standing->is_array = false;  // A task that is named by its own id.
  return standing;
}

StoreReader::StoreReader(const std::string& path, const Shortcuts* shortcuts)
    : own_(std::make_unique<Database>(path, Database::Access::kRead)), database_(*own_), shortcuts_(shortcuts) {
  // Any commit empties this cache, and the kernel has the pages anyway.
  database_.RunScript("PRAGMA cache_size = 32");
}

void StoreReader::AtOneMoment(const std::function<void()>& read) {
  database_.Run("BEGIN");
  try {
    read();
  } catch (const StoreError&) {
    database_.RollBack();
    throw;
  }
  database_.Run("COMMIT");
}

std::uint64_t StoreReader::LastBatch() {
  Rows rows = database_.Query("SELECT value FROM records WHERE kind = ?", pb::Record::COUNTERS);
  return rows.Next() ? rows.Parse<pb::Counters>(0).last_batch() : 0;
}

bool StoreReader::IsQueued(JobId id) {
  return database_
      .Query("SELECT 1 FROM queue WHERE id = ?1 UNION ALL SELECT 1 FROM queue WHERE family != 0 AND family = ?1",
             id.value())
      .Next();
}

std::vector<std::pair<std::int64_t, JobId>> StoreReader::FamilyRecords(const JobPick& pick, Time ended_since) {
  std::vector<std::pair<std::int64_t, JobId>> records;
  const auto add = [&](std::int64_t first, std::int64_t last) {
    Rows rows = database_.Query(
        "SELECT member, id FROM queue WHERE family != 0 AND family = ?1 AND member BETWEEN ?2 AND ?3 UNION ALL "
        "SELECT member, id FROM history INDEXED BY history_by_family "
        "WHERE family != 0 AND family = ?1 AND member BETWEEN ?2 AND ?3 AND end_time >= ?4",
        pick.id.value(), first, last, ToUnix(ended_since));
    while (rows.Next()) records.emplace_back(rows.Integer(0), rows.Id(1));
  };
  add(kFoldedPlace, pick.members ? kFoldedPlace : std::numeric_limits<std::int64_t>::max());
  if (!pick.members) return records;
  for (const IndexSet::Range& range : pick.members->ranges()) add(range.first, range.last);
  return records;
}

void StoreReader::ReadConditions(const pb::Job& job, google::protobuf::RepeatedPtrField<pb::Condition>& conditions) {
  const std::string first = ConditionKey(job.id(), 0);
  const std::string last = ConditionKey(job.id(), std::numeric_limits<std::uint32_t>::max());
  Rows rows = database_.Query("SELECT value FROM records WHERE kind = ? AND key BETWEEN ? AND ? ORDER BY key",
                              pb::Record::CONDITION, first, last);
  while (rows.Next()) *conditions.Add() = rows.Parse<pb::Condition>(0);
}

bool StoreReader::ReadJob(JobId id, pb::Job& job) {
  Rows rows = database_.Query(
      "SELECT job FROM queue WHERE id = ?1 UNION ALL "
      "SELECT * FROM (SELECT job FROM history WHERE id = ?1 ORDER BY attempt DESC LIMIT 1)",
      id.value());
  if (!rows.Next()) return false;
  rows.ParseInto(job, 0);
  return true;
}

std::optional<pb::Job> StoreReader::FindJob(JobId id) {
  pb::Job job;
  return ReadJob(id, job) ? std::optional(std::move(job)) : std::nullopt;
}

std::vector<pb::Job> StoreReader::EarlierAttempts(const pb::Job& job) {
  std::vector<pb::Job> attempts;
  Rows rows =
      database_.Query("SELECT job FROM history WHERE id = ? AND attempt < ? ORDER BY attempt", job.id(), job.attempt());
  while (rows.Next()) attempts.push_back(rows.Parse<pb::Job>(0));
  return attempts;
}

std::optional<pb::Step> StoreReader::FindStep(JobId job, std::uint32_t id) {
  const std::optional<pb::Job> latest = FindJob(job);
  for (std::int64_t attempt = latest ? std::int64_t{latest->attempt()} : -1; attempt >= 0; --attempt) {
    Rows rows =
        database_.Query("SELECT step FROM steps WHERE job = ? AND attempt = ? AND id = ?", job.value(), attempt, id);
    if (rows.Next()) return rows.Parse<pb::Step>(0);
  }
  return std::nullopt;
}

void StoreReader::ReadSteps(const pb::Job& job, bool only_running,
                            google::protobuf::RepeatedPtrField<pb::Step>& steps) {
  Rows rows =
      only_running
          ? database_.Query("SELECT step FROM steps INDEXED BY running_steps WHERE job = ? AND ended = 0 ORDER BY id",
                            job.id())
          : database_.Query("SELECT step FROM steps WHERE job = ? AND attempt = ? ORDER BY id", job.id(),
                            job.attempt());
  while (rows.Next()) *steps.Add() = rows.Parse<pb::Step>(0);
}

std::optional<JobId> StoreReader::FindKey(const std::string& key) {
  if (shortcuts_ != nullptr && !shortcuts_->keys.MayHave(key)) return std::nullopt;
  Rows rows = database_.Query("SELECT id FROM submissions WHERE key = ?", key);
  if (!rows.Next()) return std::nullopt;
  return JobId{rows.Id(0)};
}

std::vector<pb::ImportMark> StoreReader::MarksOf(JobId id) {
  std::vector<pb::ImportMark> marks;
  for (Rows rows = database_.Query("SELECT submit_time, end_time FROM imports WHERE job = ?", id.value());
       rows.Next();) {
    marks.emplace_back().set_submit_time(rows.Integer(0));
    marks.back().set_end_time(rows.Integer(1));
  }
  return marks;
}

pb::JobDetails StoreReader::DetailsOf(const pb::Job& job) {
  if (EndedInSlurm(job)) return job.amended();
  pb::JobDetails details = std::move(*ReadSubmission(SubmissionIdOf(job), false).mutable_details());
  Amend(details, job.amended());
  return details;
}

pb::Submission StoreReader::SubmissionOf(const pb::Job& job) {
  pb::Submission submission = ReadSubmission(SubmissionIdOf(job), true);
  Amend(*submission.mutable_details(), job.amended());
  return submission;
}

pb::Submission StoreReader::ReadSubmission(JobId id, bool whole) {
  Rows rows =
      database_.Query(whole ? "SELECT details, (SELECT bytes FROM contents WHERE serial = script), "
                              "(SELECT bytes FROM contents WHERE serial = environment) FROM submissions WHERE id = ?"
                            : "SELECT details FROM submissions WHERE id = ?",
                      id.value());
  pb::Submission submission;
  Required(rows).ParseInto(*submission.mutable_details(), 0);
  if (!whole) return submission;
  submission.set_script(std::string(rows.Bytes(1)));
  submission.set_environment(std::string(rows.Bytes(2)));
  return submission;
}

pb::Directory StoreReader::ReadDirectory() {
  pb::Directory directory;
  Rows rows = database_.Query("SELECT kind, value FROM records WHERE kind IN (?, ?, ?, ?)", pb::Record::ACCOUNT,
                              pb::Record::USER, pb::Record::ASSOCIATION, pb::Record::QOS);
  while (rows.Next()) {
    const std::int64_t kind = rows.Integer(0);
    if (kind == pb::Record::ACCOUNT) *directory.add_accounts() = rows.Parse<pb::Account>(1);
    if (kind == pb::Record::USER) *directory.add_users() = rows.Parse<pb::User>(1);
    if (kind == pb::Record::ASSOCIATION) *directory.add_associations() = rows.Parse<pb::Association>(1);
    if (kind == pb::Record::QOS) *directory.add_qos() = rows.Parse<pb::Qos>(1);
  }
  return directory;
}

bool StoreReader::ScanQueue(std::int64_t& after_id, std::optional<std::uint32_t> uid, const Visit& visit) {
  return ScanQueueRows(database_, owners(), uid, after_id, [&](const Rows& row) { return visit(row.Bytes(2)); });
}

bool StoreReader::ScanEnded(Time since, HistoryBookmark& after, const Visit& visit) {
  for (; after.reach <= kUnboundedReach; after = {after.reach + 1}) {
    Rows rows = database_.Query(
        "SELECT end_time, id, job FROM history AS this WHERE reach = ? AND (end_time, id) > (?, ?) "
        "AND NOT EXISTS (SELECT 1 FROM queue WHERE id = this.id) "
        "AND NOT EXISTS (SELECT 1 FROM history WHERE id = this.id AND attempt > this.attempt) "
        "ORDER BY end_time, id",
        after.reach, std::max(after.end, ToUnix(since)), after.id);
    while (rows.Next()) {
      after = {after.reach, rows.Integer(0), rows.Id(1)};
      if (!visit(rows.Bytes(2))) return true;
    }
  }
  return false;
}

}  // namespace sluice
