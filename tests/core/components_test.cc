// Heterogeneous jobs.
#include "support/site.h"

namespace sluice {
namespace {

using Action = pb::ControlJobs;

constexpr const char* kTwoKinds = R"(
SlurmdTimeout=60
ReturnToService=2
NodeName=a[1-2],b1 CPUs=2 RealMemory=1000
PartitionName=a Nodes=a[1-2] Default=YES
PartitionName=b Nodes=b1
)";

TEST(Components, AllWaitForTheLastAndOnlyShortJobsUseTheirNodesMeanwhile) {
  Site site(kTwoKinds);
  const JobId blocker = site.Sbatch("-p b -n2 -t 60");
  site.Sbatch("-n4 -t 10 : -p b");
  site.Sbatch("-t 61");
  site.Finish(site.Sbatch("-t 60"));
  EXPECT_EQ(site.Queue(), "1 R, 2+0 Resources, 2+1 Resources, 4 Priority");
  site.Finish(blocker);
  EXPECT_EQ(site.Queue(), "2+0 R, 2+1 R, 4 Resources");
}

TEST(Components, OneThatIsHeldBackIsTheOthersReasonToWait) {
  Site site(kTwoKinds);
  site.Sbatch("--hold");
  site.Sbatch("-n1 : -d afterok:1");
  EXPECT_EQ(site.Queue(), "1 JobHeldUser, 2+0 Dependency, 2+1 Dependency");
}

TEST(Components, TheyShareANodeOnlyIfTheyMustAndAreRefusedIfTheyCannotAllFit) {
  Site site(kTwoKinds);
  site.Sbatch("-n1 : -w a1");
  EXPECT_EQ(site.Describe(site.Find("1+0")), "RUNNING on a2");
  site.Sbatch("-p b : -p b");
  EXPECT_EQ(site.Queue(), "1+0 R, 1+1 R, 3+0 R, 3+1 R");
  EXPECT_THAT(site.RefusalOf("-p b -n2 : -p b").hint(), HasSubstr("not all of them at once"));
}

TEST(Components, OneThatIsHeldKeepsTheOthersFromStartingAndFromHoldingNodes) {
  Site site(kTwoKinds);
  site.Sbatch("-n4 --hold : -p b");
  ASSERT_TRUE(site.Order(Action::RELEASE, "1+0"));
  EXPECT_EQ(site.Describe(site.Sbatch("")), "RUNNING on a1");
}

TEST(Components, AFailedNodeRequeuesThemAllAndTheyWaitForItToReturn) {
  Site site(kTwoKinds);
  site.Sbatch("-n4 : -p b");
  site.Reboot(site.Named("b1"));
  site.Advance(2min);
  EXPECT_EQ(site.Queue(), "1+0 ReqNodeNotAvail, 1+1 ReqNodeNotAvail");
  const JobId other = site.Sbatch("");
  site.Connect(site.Named("b1"));
  site.Finish(other);
  EXPECT_EQ(site.Queue(), "1+0 R, 1+1 R");
  EXPECT_EQ(site.Row(JobId{1}).job().attempt(), 1);
}

TEST(Components, TheScriptsEndEndsAllButAnotherMayEndAlone) {
  Site site(kTwoKinds);
  site.Sbatch("-n1 : -n1 : -p b");
  site.Sbatch("-d afterany:1");
  ASSERT_TRUE(site.Order(Action::CANCEL, "1+1"));
  EXPECT_EQ(site.Queue(), "1+0 R, 1+2 R, 4 Dependency");
  EXPECT_EQ(site.Order(Action::REQUEUE, "1").error().code(), Refusal::PART_OF_A_WHOLE);
  site.Finish(JobId{1});
  EXPECT_EQ(site.Describe(JobId{3}), "COMPLETED");
  ASSERT_TRUE(site.Order(Action::REQUEUE, "1"));
  EXPECT_EQ(site.Queue(), "1+0 R, 1+1 R, 1+2 R, 4 R");
}

}  // namespace
}  // namespace sluice
