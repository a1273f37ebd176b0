#include "support/site.h"

namespace sluice {
namespace {

constexpr const char* kTwoGpuNodes =
    "NodeName=gpu[1-2] CPUs=8 RealMemory=8000 Gres=gpu:4\nPartitionName=main Nodes=ALL Default=YES\n";
constexpr const char* kOneCpu = "NodeName=n1 CPUs=1 RealMemory=1000\nPartitionName=main Nodes=ALL Default=YES\n";

TEST(Scheduling, ShortJobFillsTheGapWithoutDelayingTheWideJob) {
  Site site(kTwoGpuNodes);
  const JobId first = site.Sbatch("-w gpu1 --gres=gpu:4 --time=60");
  const JobId wide = site.Sbatch("--nodes=2 --gres=gpu:4 --time=30");
  const JobId slow = site.Sbatch("--gres=gpu:1 --time=90");
  const JobId brief = site.Sbatch("--gres=gpu:1 --time=20");
  EXPECT_EQ(site.Describe(brief), "RUNNING on gpu2");
  EXPECT_EQ(site.Describe(wide), "PENDING (Resources)");
  EXPECT_EQ(site.Describe(slow), "PENDING (Priority)");
  EXPECT_EQ(FromUnix(site.Row(wide).expected_start()), site.now() + 60min);

  site.CrashAndRestartController();
  site.Advance(10min);
  site.Finish(brief);
  site.Finish(first);
  EXPECT_EQ(site.Describe(wide), "RUNNING on gpu[1-2]");
}

TEST(Scheduling, NothingJumpsTheQueueWithTheBuiltinScheduler) {
  Site site(std::string(kTwoGpuNodes) + "SchedulerType=sched/builtin");
  site.Sbatch("-w gpu1 --exclusive -t 60");
  site.Sbatch("-N2 --exclusive -t 30");
  EXPECT_EQ(site.Describe(site.Sbatch("-t 1")), "PENDING (Priority)");
}

TEST(Scheduling, JobsStartInOrderOfNicenessThenAge) {
  Site site(kOneCpu);
  const JobId blocker = site.Sbatch("");
  const JobId nice = site.Sbatch("--nice=5");
  const JobId older = site.Sbatch("", kBen);
  const JobId newer = site.Sbatch("");
  JobId running = blocker;
  for (const JobId next : {older, newer, nice}) {
    site.Finish(std::exchange(running, next));
    EXPECT_EQ(site.Describe(next), "RUNNING on n1");
  }
}

TEST(Scheduling, AJobThatNeedsADrainedNodeHoldsNoOneUp) {
  Site site(kTwoGpuNodes);
  ASSERT_TRUE(site.UpdateNodes(kRoot, "gpu2", pb::UpdateNodes::DRAIN));
  const JobId wide = site.Sbatch("-N2");
  EXPECT_EQ(site.Describe(wide), "PENDING (ReqNodeNotAvail)");
  EXPECT_EQ(site.Describe(site.Sbatch("")), "RUNNING on gpu1");
  ASSERT_TRUE(site.UpdateNodes(kRoot, "gpu2", pb::UpdateNodes::RESUME));
  EXPECT_EQ(site.Describe(wide), "RUNNING on gpu[1-2]");
}

TEST(Scheduling, FindsTheOneJobThatFitsDeepInTheQueue) {
  Site site(kTwoGpuNodes);
  site.Sbatch("-w gpu1 -c8 -t 600");
  site.Sbatch("-w gpu2 -c6 -t 600");
  const JobId leaving = site.Sbatch("-w gpu2 -c2 -t 600");
  for (int index = 0; index < 1000; ++index)
    site.Sbatch("-c" + std::to_string(3 + index % 5) + " -t " + std::to_string(1 + index));
  const JobId small = site.Sbatch("-c2 -t 5");
  site.Finish(leaving);
  EXPECT_EQ(site.Describe(small), "RUNNING on gpu2");
}

TEST(Placement, GivesCoresNearTheGpuWhenAsked) {
  Site site(
      "NodeName=g Sockets=2 CoresPerSocket=4 RealMemory=8000 Gres=gpu:1\nPartitionName=main Nodes=ALL Default=YES",
      "Name=gpu File=/dev/nvidia0 Cores=4-7");
  const JobId job = site.Sbatch("--gpus=1 -c2 --gres-flags=enforce-binding");
  EXPECT_THAT(site.Row(job).job().allocation().shares(0).cores(), ElementsAre(4, 5));
}

TEST(Admission, ARefusalSaysWhatWouldWork) {
  Site site(
      "NodeName=small CPUs=4 RealMemory=4000\nNodeName=big CPUs=64 RealMemory=256000 "
      "Features=fat\nEnforcePartLimits=ALL\n"
      "PartitionName=small Nodes=small MaxTime=60\nPartitionName=big Nodes=big");
  EXPECT_THAT(site.RefusalOf("").hint(), HasSubstr("the partitions are: small, big"));
  EXPECT_THAT(site.RefusalOf("-p small --mem=8G").hint(),
              HasSubstr("the largest node there has 4 CPUs, 4000M of memory"));
  EXPECT_THAT(site.RefusalOf("-p small --mem=8G").hint(), HasSubstr("would fit in partition big"));
  EXPECT_THAT(site.RefusalOf("-p small -t 61").hint(), HasSubstr("--time=01:00:00"));
  EXPECT_THAT(site.RefusalOf("-p big -C FAT").hint(), HasSubstr("those here are: fat"));
}

TEST(Admission, APartitionLimitOnlyHoldsAJobBackUnlessItIsEnforced) {
  Site site("NodeName=n1 RealMemory=1000\nPartitionName=main Nodes=ALL Default=YES MaxTime=60");
  const JobId job = site.Sbatch("-t 90");
  EXPECT_EQ(site.Describe(job), "PENDING (PartitionTimeLimit)");
  site.CrashAndRestartController(SiteConfig(kOneCpu));
  EXPECT_EQ(site.Describe(job), "RUNNING on n1");
}

TEST(Admission, AJobNeedsOneOfItsUsersAccountsWhereThatIsEnforced) {
  Site site(std::string(kOneCpu) + "AccountingStorageEnforce=associations");
  EXPECT_EQ(site.RefusalOf("").code(), Refusal::INVALID_ACCOUNT);

  pb::AddAccounts request;
  pb::Directory& additions = *request.mutable_additions();
  additions.add_users()->set_name("ada");
  additions.mutable_users(0)->set_default_account("root");
  additions.add_associations()->set_user("ada");
  additions.mutable_associations(0)->set_account("root");
  EXPECT_FALSE(site.Do([&](Cluster& cluster, Time now) { return cluster.AddAccounts(kAda, request, now); }));
  EXPECT_TRUE(site.Do([&](Cluster& cluster, Time now) { return cluster.AddAccounts(kRoot, request, now); }));

  site.CrashAndRestartController();
  EXPECT_EQ(site.Row(site.Sbatch("")).job().request().account(), "root");
  EXPECT_THAT(site.RefusalOf("-A other").hint(), HasSubstr("ada may use these accounts: root"));
}

TEST(Admission, TheQueueIsBounded) {
  Site site(std::string(kOneCpu) + "MaxJobCount=2");
  const JobId first = site.Sbatch("");
  site.Sbatch("");
  EXPECT_EQ(site.RefusalOf("").code(), Refusal::QUEUE_FULL);
  site.Finish(first);
  EXPECT_EQ(site.Describe(site.Sbatch("")), "PENDING (Resources)");
}

}  // namespace
}  // namespace sluice
