#include "model/job.h"
#include "support/site.h"

namespace sluice {
namespace {

struct HookedSite : Site {
  HookedSite()
      : Site(
            "NodeName=n[1-2] CPUs=1 RealMemory=1000\nPartitionName=main Nodes=ALL Default=YES\n"
            "PrologSlurmctld=/before\nEpilogSlurmctld=/after\nReturnToService=2") {
    slow_hooks.emplace();
  }

  // The oldest that has had no answer.
  HookOrder::Kind Answer(const Status& result = Ok{}) {
    const HookOrder order = slow_hooks->at(0);
    slow_hooks->erase(slow_hooks->begin());
    return Do([&](Cluster& cluster, Time now) { return cluster.HookEnded(order, result, now), order.kind; });
  }

  std::size_t Started() { return node(NodeId{0}).starts.size() + node(NodeId{1}).starts.size(); }
};

TEST(ControllerHooks, TheJobHoldsItsNodesFromBeforeThePrologUntilAfterTheEpilog) {
  HookedSite site;
  const JobId job = site.Sbatch("-N2");
  const JobId next = site.Sbatch("");
  EXPECT_EQ(ShownStateOf(site.Row(job).job()), pb::CONFIGURING);
  site.Reboot(NodeId{1});
  site.Connect(NodeId{1});
  EXPECT_EQ(site.Started(), 0);
  EXPECT_EQ(site.Answer(), HookOrder::Kind::kProlog);
  EXPECT_EQ(site.Started(), 1);
  site.Finish(job, 7);
  EXPECT_EQ(site.Row(next).job().state(), pb::PENDING);
  EXPECT_EQ(site.slow_hooks->at(0).job.outcome().exit_code(), 7);
  EXPECT_EQ(site.Answer(Error{"no matter"}), HookOrder::Kind::kEpilog);
  EXPECT_EQ(site.Describe(job), "FAILED");
  EXPECT_EQ(site.Row(next).job().state(), pb::RUNNING);
}

TEST(ControllerHooks, AFailedPrologRequeuesTheJobAndASecondHoldsIt) {
  HookedSite site;
  const JobId job = site.Sbatch("");
  for (int round = 0; round < 4; ++round) site.Answer(Error{"no"});
  EXPECT_EQ(site.Describe(job), "PENDING (launch failed requeued held)");
  const JobId once = site.Sbatch("--no-requeue");
  site.Answer(Error{"no"});
  site.Answer();
  EXPECT_EQ(site.Row(once).job().outcome().explanation(), "PrologSlurmctld failed: no");
  EXPECT_EQ(site.Started(), 0);
}

TEST(ControllerHooks, ComponentsGoToTheirNodesTogether) {
  HookedSite site;
  site.Sbatch("-n1 : -n1");
  site.Answer();
  EXPECT_THAT(site.node(NodeId{0}).running, IsEmpty());
  EXPECT_THAT(site.node(NodeId{1}).running, IsEmpty());
  site.Answer();
  EXPECT_EQ(site.node(NodeId{0}).running.size() + site.node(NodeId{1}).running.size(), 2);
}

TEST(ControllerHooks, WhateverHappensMeanwhileNoAttemptStartsTwiceAndEveryJobEnds) {
  for (unsigned seed = 0; seed < 40; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    HookedSite site;
    for (std::uint32_t last = 1, step = 0; step < 60; ++step) {
      const unsigned roll = dice.Below(10);
      const JobId some{1 + dice.Below(last)};
      const NodeId node{dice.Below(2)};
      if (roll < 2) last = site.Sbatch(dice.OneOf({"-t5", "-t5 -N2", "-t5 : -t5"})).value();
      if (roll >= 2 && roll < 6 && !site.slow_hooks->empty()) site.Answer(roll == 2 ? Status(Error{"no"}) : Ok{});
      if (roll == 6)
        std::ignore =
            site.Control(kRoot, some, dice.Below(2) == 0 ? pb::ControlJobs::CANCEL : pb::ControlJobs::REQUEUE);
      if (roll == 7) site.Finish(some);
      if (roll == 8) {
        ASSERT_TRUE(site.UpdateNodes(kRoot, site.config()[node].name, pb::UpdateNodes::DOWN));
        ASSERT_TRUE(site.UpdateNodes(kRoot, site.config()[node].name, pb::UpdateNodes::RESUME));
      }
      if (roll == 9) site.slow_hooks->clear();
      if (roll == 9) site.CrashAndRestartController();
    }
    site.slow_hooks.reset();
    site.CrashAndRestartController();
    for (const auto& [id, job] : std::map(site.disk().queue()))
      std::ignore = site.Control(kRoot, id, pb::ControlJobs::RELEASE);
    site.Advance(24h);
    EXPECT_EQ(site.Queue(), "");
    for (const NodeId node : {NodeId{0}, NodeId{1}}) {
      for (const auto& [attempt, starts] : site.node(node).starts) EXPECT_EQ(starts, 1);
      EXPECT_THAT(site.node(node).running, IsEmpty());
    }
  }
}

}  // namespace
}  // namespace sluice
