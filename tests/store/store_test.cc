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
