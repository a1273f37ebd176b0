#include "store/reader.h"
#include "store/roll_ups.h"
#include "store/writer.h"
#include "support/helpers.h"

namespace sluice {
namespace {

constexpr std::int64_t kDay = 86'400;
constexpr std::int64_t kBegin = 20'000 * kDay;

struct Past : testing::Test {
  pb::Job Ran(std::int64_t submitted, std::int64_t start, std::int64_t end, std::uint32_t uid = 1,
              const std::string& script = "x") {
    pb::Job job;
    job.set_id(++last_id);
    job.set_uid(uid);
    job.set_user(std::to_string(uid));
    job.set_submit_time(submitted);
    job.mutable_allocation()->set_start_time(start);
    job.mutable_allocation()->set_tres("cpu=2");
    job.mutable_outcome()->set_end_time(end);
    pb::NewSubmission& submission = *batch.add_submissions();
    submission.set_job_id(job.id());
    submission.set_key(std::to_string(job.id()));
    submission.set_script_digest(script);
    submission.mutable_submission()->set_script(script);
    pb::JobChange& change = *batch.add_jobs();
    change.set_kind(pb::JobChange::END);
    change.set_id(job.id());
    change.set_uid(uid);
    change.set_submit_time(submitted);
    change.set_end_time(end);
    change.set_job(job.SerializeAsString());
    return job;
  }

  // From a second to over a year long.
  std::vector<pb::Job> RunAtRandom(Dice& dice, int count) {
    std::vector<pb::Job> jobs;
    for (; count > 0; --count) {
      const std::int64_t submitted = kBegin + dice.Below(100 * kDay);
      const std::int64_t start = submitted + dice.Below(1U << dice.Below(26));
      jobs.push_back(Ran(submitted, start, start + dice.Below(1U << dice.Below(22)), dice.Below(3)));
    }
    Commit();
    return jobs;
  }

  void Commit() { writer.Commit(std::array{std::exchange(batch, {})}); }

  void KeepHouse(Time purge_before = {}) {
    for (bool more = true; more; Commit()) {
      pb::Upkeep& upkeep = *batch.add_upkeep();
      HistoryBookmark after;
      more = reader.history().RollUpNext(upkeep);
      reader.history().FindExpired(purge_before, after, upkeep);
      more |= !upkeep.purged().empty();
    }
  }

  std::int64_t CpuSeconds(std::int64_t since, std::int64_t until) {
    std::int64_t sum = 0;
    const pb::UsageReport report = reader.history().ReportUsage(FromUnix(since), FromUnix(until), FromUnix(2 * kBegin));
    for (const pb::RollUp& row : report.usage()) sum += row.seconds();
    return sum;
  }

  std::int64_t Count(const char* sql) {
    Database database(path, Database::Access::kRead);
    Rows rows = database.Query(sql);
    return rows.Next() ? rows.Integer(0) : -1;
  }

  TemporaryFolder folder;
  std::string path = folder.path + "/store.db";
  StoreWriter writer{path};
  StoreReader reader{path};
  pb::Batch batch;
  std::uint32_t last_id = 0;
};

TEST_F(Past, AWindowFindsEveryJobThatWasInTheQueueThenAndFewOthers) {
  Dice dice(1);
  const std::vector<pb::Job> jobs = RunAtRandom(dice, 2000);
  for (int round = 0; round < 100; ++round) {
    const std::int64_t since = kBegin + dice.Below(100 * kDay);
    const std::int64_t until = since + dice.Below(kDay);
    const std::optional<std::uint32_t> uid = round % 2 == 0 ? std::optional(1U) : std::nullopt;
    std::set<JobId> found;
    HistoryBookmark after;
    ASSERT_FALSE(
        reader.history().FindEnded(uid, FromUnix(since), FromUnix(until), after, [&](JobId id) { found.insert(id); }));
    for (const pb::Job& job : jobs) {
      if (job.submit_time() > until || job.outcome().end_time() < since || uid.value_or(job.uid()) != job.uid())
        continue;
      ASSERT_EQ(found.erase(JobId{job.id()}), 1) << job.id();
    }
    EXPECT_LT(found.size(), jobs.size() / 5);
  }
}

TEST_F(Past, AReportIsExactWhetherOrNotItsJobsAreRolledUpYet) {
  Dice dice(2);
  std::vector<pb::Job> jobs = RunAtRandom(dice, 200);
  KeepHouse();
  std::ranges::copy(RunAtRandom(dice, 50), std::back_inserter(jobs));
  for (int round = 0; round < 60; ++round) {
    const std::int64_t since = kBegin + std::int64_t{3600} * dice.Below(2400);
    const std::int64_t until = since + std::int64_t{3600} * dice.Below(1U << dice.Below(13));
    std::int64_t expected = 0;
    for (const pb::Job& job : jobs)
      expected +=
          2 * std::max<std::int64_t>(
                  std::min(until, job.outcome().end_time()) - std::max(since, job.allocation().start_time()), 0);
    ASSERT_EQ(CpuSeconds(since, until), expected) << since << " to " << until;
  }
}

TEST_F(Past, TheJobsOfManyUsersShareRowsWithinAPiece) {
  constexpr std::uint32_t kUsers = 2000;
  for (std::uint32_t job = 0; job < 3 * kUsers; ++job) Ran(kBegin, kBegin, kBegin + 1, job % kUsers);
  Commit();
  pb::Upkeep upkeep;
  EXPECT_FALSE(reader.history().RollUpNext(upkeep));
  EXPECT_EQ(upkeep.additions_size(), kUsers * kRollUpSpans.size());
}

TEST_F(Past, AReportIsExactOverSeveralPieces) {
  constexpr std::int64_t kLength = 1000 * kDay;
  for (std::uint32_t uid = 0; uid < 4; ++uid) Ran(kBegin, kBegin, kBegin + kLength, uid);
  Commit();
  ASSERT_TRUE(reader.history().RollUpNext(*batch.add_upkeep()));
  Commit();
  EXPECT_EQ(CpuSeconds(kBegin, kBegin + kLength), kLength * 4 * 2);
  KeepHouse();
  EXPECT_EQ(CpuSeconds(kBegin, kBegin + kLength), kLength * 4 * 2);
}

TEST_F(Past, PurgedJobsStayInReportsAndTakeOnlyTheirOwnScripts) {
  Ran(kBegin, kBegin, kBegin + 10, 1, "alone");
  const pb::Job kept = Ran(kBegin, kBegin, kBegin + 500, 1, "shared");
  Ran(kBegin, kBegin, kBegin + 20, 1, "shared");
  Commit();
  KeepHouse(FromUnix(kBegin + 100));
  EXPECT_FALSE(reader.FindJob(JobId{1}) || reader.FindJob(JobId{3}));
  EXPECT_EQ(reader.SubmissionOf(kept).script(), "shared");
  EXPECT_EQ(Count("SELECT count(*) FROM contents WHERE length(bytes) > 0"), 1);
  Ran(kBegin, kBegin, kBegin + 1);  // It must not take the place of the last, which was rolled up.
  Commit();
  EXPECT_EQ(CpuSeconds(kBegin, kBegin + kDay), 2 * 531);
  KeepHouse(FromUnix(kBegin + kDay));
  EXPECT_EQ(Count("SELECT (SELECT count(*) FROM contents) + (SELECT count(*) FROM submissions)"), 0);
  EXPECT_EQ(CpuSeconds(kBegin, kBegin + kDay), 2 * 531);
}

TEST_F(Past, LogsAndRollUpsArePurgedByTheirOwnTimes) {
  for (const std::int64_t time : {kBegin, kBegin + 100 * kDay}) {
    Ran(time, time, time + 2 * kDay);
    batch.add_transactions()->set_time(time);
    pb::NodeEvent& event = *batch.add_events();
    event.set_node("n1");
    event.set_end_time(time);
  }
  Commit();
  KeepHouse();
  pb::Upkeep upkeep;
  upkeep.set_events_before(kBegin + 50 * kDay);
  upkeep.set_transactions_before(kBegin + 50 * kDay);
  upkeep.set_roll_ups_before(kBegin + 50 * kDay);
  for (; reader.history().HasExpiredLogs(upkeep); Commit()) *batch.add_upkeep() = upkeep;
  EXPECT_EQ(CpuSeconds(0, 2 * kBegin), 4 * kDay);
  EXPECT_EQ(Count("SELECT count(*) FROM events"), 1);
  EXPECT_EQ(Count("SELECT count(*) FROM transactions"), 1);
}

}  // namespace
}  // namespace sluice
