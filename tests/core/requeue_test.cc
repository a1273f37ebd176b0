// Requeueing, deadlines, shorter and longer limits, and updates.
#include "model/job.h"
#include "support/site.h"

namespace sluice {
namespace {

using Action = pb::ControlJobs;

const std::string kLoneNode = "NodeName=n1 CPUs=2 RealMemory=1000\nPartitionName=main Nodes=ALL Default=YES\n";

std::vector<std::string> AttemptsOf(const Site& site, JobId job) {
  std::vector<std::string> states;
  for (auto [at, end] = site.disk().history().equal_range(job); at != end; ++at)
    states.emplace_back(NameOf(at->second.state()).name);
  return states;
}

TEST(Requeue, TheSitesExitCodesRequeueOrHoldAJob) {
  Site site(kLoneNode + "RequeueExit=10-12,99\nRequeueExitHold=7");
  const JobId job = site.Sbatch("");
  site.Finish(job, 11);
  EXPECT_EQ(site.Row(job).job().restart_cause(), "it exited with 11, which is in RequeueExit");
  site.Finish(job, 7);
  EXPECT_EQ(StateNameOf(site.Row(job).job()).name, "SPECIAL_EXIT");
  ASSERT_TRUE(site.Order(Action::RELEASE, "1"));
  site.Finish(job, 13);
  EXPECT_THAT(AttemptsOf(site, job), ElementsAre("REQUEUED", "REQUEUED", "FAILED"));
  site.Finish(site.Sbatch("--no-requeue"), 99);
  EXPECT_EQ(site.Queue(), "");
}

TEST(Requeue, AJobThatKeepsComingStraightBackIsSlowedDown) {
  Site site(kLoneNode + "RequeueExit=1");
  const JobId job = site.Sbatch("");
  for (int turn = 0; turn < 100; ++turn) site.Finish(job, 1);
  EXPECT_EQ(site.Describe(job), "PENDING (BeginTime)");
  site.Advance(10s);
  EXPECT_EQ(site.Describe(job), "RUNNING on n1");
}

TEST(Requeue, ACancelWinsWhicheverComesFirstAndATimeoutDoesNot) {
  Site site(kLoneNode);
  site.node(NodeId{0}).obeys_terminate = false;
  const JobId first = site.Sbatch("");
  const JobId second = site.Sbatch("");
  ASSERT_TRUE(site.Order(Action::REQUEUE, "1") && site.Order(Action::CANCEL, "1") && site.Order(Action::CANCEL, "2"));
  EXPECT_FALSE(site.Order(Action::REQUEUE, "2"));
  site.Finish(first);
  site.Finish(second);
  EXPECT_EQ(site.Queue(), "");

  const JobId slow = site.Sbatch("-t 1");
  site.Advance(61s);
  ASSERT_TRUE(site.Order(Action::REQUEUE, "3"));
  site.CrashAndRestartController();
  site.Finish(slow);
  EXPECT_EQ(site.Queue(), "3 R");
}

TEST(Time, AJobIsCutToFitAGapButNotBelowItsLeast) {
  Site site(kLoneNode);
  site.Sbatch("-t 60");
  site.Sbatch("-n 2 -t 60");
  const JobId too_long = site.Sbatch("-t 120 --time-min=61");
  const JobId flexible = site.Sbatch("-t 120 --time-min=30");
  EXPECT_EQ(site.Describe(too_long), "PENDING (Priority)");
  EXPECT_EQ(site.Describe(flexible), "RUNNING on n1");
  EXPECT_EQ(LimitOf(site.Row(flexible).job()).minutes(), 60);
}

TEST(Time, AHeldJobStillMissesItsDeadline) {
  Site site(kLoneNode);
  pb::JobRequest request = RequestFor("-t 10");
  request.set_deadline(ToUnix(site.now() + 1h));
  const JobId job = *site.Submit(kAda, request, true);
  site.CrashAndRestartController();
  site.Advance(50min);
  EXPECT_EQ(site.Describe(job), "PENDING (JobHeldUser)");
  site.Advance(1s);
  EXPECT_EQ(site.Describe(job), "DEADLINE");
}

TEST(Time, OverTimeLimitLetsAJobRunOn) {
  Site site(kLoneNode + "OverTimeLimit=5\nPartitionName=strict Nodes=ALL OverTimeLimit=0");
  site.Sbatch("-t 10");
  site.Sbatch("-t 10 -p strict");
  site.Advance(15min);
  EXPECT_EQ(site.Queue(), "1 R");
  site.Advance(1s);
  EXPECT_EQ(site.Queue(), "");
}

TEST(Update, MoreTimeMovesBothTheWarningAndTheEnd) {
  Site site(kLoneNode);
  const JobId job = site.Sbatch("-t 10 --signal=USR1@60");
  site.Advance(10min);
  EXPECT_EQ(site.Update("1", "TimeLimit+=10").error().code(), Refusal::ACCESS_DENIED);
  ASSERT_TRUE(site.Update("1", "TimeLimit+=10", kRoot));
  site.Advance(10min);
  EXPECT_EQ(site.node(NodeId{0}).signals.size(), 2);
  EXPECT_EQ(site.Describe(job), "RUNNING on n1");
  site.Advance(1s);
  EXPECT_EQ(site.Describe(job), "TIMEOUT");
}

TEST(Update, AnEndTimeBecomesALimitAndANewNameMovesNoFile) {
  Site site(kLoneNode);
  const JobId job = site.Sbatch("-t 10 -J old");
  pb::ControlJobs control;
  control.set_action(Action::UPDATE);
  control.mutable_update()->set_end_time(site.Row(job).job().allocation().start_time() + 61);
  ASSERT_TRUE(site.Control(kAda, "1", control));
  EXPECT_EQ(LimitOf(site.Row(job).job()).minutes(), 2);
  ASSERT_TRUE(site.Update("1", "JobName=new"));
  pb::JobDetails details;
  details.set_output("/%x");
  EXPECT_EQ(StreamPathsOf(site.Row(job).job(), details).output, "/old");
}

TEST(Update, ADefaultTimeLimitMovesWithItsJob) {
  Site site(kLoneNode + "PartitionName=short Nodes=ALL DefaultTime=10\n");
  const JobId job = site.Sbatch("--hold -p short");
  ASSERT_TRUE(site.Update("1", "Partition=main"));
  EXPECT_EQ(LimitOf(site.Row(job).job()).minutes(), 10);
}

TEST(Update, ARefusedOneChangesNothingAndNoneCanChangeWhoTheJobRunsAs) {
  Site site(kLoneNode);
  const JobId job = site.Sbatch("--hold");
  const std::string before = site.Row(job).job().SerializeAsString();
  EXPECT_FALSE(site.Update("1", "MinMemoryNode=1T"));
  EXPECT_FALSE(site.Update("1", "Comment=x", kBen));
  EXPECT_FALSE(site.Update("1", "AdminComment=x"));
  pb::ControlJobs forged;
  forged.set_action(Action::UPDATE);
  forged.mutable_update()->mutable_details()->add_groups(0);
  forged.mutable_update()->mutable_request()->set_interactive(true);
  ASSERT_TRUE(site.Control(kAda, "1", forged));
  EXPECT_EQ(site.Row(job).job().SerializeAsString(), before);
}

}  // namespace
}  // namespace sluice
