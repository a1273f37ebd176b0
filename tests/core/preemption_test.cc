#include <csignal>

#include "model/text.h"
#include "support/site.h"

namespace sluice {
namespace {

constexpr std::string_view kQos =
    "QOS - spare\nQOS - urgent:Priority=1:Preempt=spare\nParent - root\nUser - ada:QOS=normal,spare,urgent";

struct ByQos : Site {
  explicit ByQos(const std::string& nodes, const std::string& more = "", const std::string& of_spare = "")
      : Site("NodeName=" + nodes + " CPUs=8 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES\n" +
             "PreemptType=preempt/qos\nPreemptMode=REQUEUE\n" + more) {
    Load(ReplaceAll(kQos, "QOS - spare", "QOS - spare" + of_spare));
  }
};

Site ByTier(const std::string& mode) {
  return Site("NodeName=n1 CPUs=4 RealMemory=4000\nPreemptType=preempt/partition_prio\nPreemptMode=" + mode +
              "\nPartitionName=low Nodes=ALL Default=YES\nPartitionName=mid Nodes=ALL PriorityTier=2\n"
              "PartitionName=top Nodes=ALL PriorityTier=3");
}

TEST(Preemption, TakesTheVictimsThatLoseTheLeastWork) {
  ByQos site("n[1-2]");
  site.Sbatch("-q spare -c4 -w n1");
  site.Advance(10h);
  const JobId fairly_new = site.Sbatch("-q spare -c4 -w n1");
  site.Advance(10min);
  for (int small = 0; small < 2; ++small) site.Sbatch("-q spare -c4 -w n2");
  site.Advance(60min);
  EXPECT_EQ(site.Describe(site.Sbatch("-q urgent -c8")), "RUNNING on n2");
  EXPECT_EQ(site.Describe(site.Sbatch("-q urgent -c2")), "RUNNING on n1");
  EXPECT_EQ(site.Describe(JobId{1}), "RUNNING on n1");
  EXPECT_EQ(site.Row(fairly_new).job().attempt(), 1);
}

TEST(Preemption, PrefersOneVictimToManyThatAreEachCheaper) {
  ByQos site("n[1-2]");
  for (int small = 0; small < 8; ++small) site.Sbatch("-q spare -w n1");
  site.Advance(30min);
  site.Sbatch("-q spare -c8 -w n2");
  site.Advance(10min);
  EXPECT_EQ(site.Describe(site.Sbatch("-q urgent -c8")), "RUNNING on n2");
}

TEST(Preemption, GivesGraceTimeAndKeepsTheRoomForThePreemptor) {
  ByQos site("n1", "", ":GraceTime=120");
  const JobId victim = site.Sbatch("-q spare -c8");
  const JobId older = site.Sbatch("-c8");
  const JobId urgent = site.Sbatch("-q urgent -c8");
  EXPECT_EQ(site.node(site.Named("n1")).signals.at(0).number(), SIGTERM);
  EXPECT_EQ(site.Planned(urgent), 2min);
  EXPECT_THAT(site.Why(victim), HasSubstr("It has to make way for job 3"));
  site.CrashAndRestartController();
  site.Advance(119s);
  EXPECT_EQ(site.Describe(victim), "RUNNING on n1");
  site.Advance(1s);
  EXPECT_EQ(site.Describe(urgent), "RUNNING on n1");
  EXPECT_EQ(site.Describe(older), "PENDING (Priority)");
  EXPECT_EQ(site.disk().history().find(victim)->second.state(), pb::PREEMPTED);
}

TEST(Preemption, IsCountedOnByATestOfASubmission) {
  ByQos site("n1", "", ":GraceTime=120");
  const JobId victim = site.Sbatch("-q spare -c8 -t 600");
  const auto tested = site.Do([](Cluster& cluster, Time now) {
    pb::Submit submit = SubmissionFor("-q urgent -t 10");
    submit.set_key("key");
    return cluster.TestSubmission(kAda, *NewJob::From(submit, kAda.uid), now);
  });
  EXPECT_EQ(FromUnix(tested->expected().start_time()), site.now() + 2min);
  EXPECT_FALSE(site.Row(victim).job().allocation().has_eviction());
}

TEST(Preemption, PlansForASuspendedJobToEndLateOnAllOfItsNodes) {
  Site site(
      "NodeName=n[1-2] CPUs=4 RealMemory=4000\nPreemptType=preempt/partition_prio\nPreemptMode=SUSPEND,GANG\n"
      "PartitionName=low Nodes=ALL Default=YES\nPartitionName=top Nodes=ALL PriorityTier=2");
  site.Sbatch("-n8 -t 10");
  site.Sbatch("-p top -c4 -t 5");
  EXPECT_EQ(site.Planned(site.Sbatch("-t 2")), 15min);
}

TEST(Preemption, RequeuesAJobThatExitsInItsGraceTimeButNotOneThatIsCancelled) {
  ByQos site("n1", "", ":GraceTime=120");
  const JobId heeds = site.Sbatch("-q spare -c4");
  const JobId cancelled = site.Sbatch("-q spare -c4");
  const JobId urgent = site.Sbatch("-q urgent -c8");
  site.Finish(heeds);
  ASSERT_TRUE(site.Order(pb::ControlJobs::CANCEL, "2"));
  EXPECT_EQ(site.Describe(urgent), "RUNNING on n1");
  EXPECT_EQ(site.Describe(heeds), "PENDING (Resources)");
  EXPECT_EQ(site.Describe(cancelled), "CANCELLED");
}

TEST(Preemption, WaitsOutTheExemptTime) {
  ByQos site("n1", "PreemptExemptTime=30", ":PreemptMode=cancel");
  const JobId victim = site.Sbatch("-q spare -c8");
  const JobId urgent = site.Sbatch("-q urgent");
  site.Advance(29min);
  EXPECT_EQ(site.Describe(urgent), "PENDING (Resources)");
  site.Advance(1min);
  EXPECT_EQ(site.Describe(victim), "PREEMPTED");
  EXPECT_THAT(site.Why(victim), HasSubstr("because it was preempted by job 2"));
}

TEST(Preemption, DisplacesNoOneForAJobThatItsLimitsHoldBack) {
  ByQos site("n1", "AccountingStorageEnforce=limits");
  site.Load(ReplaceAll(kQos, "Priority=1", "MaxJobsPerUser=1"));
  site.Sbatch("-q urgent -c4");
  const JobId victim = site.Sbatch("-q spare -c4");
  EXPECT_EQ(site.Describe(site.Sbatch("-q urgent -c4")), "PENDING (QOSMaxJobsPerUserLimit)");
  EXPECT_EQ(site.Row(victim).job().attempt(), 0);
}

TEST(Suspension, StopsTheClockAndHandsTheCoresBackTierByTier) {
  Site site = ByTier("SUSPEND,GANG");
  const JobId low = site.Sbatch("-c4 -t 60");
  const JobId queued = site.Sbatch("-c4 -t 60");
  site.Advance(20min);
  const JobId mid = site.Sbatch("-p mid -c4");
  const JobId top = site.Sbatch("-p top -c4");
  EXPECT_EQ(site.Describe(low) + " " + site.Describe(mid), "SUSPENDED on n1 SUSPENDED on n1");
  site.CrashAndRestartController();
  site.Advance(5h);
  site.Finish(top);
  EXPECT_EQ(site.Describe(low) + " " + site.Describe(mid), "SUSPENDED on n1 RUNNING on n1");
  site.Finish(mid);
  EXPECT_EQ(site.node(site.Named("n1")).signals.back().number(), SIGCONT);
  EXPECT_EQ(site.Planned(queued), 40min);
  site.Advance(40min);
  EXPECT_EQ(site.Describe(low), "RUNNING on n1");
  site.Advance(2s);
  EXPECT_EQ(site.Describe(low), "TIMEOUT");
}

TEST(Suspension, FreesNoMemory) {
  Site site = ByTier("SUSPEND,GANG");
  const JobId low = site.Sbatch("-c4 --mem=3000");
  EXPECT_EQ(site.Describe(site.Sbatch("-p top --mem=2000")), "PENDING (Resources)");
  EXPECT_EQ(site.Describe(low), "RUNNING on n1");
}

TEST(Suspension, IsForAdminsAndCannotBeUndoneWithASignal) {
  Site site = ByTier("OFF");
  const JobId job = site.Sbatch("-c4");
  EXPECT_FALSE(site.Order(pb::ControlJobs::SUSPEND, "1"));
  ASSERT_TRUE(site.Order(pb::ControlJobs::SUSPEND, "1", kRoot));
  EXPECT_FALSE(site.Order(pb::ControlJobs::SIGNAL, "1"));
  site.Finish(site.Sbatch("-c4"));
  EXPECT_EQ(site.Describe(JobId{2}) + " " + site.Describe(job), "COMPLETED SUSPENDED on n1");
  ASSERT_TRUE(site.Order(pb::ControlJobs::CANCEL, "1"));
  EXPECT_EQ(site.Describe(job), "CANCELLED");
}

}  // namespace
}  // namespace sluice
