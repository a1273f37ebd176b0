#include <fmt/core.h>

#include <filesystem>
#include <future>

#include "store/committer.h"
#include "store/reader.h"
#include "support/helpers.h"

namespace sluice {
namespace {

pb::Batch Submitting(std::uint32_t id, const std::string& key, const std::string& script = "#!/bin/sh") {
  pb::Batch batch;
  batch.set_number(id);
  pb::NewSubmission& submission = *batch.add_submissions();
  submission.set_job_id(id);
  submission.set_key(key);
  submission.set_script_digest("digest of " + script);
  submission.mutable_submission()->set_script(script);
  pb::Job job;
  job.set_id(id);
  batch.add_jobs()->set_id(id);
  batch.mutable_jobs(0)->set_job(job.SerializeAsString());
  return batch;
}

struct Store : testing::Test {
  TemporaryFolder folder;
  std::string path = folder.path + "/store.db";
};

TEST_F(Store, KeepsAnyBytesAndEachScriptOnce) {
  const std::string script("'; DROP TABLE queue; \0\xFF", 23);
  StoreWriter(path).Commit(std::array{Submitting(1, "a", script), Submitting(2, script, script)});
  EXPECT_EQ(StoreWriter(path).Load().jobs_size(), 2);
  StoreReader reader(path);
  EXPECT_EQ(reader.FindKey(script), JobId{2});
  pb::Job second;
  second.set_id(2);
  EXPECT_EQ(reader.SubmissionOf(second).script(), script);

  Database database(path, Database::Access::kRead);
  Rows count = database.Query("SELECT count(*) FROM contents WHERE bytes = ?", script);
  ASSERT_TRUE(count.Next());
  EXPECT_EQ(count.Integer(0), 1);
}

TEST_F(Store, AnEndedJobLeavesTheQueueAndCanStillBeFound) {
  pb::Batch ending = Submitting(1, "a");
  ending.clear_submissions();
  ending.mutable_jobs(0)->set_kind(pb::JobChange::END);
  StoreWriter writer(path);
  writer.Commit(std::array{Submitting(1, "a"), ending});
  EXPECT_EQ(writer.Load().jobs_size(), 0);
  EXPECT_TRUE(StoreReader(path).FindJob(JobId{1}));
}

TEST_F(Store, TheLogStartsOverUnderCommitsThatNeverPause) {
  constexpr std::uintmax_t kThreshold = std::uintmax_t{Checkpointer::kPagesInTheLog} * 4096;
  StoreWriter writer(path);
  const std::string filler(200'000, 'x');
  std::uint32_t jobs = 0;
  const auto size_of = [&](const char* suffix) { return std::filesystem::file_size(path + suffix); };
  // Only a log that has been written over can be smaller than what has gone through it.
  while (jobs < 5000 && size_of("-wal") + kThreshold > jobs * filler.size()) {
    ++jobs;
    pb::Batch batch = Submitting(jobs, std::to_string(jobs), std::to_string(jobs));
    batch.mutable_submissions(0)->mutable_submission()->set_script(filler);
    writer.Commit({&batch, 1});
  }
  EXPECT_LT(jobs, 5000);
  EXPECT_EQ(writer.Load().jobs_size(), jobs);
  Database database(path, Database::Access::kRead);
  Rows check = database.Query("PRAGMA integrity_check");
  ASSERT_TRUE(check.Next());
  EXPECT_EQ(check.Bytes(0), "ok");
}

TEST_F(Store, AReaderThatStaysStopsNoCommitAndKeepsItsView) {
  StoreWriter writer(path);
  Database reader(path, Database::Access::kRead);
  const auto count = [&] {
    Rows rows = reader.Query("SELECT count(*) FROM queue");
    return rows.Next() ? rows.Integer(0) : -1;
  };
  reader.Run("BEGIN");
  EXPECT_EQ(count(), 0);
  constexpr std::uint32_t kPagesOfAJob = 250;
  constexpr std::uint32_t kJobs = 3 * Checkpointer::kPagesInTheLog / kPagesOfAJob;  // Past where it is waited for.
  for (std::uint32_t job = 1; job <= kJobs; ++job) {
    pb::Batch batch = Submitting(job, std::to_string(job), std::to_string(job));
    batch.mutable_submissions(0)->mutable_submission()->set_script(std::string(std::size_t{kPagesOfAJob} * 4096, 'x'));
    writer.Commit({&batch, 1});
  }
  EXPECT_EQ(count(), 0);
  reader.Run("COMMIT");
  EXPECT_EQ(count(), kJobs);
}

TEST_F(Store, AScriptGoesWithItsLastUseWhetherOrNotThatWasCounted) {
  StoreWriter writer(path);
  const auto purge = [&](std::uint32_t id) {
    pb::Batch batch;
    batch.add_upkeep()->add_purged()->set_job(id);
    writer.Commit({&batch, 1});
  };
  const auto copies = [&] {
    Database database(path, Database::Access::kRead);
    Rows count = database.Query("SELECT count(*) FROM contents WHERE bytes = ?", std::string_view("shared"));
    return count.Next() ? count.Integer(0) : -1;
  };
  writer.Commit(std::array{Submitting(1, "a", "shared"), Submitting(2, "b", "shared")});
  purge(1);
  writer.Commit(std::array{Submitting(3, "c", "shared")});
  purge(2);
  EXPECT_EQ(copies(), 1);
  purge(3);
  EXPECT_EQ(copies(), 0);
  writer.Commit(std::array{Submitting(4, "d", "another"), Submitting(5, "e", "shared")});
  EXPECT_EQ(StoreReader(path).ReadSubmission(JobId{5}, true).script(), "shared");
}

TEST_F(Store, AScriptOfACommitThatFailedIsStoredAnew) {
  StoreWriter writer(path);
  EXPECT_THROW(writer.Commit(std::array{Submitting(1, "a", "x"), Submitting(2, "b", "x"), Submitting(3, "a", "x")}),
               StoreError);
  writer.Commit(std::array{Submitting(1, "a", "y"), Submitting(2, "b", "x")});
  EXPECT_EQ(StoreReader(path).ReadSubmission(JobId{2}, true).script(), "x");
}

TEST_F(Store, ShortcutsChangeNoAnswer) {
  Dice dice(1);
  const auto key_of = [now = std::time(nullptr)](std::uint32_t id) {
    return id % 7 == 0 ? fmt::format("z{}", id) : fmt::format("{:08x}{}", now + id % 5 * 20 - 40, id);
  };
  const auto owner_of = [](std::uint32_t id) { return id % 3 == 0 ? 0 : id % 20; };
  std::uint32_t last = 0;
  for (int life = 0; life < 3; ++life) {
    Shortcuts shortcuts;
    StoreWriter writer(path, nullptr, &shortcuts);
    writer.Load();
    std::vector<pb::Batch> batches;
    for (std::uint32_t change = 0; change < 1500; ++change) {
      const bool is_new = last == 0 || dice.Below(2) == 0;
      const std::uint32_t id = is_new ? ++last : 1 + dice.Below(last);
      pb::Batch& batch = batches.emplace_back(Submitting(id, key_of(id)));
      pb::JobChange& job = *batch.mutable_jobs(0);
      job.set_uid(owner_of(id));
      job.set_attempt(change + 1500 * life);
      if (!is_new) batch.clear_submissions();
      if (!is_new && dice.Below(3) > 0) job.set_kind(pb::JobChange::END);
      if (dice.Below(300) == 0) writer.Commit(std::exchange(batches, {}));
    }
    writer.Commit(batches);
    shortcuts.owners.ForgetSome(QueueOwners::Clock::now() + 2 * QueueOwners::kLingering);

    StoreReader plain(path);
    StoreReader quick(path, &shortcuts);
    const auto jobs_of = [&](StoreReader& reader, std::uint32_t uid) {
      std::vector<std::string> jobs;
      for (std::int64_t after = 0; reader.ScanQueue(after, uid, [&](std::string_view job) {
             jobs.emplace_back(job);
             return dice.Below(10) > 0;
           });) {
      }
      return jobs;
    };
    for (std::uint32_t uid = 0; uid < 20; ++uid) {
      EXPECT_THAT(jobs_of(quick, uid), testing::AllOf(testing::Not(IsEmpty()), jobs_of(plain, uid)));
      if (const auto known = shortcuts.owners.JobsAfter(uid, 0); known && uid > 0)
        EXPECT_EQ(known->size(), jobs_of(plain, uid).size());
    }
    for (std::uint32_t id = 1; id < last + 50; ++id) ASSERT_EQ(quick.FindKey(key_of(id)), plain.FindKey(key_of(id)));
    EXPECT_FALSE(shortcuts.keys.MayHave(fmt::format("{:08x}new", std::time(nullptr))));
  }
}

TEST(QueueOwners, AJobIsKeptForSnapshotsFromBeforeItsLastEnd) {
  QueueOwners owners;
  const QueueOwners::Clock::time_point start;
  const auto known_after = [&](int lingerings) {
    owners.ForgetSome(start + lingerings * QueueOwners::kLingering + std::chrono::seconds{1});
    return *owners.JobsAfter(7, 0);
  };
  for (const std::uint32_t id : {1, 2, 3}) {
    owners.Enter(7, id);
    owners.Leave(7, id, start);
  }
  owners.Enter(7, 2);
  owners.Enter(7, 3);
  owners.Leave(7, 3, start + QueueOwners::kLingering);
  EXPECT_THAT(known_after(0), ElementsAre(1, 2, 3));
  EXPECT_THAT(known_after(1), ElementsAre(2, 3));
  EXPECT_THAT(known_after(2), ElementsAre(2));
}

TEST_F(Store, ACommitThatFailsWritesNothing) {
  StoreWriter writer(path);
  EXPECT_THROW(writer.Commit(std::array{Submitting(1, "same key"), Submitting(2, "same key")}), StoreError);
  EXPECT_EQ(writer.Load().jobs_size(), 0);
}

TEST_F(Store, AfterAFailureEveryBatchIsRefusedUntilRecovery) {
  StoreWriter writer(path);
  Committer committer(writer, [](const Error&) {});
  const auto commit = [&](pb::Batch batch) {
    auto stored = std::make_shared<std::promise<bool>>();
    committer.Add(std::move(batch), [stored](const Status& status) { stored->set_value(static_cast<bool>(status)); });
    return stored->get_future().get();
  };
  EXPECT_TRUE(commit(Submitting(1, "a")));
  EXPECT_FALSE(commit(Submitting(2, "a")));
  EXPECT_FALSE(commit(Submitting(3, "b")));
  EXPECT_EQ(committer.Recover().jobs_size(), 1);
  EXPECT_TRUE(commit(Submitting(2, "b")));
}

TEST_F(Store, RefusesANewerFormatAndAnotherProgramsDatabase) {
  const auto open = [&] { const StoreWriter writer(path); };
  open();
  Database(path, Database::Access::kWrite).RunScript("PRAGMA user_version = 999");
  EXPECT_THAT(open, testing::ThrowsMessage<StoreError>(HasSubstr("from a newer Sluice")));
  Database(path, Database::Access::kWrite).RunScript("PRAGMA application_id = 1");
  EXPECT_THAT(open, testing::ThrowsMessage<StoreError>(HasSubstr("not a Sluice store")));
}

}  // namespace
}  // namespace sluice
