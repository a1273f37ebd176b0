#include <fmt/core.h>

#include "support/site.h"

namespace sluice {
namespace {

using testing::AllOf;

// The simulated clock starts at 08:00.
struct Why : testing::Test {
  // The first piece of advice is followed, and must start the job.
  std::string FollowAdvice(JobId job) {
    const pb::Diagnosis diagnosis = site.Diagnose(job);
    if (diagnosis.advice().empty()) return "(no advice)";
    EXPECT_TRUE(site.Update(std::to_string(job.value()), diagnosis.advice(0).setting()));
    EXPECT_THAT(site.Describe(job), HasSubstr("RUNNING")) << diagnosis.advice(0).setting();
    return diagnosis.advice(0).option();
  }

  Zone zone{"UTC"};
  Site site{R"(
NodeName=n[1-3] CPUs=8 RealMemory=8000 Features=old
NodeName=a1 CPUs=8 RealMemory=16000 Gres=gpu:a40:4 Weight=5
NodeName=v1 CPUs=8 RealMemory=16000 Gres=gpu:v100:2 Weight=6
PartitionName=main Nodes=ALL Default=YES MaxTime=2-0
Licenses=cad:2
)"};
};

TEST_F(Why, CountsTheNodesThatEachThingRulesOut) {
  ASSERT_TRUE(site.UpdateNodes(kRoot, "n1", pb::UpdateNodes::DRAIN));
  ASSERT_TRUE(site.Reserve("ReservationName=lab StartTime=09:00 Duration=120 Nodes=n2 Users=ben"));
  site.Sbatch("-w n3 --mem=6000 -t 90");
  site.Sbatch("-C old --mem=6000 -t 120");
  EXPECT_EQ(site.Why(site.Sbatch("-C old --mem=4000 -t 180")),
            R"(Job 3 has been waiting for 00:00:00 (Priority).
It needs 1 of the 5 nodes in partition main, and none has room for it now:
  2 are without the features: a1,v1
  1 is drained (simulated): n1
  1 is kept by reservation lab from 09:00 to 11:00: n2
  1 is short of free memory: n3
1 job is ahead of it.
It is planned to start at 11:00, or sooner if jobs end early. Only a job of higher priority can put that off.
With no --constraint it would start now: scontrol update JobId=3 Features=
With --mem=2000M it would start now: scontrol update JobId=3 MinMemoryNode=2000
With --time=55:00 it would end before reservation lab at 09:00, and start now: scontrol update JobId=3 TimeLimit=55:00)");
}

TEST_F(Why, HasHopeInAReservationThatIsFullToItsEnd) {
  ASSERT_TRUE(site.Reserve("ReservationName=lab StartTime=now Duration=120 Nodes=n1 Users=ada"));
  const JobId first = site.Sbatch("--reservation=lab -c8");
  const JobId second = site.Sbatch("--reservation=lab -c8 -t 5");
  EXPECT_THAT(site.Why(second),
              AllOf(HasSubstr("(Resources)"), HasSubstr("only if other jobs end before its reservation")));
  site.Finish(first);
  EXPECT_EQ(site.Describe(second), "RUNNING on n1");
}

TEST_F(Why, AdvisesAReservationThatItsOwnerMayUse) {
  ASSERT_TRUE(site.Reserve("ReservationName=lab StartTime=now Duration=120 Nodes=ALL Users=ada Flags=MAGNETIC"));
  EXPECT_TRUE(site.Diagnose(site.Sbatch("-t 600", kBen)).advice().empty());
  EXPECT_EQ(FollowAdvice(site.Sbatch("-t 600")), "--reservation=lab");
}

TEST_F(Why, AdvisesEndingBeforeTheMaintenance) {
  ASSERT_TRUE(site.Reserve("ReservationName=m StartTime=10:00 Duration=60 Nodes=ALL Users=root Flags=MAINT"));
  const JobId job = site.Sbatch("-t 3:00:00");
  EXPECT_THAT(site.Why(job), AllOf(HasSubstr("5 are kept for maintenance (m) from 10:00 to 11:00"),
                                   HasSubstr("With --time=1:55:00 it would end before the maintenance at 10:00")));
  site.Advance(4min);
  EXPECT_EQ(FollowAdvice(job), "--time=1:55:00");
}

TEST_F(Why, NamesTheJobThatANodeIsPromisedTo) {
  site.Sbatch("-w n1 -t 60");
  site.Sbatch("-N5 --exclusive -t 60");
  const JobId job = site.Sbatch("-t 90");
  EXPECT_THAT(site.Why(job), HasSubstr("5 are promised to job 2 from 09:00"));
  EXPECT_EQ(FollowAdvice(job), "--time=55:00");
}

TEST_F(Why, AdvisesFewerGpusOrAnotherType) {
  site.Sbatch("--gres=gpu:a40:1");
  EXPECT_EQ(FollowAdvice(site.Sbatch("--gpus=a40:4 -N1")), "--gpus=a40:3");
  EXPECT_EQ(FollowAdvice(site.Sbatch("--gpus-per-node=a40:2")), "--gres=gpu:2");
}

TEST_F(Why, GivesTheFiguresOfALimitAndSaysWhetherItWillEase) {
  site.CrashAndRestartController(
      SiteConfig("NodeName=n1 CPUs=32 RealMemory=8000\nPartitionName=main Nodes=ALL "
                 "Default=YES\nAccountingStorageEnforce=limits"));
  site.Load("QOS - normal:MaxTRESPerUser=cpu=8:MaxWall=120\nParent - root\nUser - ada");
  site.Sbatch("-c6");
  const JobId wide = site.Sbatch("-c4");
  EXPECT_THAT(site.Why(wide),
              AllOf(HasSubstr("QoS normal has MaxTRESPerUser=cpu=8; running jobs hold 6, and this one needs 4"),
                    HasSubstr("Waiting will help")));
  const JobId endless = site.Sbatch("-t 180");
  EXPECT_THAT(site.Why(endless),
              AllOf(HasSubstr("MaxWall=02:00:00; the job asks for 03:00:00"), HasSubstr("Waiting will not help")));
  EXPECT_EQ(FollowAdvice(endless), "--time=2:00:00");
  EXPECT_EQ(FollowAdvice(wide), "--cpus-per-task=1");
}

TEST_F(Why, SaysWhenOnlyAnAdminOrAChangeCanHelp) {
  const JobId too_long = site.Sbatch("-t 3-0");
  EXPECT_THAT(site.Why(too_long),
              AllOf(HasSubstr("partition main allows at most --time=2-00:00:00"), HasSubstr("Waiting will not help")));
  EXPECT_EQ(FollowAdvice(too_long), "--time=2-00:00:00");
  ASSERT_TRUE(site.UpdateNodes(kRoot, "a1", pb::UpdateNodes::DOWN));
  EXPECT_THAT(site.Why(site.Sbatch("--gpus=a40:1")),
              AllOf(HasSubstr("1 is down (simulated): a1"), HasSubstr("until an admin returns nodes to service")));
}

TEST_F(Why, CountsLicences) {
  site.Sbatch("-L cad -t 30");
  EXPECT_THAT(site.Why(site.Sbatch("-L cad:2")), AllOf(HasSubstr("It needs 2 of the 2 licences for cad, and 1 is free"),
                                                       HasSubstr("planned to start at 08:30")));
}

TEST_F(Why, NamesWhatKeepsAJobOutOfTheLine) {
  ASSERT_TRUE(site.Reserve("ReservationName=lab StartTime=14:00 Duration=60 Nodes=n2 Users=ada"));
  const JobId parent = site.Sbatch("-t 10");
  EXPECT_THAT(site.Why(site.Sbatch("--hold")), HasSubstr("scontrol release 2"));
  const JobId child = site.Sbatch("-d afterok:1");
  EXPECT_THAT(site.Why(child), HasSubstr("It waits for other jobs: afterok:1"));
  site.Finish(parent, 1);
  EXPECT_THAT(site.Why(child), AllOf(HasSubstr("can no longer be met"), HasSubstr("Waiting will not help")));
  EXPECT_THAT(site.Why(site.Sbatch("--reservation=lab -t 5")), HasSubstr("Its reservation, lab, begins at 14:00"));
  const JobId later = site.Sbatch("--begin=2040-01-01 -t 5");
  EXPECT_THAT(site.Why(later), HasSubstr("It may not start before Sun 2040-01-01 00:00"));
  EXPECT_THAT(site.Why(site.Sbatch("--array=1-5%2 -t 5")), HasSubstr("Its array may run only 2 tasks at a time"));
}

TEST_F(Why, SaysWhatEndedAJob) {
  const JobId failed = site.Sbatch("");
  const JobId timed_out = site.Sbatch("-t 5");
  const JobId cancelled = site.Sbatch("");
  const JobId lost = site.Sbatch("-w n3 --no-requeue");
  const JobId requeued = site.Sbatch("-w n3");
  EXPECT_EQ(site.Why(failed), "Job 1 is running on n1, since 08:00.");
  site.Advance(10min);
  site.Finish(failed, 3);
  ASSERT_TRUE(site.Order(pb::ControlJobs::CANCEL, "3", kRoot));
  ASSERT_TRUE(site.UpdateNodes(kRoot, "n3", pb::UpdateNodes::DOWN));
  EXPECT_EQ(site.Why(failed), "Job 1 ended at 08:10, after 00:10:00 on n1, because it exited with code 3.");
  EXPECT_THAT(site.Why(timed_out), HasSubstr("because it reached its time limit of 00:05:00"));
  EXPECT_THAT(site.Why(cancelled), HasSubstr("because root cancelled it"));
  EXPECT_THAT(site.Why(lost), HasSubstr("node n3 failed"));
  EXPECT_THAT(site.Why(requeued), HasSubstr("It has been requeued once, because of a node failure"));
}

// A changed job gives up its plan. Advice does not foresee that one ahead of it may then take the room.
TEST(WhyProperties, AnyAdviceThatIsFollowedStartsTheJob) {
  int followed = 0;
  for (unsigned seed = 0; seed < 40; ++seed) {
    Dice dice(seed);
    Site site(
        "NodeName=n[1-3] CPUs=8 RealMemory=8000\nNodeName=g CPUs=8 RealMemory=8000 Gres=gpu:4 Features=fast\n"
        "PartitionName=main Nodes=ALL Default=YES\nPartitionName=side Nodes=n3,g\n" +
        dice.OneOf({"", "", "SchedulerType=sched/builtin", "PriorityWeightJobSize=1000"}));
    ASSERT_TRUE(site.Reserve("StartTime=now+3hours Duration=60 Nodes=n[1-2] Users=root Flags=MAINT"));
    for (int count = 0; count < 20; ++count) {
      const auto [cpus, memory, length] = std::array{1 + dice.Below(6), 1 + dice.Below(10), 1 + dice.Below(15)};
      const std::string options =
          fmt::format("-c{} --mem={} -t {} {}", cpus, 500 * memory, 20 * length,
                      dice.OneOf({"", "", "-N2", "-n3", "--gpus=3", "-C fast", "--exclusive", "-w n2", "-p side"}));
      const JobId job = site.Sbatch(options);
      site.Advance(1min * dice.Below(10));
      const pb::Diagnosis diagnosis = site.Diagnose(job);
      if (diagnosis.advice().empty() || dice.Below(3) == 0) continue;
      const std::string& setting = diagnosis.advice(static_cast<int>(dice.Below(diagnosis.advice_size()))).setting();
      std::map<JobId, std::optional<Seconds>> planned;
      for (const auto& [id, other] : site.disk().queue()) planned[id] = site.Planned(id);
      ASSERT_TRUE(site.Update(std::to_string(job.value()), setting));
      const bool has_made_way = planned[job] && std::ranges::any_of(planned, [&](const auto& other) {
                                  return other.first != job && site.Planned(other.first) < other.second;
                                });
      if (has_made_way) continue;
      ASSERT_THAT(site.Describe(job), HasSubstr("RUNNING")) << "seed " << seed << ": " << options << ", " << setting;
      ++followed;
    }
  }
  EXPECT_GT(followed, 100);
}

}  // namespace
}  // namespace sluice
