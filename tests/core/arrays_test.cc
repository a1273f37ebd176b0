#include "support/site.h"

namespace sluice {
namespace {

using Action = pb::ControlJobs;

constexpr const char* kThreeCpus =
    "MaxArraySize=1000001\nNodeName=n1 CPUs=3 RealMemory=1000\nPartitionName=main Nodes=ALL Default=YES\n";

TEST(Arrays, AMillionTasksAreOneSmallRecordUntilTheyStart) {
  for (const std::string tasks : {"1-1000000", "0-999998:2"}) {
    Site site(kThreeCpus);
    const JobId array = site.Sbatch("-a " + tasks);
    EXPECT_EQ(site.disk().queue().size(), 4);
    EXPECT_LT(site.disk().queue().at(array).ByteSizeLong(), 150);
  }
}

TEST(Arrays, TasksStartInOrderAheadOfLaterJobsAndTheLastInheritsTheId) {
  Site site(kThreeCpus);
  site.Sbatch("-a 0-20:5");
  const JobId later = site.Sbatch("");
  EXPECT_EQ(site.Queue(), "1_0 R, 1_5 R, 1_10 R, 1_[15,20] Resources, 5 Priority");
  site.Finish(site.Find("1_5"));
  site.Finish(site.Find("1_0"));
  EXPECT_EQ(site.Queue(), "1_10 R, 1_15 R, 1_20 R, 5 Resources");
  EXPECT_EQ(site.Find("1_20"), JobId{1});
  EXPECT_EQ(site.Describe(later), "PENDING (Resources)");
}

TEST(Arrays, AllThatFitStartInAGapBehindAJobThatWaits) {
  Site site(kThreeCpus);
  site.Sbatch("-t 60");
  site.Sbatch("-n 3");
  site.Sbatch("-a 1-9 -t 10");
  EXPECT_EQ(site.Queue(), "1 R, 2 Resources, 3_1 R, 3_2 R, 3_[3-9] Priority");
}

TEST(Arrays, AThrottleHoldsAcrossRestartsRequeuesAndUpdates) {
  Site site(kThreeCpus);
  site.Sbatch("-a 1-9%2");
  ASSERT_TRUE(site.Update("1_7", "TimeLimit=5"));
  site.CrashAndRestartController();
  EXPECT_EQ(site.Queue(), "1_1 R, 1_2 R, 1_[3-6,8-9%2] JobArrayTaskLimit, 1_7 JobArrayTaskLimit");
  site.Finish(site.Find("1_1"));
  ASSERT_TRUE(site.Order(Action::REQUEUE, "1_1"));
  EXPECT_EQ(site.Queue(),
            "1_1 JobArrayTaskLimit, 1_2 R, 1_3 R, 1_[4-6,8-9%2] JobArrayTaskLimit, 1_7 JobArrayTaskLimit");
  ASSERT_TRUE(site.Update("1_3", "ArrayTaskThrottle=1"));
  site.Finish(site.Find("1_2"));
  EXPECT_EQ(site.Describe(site.Find("1_1")), "PENDING (JobArrayTaskLimit)");
  site.Finish(site.Find("1_3"));
  EXPECT_EQ(site.Queue(), "1_1 R, 1_[4-6,8-9%1] JobArrayTaskLimit, 1_7 JobArrayTaskLimit");
}

TEST(Arrays, APartIsHeldOrCancelledAsOneRecord) {
  Site site(kThreeCpus);
  site.Sbatch("-a 1-1000000");
  ASSERT_TRUE(site.Order(Action::CANCEL, "1_[3-500000]"));
  ASSERT_TRUE(site.Order(Action::HOLD, "1_[900001-2000000]"));
  EXPECT_EQ(site.Queue(), "1_1 R, 1_2 R, 1_500001 R, 1_[500002-900000] Resources, 1_[900001-1000000] JobHeldUser");
  EXPECT_EQ(site.disk().history().size(), 2);
  EXPECT_EQ(site.Order(Action::CANCEL, "1_[600000-800000:2]").error().code(), Refusal::TOO_LARGE);
  EXPECT_EQ(site.Order(Action::CANCEL, "1_4").error().code(), Refusal::INVALID_JOB);
  EXPECT_EQ(site.Order(Action::CANCEL, "1", kBen).error().code(), Refusal::ACCESS_DENIED);
  ASSERT_TRUE(site.Order(Action::CANCEL, "1"));
  EXPECT_EQ(site.Queue(), "");
}

TEST(Arrays, SettingTasksApartCannotOverfillTheQueue) {
  Site site(std::string(kThreeCpus) + "MaxJobCount=2");
  site.Sbatch("-a 1-9 --hold");
  ASSERT_TRUE(site.Update("1_2", "Nice=5"));
  EXPECT_EQ(site.Update("1_3", "Nice=5").error().code(), Refusal::QUEUE_FULL);
  EXPECT_TRUE(site.Order(Action::CANCEL, "1_3"));
}

TEST(Arrays, TheSitesLimitsAreNamed) {
  Site site(std::string(kThreeCpus) + "SchedulerParameters=bf_continue,max_array_tasks=10");
  EXPECT_THAT(site.RefusalOf("-a 1000001").hint(), HasSubstr("MaxArraySize, which is 1000001"));
  EXPECT_THAT(site.RefusalOf("-a 0-10").hint(), HasSubstr("10 tasks"));
  EXPECT_THAT(site.RefusalOf("-a 5-1").hint(), HasSubstr("write 1-5"));
}

}  // namespace
}  // namespace sluice
