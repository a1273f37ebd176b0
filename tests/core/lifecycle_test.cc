#include <csignal>

#include "support/site.h"

namespace sluice {
namespace {

constexpr const char* kTwoNodes =
    "SlurmdTimeout=60\nNodeName=n[1-2] CPUs=1 RealMemory=1000\nPartitionName=main Nodes=ALL Default=YES\n";

TEST(Lifecycle, AJobIsWarnedAndThenEndedAtItsLimit) {
  Site site(kTwoNodes);
  const JobId job = site.Sbatch("-t 10 --signal=B:USR1@120");
  site.Advance(8min);
  EXPECT_THAT(site.node(site.Named("n1")).signals, IsEmpty());
  site.Advance(1s);
  site.CrashAndRestartController();
  site.Advance(119s);
  ASSERT_EQ(site.node(site.Named("n1")).signals.size(), 1);
  EXPECT_EQ(site.node(site.Named("n1")).signals[0].number(), SIGUSR1);
  EXPECT_EQ(site.Describe(job), "RUNNING on n1");
  site.Advance(1s);
  EXPECT_EQ(site.Describe(job), "TIMEOUT");
}

TEST(Lifecycle, AWarningThatFallsDueWhileItsNodeIsOutOfTouchComesOnItsReturn) {
  Site site(kTwoNodes);
  site.Sbatch("-t 10 --signal=B:USR1@120");
  site.Advance(8min);
  site.Disconnect(site.Named("n1"));
  site.Advance(5s);
  site.Connect(site.Named("n1"));
  EXPECT_EQ(site.node(site.Named("n1")).signals.size(), 1);
}

TEST(Lifecycle, ResourcesStayTakenUntilTheProcessesHaveGone) {
  Site site(kTwoNodes);
  site.node(site.Named("n1")).obeys_terminate = false;
  const JobId stubborn = site.Sbatch("-w n1");
  const JobId next = site.Sbatch("-w n1");
  ASSERT_TRUE(site.Control(kAda, stubborn, pb::ControlJobs::CANCEL));
  EXPECT_EQ(site.Describe(stubborn), "COMPLETING");
  EXPECT_EQ(site.Describe(next), "PENDING (Resources)");
  site.Finish(stubborn);
  EXPECT_EQ(site.Describe(stubborn), "CANCELLED");
  EXPECT_EQ(site.Describe(next), "RUNNING on n1");
}

TEST(Lifecycle, ABeginTimeSurvivesARestart) {
  Site site(kTwoNodes);
  pb::JobRequest request;
  request.set_begin_time(ToUnix(site.now() + 1h));
  const JobId job = *site.Submit(kAda, request);
  site.CrashAndRestartController();
  site.Advance(1h - 1s);
  EXPECT_EQ(site.Describe(job), "PENDING (BeginTime)");
  site.Advance(1s);
  EXPECT_EQ(site.Describe(job), "RUNNING on n1");
}

TEST(Rights, UsersActOnlyOnTheirOwnJobs) {
  Site site(kTwoNodes);
  const JobId job = *site.Submit(kAda, {}, true);
  for (const auto action :
       {pb::ControlJobs::CANCEL, pb::ControlJobs::SIGNAL, pb::ControlJobs::RELEASE, pb::ControlJobs::HOLD}) {
    EXPECT_FALSE(site.Control(kBen, job, action));
  }
  EXPECT_FALSE(site.UpdateNodes(kBen, "n1", pb::UpdateNodes::DRAIN));
  ASSERT_TRUE(site.Control(kRoot, job, pb::ControlJobs::HOLD));
  ASSERT_TRUE(site.Control(kAda, job, pb::ControlJobs::HOLD));
  EXPECT_FALSE(site.Control(kAda, job, pb::ControlJobs::RELEASE));
  EXPECT_EQ(site.Describe(job), "PENDING (JobHeldAdmin)");
}

TEST(Rights, AComputeNodeSpeaksOnlyForItselfAndItsTenants) {
  Site site(kTwoNodes);
  const auto from_n1 = [](Caller caller) {
    caller.compute_node = "n1";
    return caller;
  };
  const JobId job = site.Sbatch("-w n1", kAda);
  EXPECT_TRUE(site.Submit(from_n1(kAda), {}));
  EXPECT_FALSE(site.Submit(from_n1(kBen), {}));
  EXPECT_FALSE(site.Submit(from_n1(kRoot), {}));
  EXPECT_FALSE(site.Control(from_n1(kRoot), job, pb::ControlJobs::CANCEL));
  EXPECT_FALSE(site.UpdateNodes(from_n1(kRoot), "n2", pb::UpdateNodes::DRAIN));
  EXPECT_TRUE(site.UpdateNodes(from_n1(kRoot), "n1", pb::UpdateNodes::DRAIN));
}

TEST(Rights, ANodeCannotEndAnotherNodesJob) {
  Site site(kTwoNodes);
  const JobId job = site.Sbatch("-w n1");
  pb::NodeMessage report;
  report.add_ended()->mutable_id()->set_job(job.value());
  site.Do([&](Cluster& cluster, Time now) { return cluster.NodeReported(site.Named("n2"), report, now), true; });
  EXPECT_EQ(site.Describe(job), "RUNNING on n1");
}

TEST(Tokens, ServeOnlyTheirOwnNodesOnceEachAndInTime) {
  Site site(kTwoNodes);
  pb::JoinToken token;
  token.set_secret_digest("digest");
  token.set_role(pb::COMPUTE);
  token.set_nodes("n[1-2]");
  token.set_expiry_time(ToUnix(site.now() + 1h));
  EXPECT_FALSE(site.Do([&](Cluster& cluster, Time) { return cluster.AddToken(kAda, token); }));
  ASSERT_TRUE(site.Do([&](Cluster& cluster, Time) { return cluster.AddToken(kRoot, token); }));
  const auto redeem = [&](const char* digest, const char* node, const char* key) {
    return ErrorOf(site.Do([&](Cluster& cluster, Time now) { return cluster.RedeemToken(digest, node, key, now); }));
  };
  EXPECT_THAT(redeem("guess", "n1", "key"), HasSubstr("did not issue"));
  EXPECT_THAT(redeem("digest", "n3", "key"), HasSubstr("not for n3"));
  EXPECT_EQ(redeem("digest", "n1", "key"), "(no error)");
  site.CrashAndRestartController();
  EXPECT_EQ(redeem("digest", "n1", "key"), "(no error)");
  EXPECT_THAT(redeem("digest", "n1", "another key"), HasSubstr("already used"));
  site.Advance(2h);
  EXPECT_THAT(redeem("digest", "n2", "key"), HasSubstr("expired"));
}

TEST(NodeFailure, SilenceMarksANodeDownAndItsJobsFailOrAreRequeued) {
  Site site("SlurmdTimeout=60\nNodeName=n[1-2] CPUs=2 RealMemory=1000\nPartitionName=main Nodes=ALL Default=YES");
  const JobId requeued = site.Sbatch("");
  const JobId failed = site.Sbatch("--no-requeue");
  site.Disconnect(site.Named("n1"));
  site.Advance(59s);
  EXPECT_EQ(site.Describe(requeued), "RUNNING on n1");
  site.Advance(2s);
  EXPECT_EQ(site.Describe(requeued), "RUNNING on n2");
  EXPECT_EQ(site.Describe(failed), "NODE_FAIL");
  EXPECT_TRUE(site.core().nodes()[site.Named("n1")].record.down());

  site.Connect(site.Named("n1"));
  EXPECT_THAT(site.node(site.Named("n1")).running, IsEmpty());
  EXPECT_EQ(site.Describe(requeued), "RUNNING on n2");
}

TEST(NodeFailure, AJobThatEndedOutOfTouchReportsItsTrueStatus) {
  Site site(kTwoNodes);
  const JobId job = site.Sbatch("-t 1");
  site.Advance(50s);
  site.Disconnect(site.Named("n1"));
  site.Finish(job, 7);
  site.Advance(30s);
  site.Connect(site.Named("n1"));
  EXPECT_EQ(site.Describe(job), "FAILED");
  EXPECT_EQ(site.Row(job).job().outcome().exit_code(), 7);
}

TEST(NodeFailure, LosingAnyOfItsNodesEndsAWideJob) {
  Site site(kTwoNodes);
  const JobId job = site.Sbatch("-N2 --no-requeue");
  site.Reboot(site.Named("n2"));
  site.Connect(site.Named("n2"));
  EXPECT_EQ(site.Describe(job), "NODE_FAIL");
  EXPECT_THAT(site.node(site.Named("n1")).running, IsEmpty());
}

TEST(Durability, AFailedCommitLeavesNoTrace) {
  Site site(kTwoNodes);
  site.FailNextCommit();
  EXPECT_EQ(site.Submit(kAda, {}, false, "key").error().code(), Refusal::NOT_STORED);
  EXPECT_THAT(site.disk().queue(), IsEmpty());
  EXPECT_THAT(site.node(site.Named("n1")).starts, IsEmpty());
  EXPECT_EQ(site.Submit(kAda, {}, false, "key")->value(), 1);
}

TEST(Durability, ARetryAfterALostAnswerFindsItsJobWhichStartsOnce) {
  Site site(kTwoNodes);
  site.CrashAfterNextCommit();
  EXPECT_FALSE(site.Submit(kAda, {}, false, "key"));
  const JobId job = *site.Submit(kAda, {}, false, "key");
  EXPECT_EQ(site.disk().queue().size(), 1);
  site.Finish(job);
  site.CrashAndRestartController();
  EXPECT_EQ(*site.Submit(kAda, {}, false, "key"), job);
  EXPECT_THAT(site.node(site.Named("n1")).starts, ElementsAre(testing::Pair(testing::Pair(job.value(), 0), 1)));
}

}  // namespace
}  // namespace sluice
