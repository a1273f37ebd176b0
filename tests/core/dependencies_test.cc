#include "model/job.h"
#include "support/site.h"

namespace sluice {
namespace {

using Action = pb::ControlJobs;

constexpr const char* kRoomy =
    "MaxJobCount=30000\nNodeName=n1 CPUs=16 RealMemory=10000\nPartitionName=main Nodes=ALL Default=YES\n";

TEST(Dependencies, AParentThatEndedLongAgoIsJudgedFromTheHistory) {
  Site site(kRoomy);
  site.Finish(site.Sbatch(""));
  site.Sbatch("-a 1-2");
  site.Finish(site.Find("2_1"), 1);
  site.Finish(site.Find("2_2"));
  site.Advance(24h * 400);
  site.CrashAndRestartController();
  for (const std::string list : {"afterok:1", "afternotok:1", "afterok:2", "afterok:2_2", "afternotok:2"})
    site.Sbatch("-d " + list);
  EXPECT_EQ(site.Queue(), "4 R, 5 DependencyNeverSatisfied, 6 DependencyNeverSatisfied, 7 R, 8 R");
  EXPECT_EQ(site.RefusalOf("-d afterok:2_3").hint(), "job 2 has no task 3");
}

TEST(Dependencies, AJobKilledForMemoryIsNotOk) {
  Site site(kRoomy);
  site.Sbatch("");
  site.Sbatch("-d afterok:1");
  site.Sbatch("-d afternotok:1");
  pb::NodeMessage report;
  report.add_ended()->mutable_id()->set_job(1);
  report.mutable_ended(0)->set_cause(pb::AttemptEnd::OUT_OF_MEMORY);  // With an exit code of 0.
  site.Do([&](Cluster& cluster, Time now) { return cluster.NodeReported(NodeId{0}, report, now), true; });
  EXPECT_EQ(site.Queue(), "2 DependencyNeverSatisfied, 3 R");
}

TEST(Dependencies, ADelayCountsFromTheParentsStartAndSurvivesARestart) {
  Site site(kRoomy);
  site.Sbatch("--hold");
  site.Sbatch("-d after:1+10");
  site.Advance(1h);
  ASSERT_TRUE(site.Order(Action::RELEASE, "1"));
  site.Advance(10min - 1s);
  site.Sbatch("-d after:1+10");
  site.CrashAndRestartController();
  EXPECT_EQ(site.Queue(), "1 R, 2 Dependency, 3 Dependency");
  site.Advance(1s);
  EXPECT_EQ(site.Queue(), "1 R, 2 R, 3 R");
}

TEST(Dependencies, ARequeueIsNoEndAndOnlyTheLastAttemptOfATaskCounts) {
  Site site(kRoomy);
  site.Sbatch("-a 1-2");
  site.Sbatch("-d afterok:1");
  ASSERT_TRUE(site.Order(Action::REQUEUE, "1_2"));
  site.Finish(site.Find("1_1"), 1);
  site.CrashAndRestartController();
  ASSERT_TRUE(site.Order(Action::REQUEUE, "1_1"));
  site.Finish(site.Find("1_1"));
  EXPECT_EQ(site.Queue(), "1_2 R, 3 Dependency");
  site.Finish(site.Find("1_2"));
  EXPECT_EQ(site.Queue(), "3 R");
}

TEST(Dependencies, TasksFollowTheirCounterpartsEvenThoseThatEndedBefore) {
  Site site(kRoomy);
  site.Sbatch("-a 1-5");
  site.Finish(site.Find("1_1"));
  site.Finish(site.Find("1_2"), 1);
  site.CrashAndRestartController();
  site.Sbatch("-a 1-7 -d aftercorr:1");
  EXPECT_EQ(site.Queue(), "1_3 R, 1_4 R, 1_5 R, 6_1 R, 6_2 DependencyNeverSatisfied, 6_[3-7] Dependency");
  site.Finish(site.Find("1_4"));
  EXPECT_EQ(site.Describe(site.Find("6_4")), "RUNNING on n1");
  ASSERT_TRUE(site.Order(Action::CANCEL, "1"));
  EXPECT_EQ(site.Describe(site.Find("6_7")), "PENDING (DependencyNeverSatisfied)");
}

TEST(Dependencies, ACycleIsRefusedAndNamed) {
  Site site(kRoomy);
  site.Sbatch("--hold");
  site.Sbatch("-a 1-2 -d afterok:1");
  site.Sbatch("-d afterany:2_2");
  const OrRefusal<> refused = site.Update("1", "Dependency=afterok:3");
  EXPECT_EQ(refused.error().code(), Refusal::CIRCULAR_DEPENDENCY);
  EXPECT_EQ(refused.error().hint(), "job 1 would wait for 3, which waits for 2_[1-2], which waits for 1");
  EXPECT_FALSE(site.Update("1", "Dependency=after:1"));
  EXPECT_TRUE(site.Update("2_1", "Dependency=afterok:3"));
  const JobId singleton = site.Sbatch("-d singleton");
  EXPECT_FALSE(site.Update("1", "Dependency=afterany:" + std::to_string(singleton.value())));
}

TEST(Dependencies, TaskByTaskConditionsCloseACycleOnlyThroughTheSameTask) {
  Site site(kRoomy);
  site.Sbatch("--hold -a 1-3");
  site.Sbatch("-a 1-3 -d aftercorr:1");
  EXPECT_TRUE(site.Update("1_2", "Dependency=afterok:2_1"));
  EXPECT_FALSE(site.Update("1_1", "Dependency=afterok:2_2"));
  EXPECT_FALSE(site.Update("1_3", "Dependency=afterok:2"));
}

TEST(Dependencies, SingletonsTakeTurnsByUserAndName) {
  Site site(kRoomy);
  for (const Caller& caller : {kAda, kAda, kAda, kBen}) site.Sbatch("-J x -d singleton", caller);
  site.CrashAndRestartController();
  EXPECT_EQ(site.Queue(), "1 R, 2 Dependency, 3 Dependency, 4 R");
  ASSERT_TRUE(site.Order(Action::REQUEUE, "1"));
  ASSERT_TRUE(site.Update("3", "JobName=y"));
  EXPECT_EQ(site.Queue(), "1 R, 2 Dependency, 3 R, 4 R");
  site.Finish(JobId{1}, 1);
  EXPECT_EQ(site.Queue(), "2 R, 3 R, 4 R");
}

TEST(Dependencies, TheSiteMayCancelWhatCanNeverStartUnlessTheJobSaysNo) {
  Site site(std::string(kRoomy) + "DependencyParameters=kill_invalid_depend");
  site.Sbatch("");
  site.Sbatch("-d afterok:1 --kill-on-invalid-dep=no");
  for (int parent = 1; parent < 3000; parent += parent == 1 ? 2 : 1)
    site.Sbatch("-d afterok:" + std::to_string(parent));
  site.Finish(JobId{1}, 1);
  EXPECT_EQ(site.Queue(), "2 DependencyNeverSatisfied");
}

// What is written is a measure of the work that cannot be thrown off by a busy machine.
TEST(Dependencies, AChainAndAFanInCostInProportionToTheirLength) {
  const auto bytes_for_each_job = [](std::uint32_t jobs) {
    Site site(kRoomy);
    std::string all = "afterok:" + std::to_string(site.Sbatch("").value());
    for (std::uint32_t parent = 1; parent < jobs; ++parent)
      all += ":" + std::to_string(site.Sbatch("-d afterok:" + std::to_string(parent)).value());
    const JobId last = site.Sbatch("-d " + all);
    for (std::uint32_t job = 1; job <= jobs; ++job) site.Finish(JobId{job});
    EXPECT_EQ(site.Describe(last), "RUNNING on n1");
    return static_cast<double>(site.disk().bytes_written()) / jobs;
  };
  EXPECT_LT(bytes_for_each_job(10'000), 1.1 * bytes_for_each_job(500));
}

TEST(Dependencies, ALookUpThatAnEndHasOvertakenIsDoneAgain) {
  Site site(kRoomy);
  const JobId parent = site.Sbatch("");
  NewJob fresh = *NewJob::From(SubmissionFor("-d afterok:1"), kAda.uid);
  site.disk().LookUp(fresh.history);
  site.Finish(parent);
  const auto submit = [&](Cluster& cluster, Time now) { return cluster.Submit(kAda, fresh, now); };
  EXPECT_EQ(site.Do(submit).error().code(), Refusal::ASK_AGAIN);
  site.disk().LookUp(fresh.history);
  ASSERT_TRUE(site.Do(submit));
  EXPECT_EQ(site.Queue(), "2 R");
}

}  // namespace
}  // namespace sluice
