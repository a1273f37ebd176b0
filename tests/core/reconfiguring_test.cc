#include <fmt/core.h>

#include "support/site.h"

namespace sluice {
namespace {

constexpr const char* kMainPartition = "PartitionName=main Nodes=ALL Default=YES\n";

std::string SiteOf(const std::string& nodes, const std::string& more = "") {
  return "NodeName=" + nodes + " CPUs=2 RealMemory=1000\n" + kMainPartition + more;
}

std::vector<std::string> Reread(Site& site, const std::string& lines) {
  const pb::Notices notices = *site.Reconfigure(kRoot, SiteConfig(lines));
  return {notices.lines().begin(), notices.lines().end()};
}

pb::Amendment AmendmentFor(const std::string& name, const std::string& words) {
  pb::Amendment amendment;
  amendment.set_name(name);
  for (const std::string_view word : Split(words, ' ')) {
    if (word.empty()) continue;
    pb::Setting& setting = *amendment.add_settings();
    setting.set_key(std::string(Cut(word, '=').before));
    setting.set_value(std::string(*Cut(word, '=').after));
  }
  return amendment;
}

OrRefusal<> AmendPartition(Site& site, pb::Amendment::Kind kind, const std::string& name,
                           const std::string& words = "") {
  return site.Do(
      [&](Cluster& cluster, Time now) { return cluster.ChangePartition(kRoot, kind, AmendmentFor(name, words), now); });
}

OrRefusal<> AmendNodes(Site& site, const std::string& nodes, const std::string& words, const Caller& caller = kRoot) {
  pb::UpdateNodes update;
  update.set_nodes(nodes);
  *update.mutable_settings() = AmendmentFor("", words).settings();
  return site.Do([&](Cluster& cluster, Time now) { return cluster.UpdateNodes(caller, update, now); });
}

std::string PartitionsIn(const Site& site) {
  std::vector<std::string> all;
  for (const PartitionConfig& each : site.config().partitions)
    all.push_back(each.name + (each.is_default ? "*=" : "=") + each.node_list);
  return Join(all, " ");
}

TEST(Reconfiguring, JobsKeepTheirNodesWhenOthersAreAddedAheadOfThem) {
  Site site(SiteOf("n[5-6]"));
  const JobId first = site.Sbatch("-c2 -w n6 -t10");
  site.Sbatch("-c2 -t10");
  const JobId waiting = site.Sbatch("-c2 -t10");
  Reread(site, "PartitionName=other Nodes=n1\n" + SiteOf("n[1,5-6]"));
  EXPECT_EQ(site.Describe(waiting), "PENDING (Resources)");
  site.Connect(site.Named("n1"));
  EXPECT_EQ(site.Describe(waiting), "RUNNING on n1");
  const JobId next = site.Sbatch("-c2");
  site.Finish(first);
  EXPECT_EQ(site.Describe(next), "RUNNING on n6");
}

TEST(Reconfiguring, ARemovedNodeFailsItsJobsAndReturnsAsItLeft) {
  Site site(SiteOf("n[1-3]"));
  const JobId wide = site.Sbatch("-N2");
  ASSERT_TRUE(site.UpdateNodes(kRoot, "n1", pb::UpdateNodes::DRAIN));
  EXPECT_THAT(Reread(site, SiteOf("n[2-3]")), testing::ElementsAre("n1 is removed, and its jobs (1) fail with it"));
  EXPECT_EQ(site.Describe(wide), "RUNNING on n[2-3]");
  Reread(site, SiteOf("n[1-3]"));
  EXPECT_TRUE(site.core().nodes()[site.Named("n1")].record.drain());
  EXPECT_TRUE(site.node(site.Named("n1")).running.empty());
}

TEST(Reconfiguring, LimitsAndUsageCarryOverToNewNodesAndGres) {
  const std::string enforced = "AccountingStorageEnforce=limits\nPriorityDecayHalfLife=0\n";
  Site site(SiteOf("n2", enforced));
  site.Load("Parent - root\nAccount - lab:GrpTRES=node=2,gres/gpu=1\nParent - lab\nUser - ada");
  site.Sbatch("-c2");
  site.Advance(100s);
  Reread(site, SiteOf("n2", enforced + "NodeName=n[0-1] CPUs=2 RealMemory=1000 Gres=gpu:2"));
  site.Connect(site.Named("n0"));
  site.Connect(site.Named("n1"));
  EXPECT_EQ(site.Describe(site.Sbatch("--gpus=1")), "RUNNING on n0");
  EXPECT_EQ(site.Describe(site.Sbatch("--gpus=1 -w n0")), "PENDING (AssocGrpGRES)");
  EXPECT_EQ(site.Describe(site.Sbatch("-w n1")), "PENDING (AssocGrpNodeLimit)");
  EXPECT_NEAR(site.Used("lab"), 200, 0.01);
}

TEST(Reconfiguring, ALimitOnNodesFollowsThemToTheirNewPlaces) {
  const std::string enforced = "AccountingStorageEnforce=limits\n";
  Site site(SiteOf("n[2-3]", enforced));
  site.Load("Parent - root\nAccount - lab:GrpTRES=node=1\nParent - lab\nUser - ada");
  const JobId first = site.Sbatch("-w n2");
  Reread(site, SiteOf("n[1-3]", enforced));
  site.Connect(site.Named("n1"));
  const JobId second = site.Sbatch("");
  EXPECT_EQ(site.Describe(second), "RUNNING on n2");
  const JobId third = site.Sbatch("");
  EXPECT_EQ(site.Describe(third), "PENDING (AssocGrpNodeLimit)");
  site.Finish(first);
  site.Finish(second);
  site.Finish(third);
  EXPECT_EQ(site.Describe(site.Sbatch("-w n3")), "RUNNING on n3");
}

// Every limit on the jobs in the queue, with what its meter says.
std::string LimitsIn(Site& site) {
  std::string text;
  std::ignore = site.Do([&](Cluster& cluster, Time now) {
    auto& ledger = const_cast<Ledger&>(cluster.ledger());  // Their tabs are open already.
    for (const std::string user : {"ada", "ben"}) {
      for (const Bound& bound : ledger.TermsOf({user, "lab", "normal", "main"})->bounds) {
        text += fmt::format("\n{}: {}", user, bound.text);
        if (const Meter* meter = bound.meter)
          text +=
              fmt::format(", {} {} {:.0f}", meter->submitted, meter->Held(bound.tres), meter->used.At(bound.tres, now));
      }
    }
    return Ok{};
  });
  return text;
}

TEST(Reconfiguring, AfterAnyChangeTheLimitsAreAsARestartWouldCountThem) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    Dice dice(seed);
    std::array<std::string, 3> choices = {"n[2-4]", "limits", ""};
    const auto lines = [&] {
      return fmt::format(
          "NodeName={} CPUs=2 RealMemory=1000\nAccountingStorageEnforce={}\nPriorityDecayHalfLife=0\n"
          "PartitionName=main Nodes=ALL Default=YES {}\n",
          choices[0], choices[1], choices[2]);
    };
    Site site(lines());
    const std::string tree = "Parent - root\nAccount - lab:GrpTRES=" + dice.OneOf({"node=2", "cpu=4"}) +
                             "\nParent - lab\nUser - ben\nUser - ada:";
    site.Load("QOS - small:MaxTRESPerUser=cpu=2\nQOS - half:GrpTRES=cpu=50" + dice.OneOf({"", "", ":Flags=Relative"}) +
              "\n" + tree);
    for (int job = 0; job < 6; ++job) site.Sbatch(dice.OneOf({"-t60", "-N2 -t60"}), job % 2 == 0 ? kAda : kBen);
    for (int change = 0; change < 2; ++change) {
      site.Advance(1min);
      const unsigned roll = dice.Below(4);
      if (roll == 0) choices[0] = dice.OneOf({"n[1-4]", "n[3-4]", "n[2-6]"});
      if (roll == 1) choices[1] = dice.OneOf({"associations", "limits", "safe", "limits,qos"});
      if (roll == 2) choices[2] = dice.OneOf({"", "QOS=small", "QOS=half", "DenyAccounts=lab", "AllowQos=small"});
      roll < 3 ? void(Reread(site, lines()))
               : site.Load(tree + dice.OneOf({"MaxJobs=1", "GrpTRES=node=1", "GrpTRESMins=cpu=50"}));
    }
    const std::string followed = LimitsIn(site);
    site.CrashAndRestartController();
    ASSERT_EQ(followed, LimitsIn(site)) << seed;
  }
}

TEST(Reconfiguring, ANewHalfLifeAppliesFromThenOn) {
  Site site(SiteOf("n1", "PriorityDecayHalfLife=0"));
  site.Load("Parent - root\nAccount - lab\nParent - lab\nUser - ada");
  const JobId job = site.Sbatch("");
  site.Advance(100s);
  site.Finish(job);
  site.Advance(5h);
  Reread(site, SiteOf("n1", "PriorityDecayHalfLife=1:00:00"));
  site.Advance(1h);
  EXPECT_NEAR(site.Used("lab"), 50, 0.01);
}

TEST(Reconfiguring, ChangesOutlastARestartButNotAReconfigure) {
  Site site(SiteOf("n[1-3]", "PartitionName=old Nodes=n3"));
  ASSERT_TRUE(AmendPartition(site, pb::Amendment::CREATE, "zed", "Nodes=n1 Default=YES"));
  ASSERT_TRUE(AmendPartition(site, pb::Amendment::CREATE, "busy", "Nodes=n[1-2] Nodes+=n3 Nodes-=n1"));
  ASSERT_TRUE(AmendPartition(site, pb::Amendment::DELETE, "old"));
  ASSERT_TRUE(AmendNodes(site, "n2", "Weight=0"));
  const JobId job = site.Sbatch("-p busy");
  site.CrashAndRestartController();
  EXPECT_EQ(PartitionsIn(site), "main=n[1-3] zed*=n1 busy=n[2-3]");
  EXPECT_EQ(site.config()[site.Named("n2")].weight, 0);
  EXPECT_EQ(AmendPartition(site, pb::Amendment::DELETE, "busy").error().code(), Refusal::PARTITION_IN_USE);

  EXPECT_THAT(Reread(site, SiteOf("n[1-2]", "PartitionName=old Nodes=n1")),
              testing::IsSupersetOf({"partition zed is not in slurm.conf, and is gone",
                                     "partition busy is not in slurm.conf, and stays because it has jobs"}));
  EXPECT_EQ(PartitionsIn(site), "main*=n[1-2] old=n1 busy=n2");
  EXPECT_EQ(site.config()[site.Named("n2")].weight, 1);
  EXPECT_EQ(site.Describe(job), "RUNNING on n2");
}

TEST(Reconfiguring, ReconfigFlagsKeepAPartitionsStateOrAllOfIt) {
  Site site(SiteOf("n1"));
  ASSERT_TRUE(AmendPartition(site, pb::Amendment::UPDATE, "main", "State=DOWN MaxTime=5"));
  Reread(site, SiteOf("n1", "ReconfigFlags=KeepPartInfo"));
  EXPECT_EQ(site.config().partitions[0].max_time, TimeLimit{5});
  Reread(site, SiteOf("n1", "ReconfigFlags=KeepPartState"));
  EXPECT_TRUE(site.config().partitions[0].max_time.unlimited());
  EXPECT_EQ(site.Describe(site.Sbatch("")), "PENDING (PartitionDown)");
}

TEST(Reconfiguring, OnlyActiveFeaturesCountAndAnEditedLineEndsTheUpdate) {
  Site site(SiteOf("n[1-2]"));
  ASSERT_TRUE(AmendNodes(site, "n[1-2]", "ActiveFeatures=a AvailableFeatures=a,b"));
  ASSERT_TRUE(AmendNodes(site, "n2", "ActiveFeatures=b"));
  EXPECT_EQ(site.Describe(site.Sbatch("-C b")), "RUNNING on n2");
  EXPECT_EQ(AmendNodes(site, "n1", "ActiveFeatures=c").error().code(), Refusal::INACTIVE_FEATURE);
  EXPECT_EQ(AmendNodes(site, "n1", "CPUs=9").error().code(), Refusal::NOT_SUPPORTED);
  const Caller node{.uid = 0, .user = "root", .compute_node = "n1"};
  EXPECT_EQ(AmendNodes(site, "n1", "Weight=0", node).error().code(), Refusal::INVALID_USER);

  site.CrashAndRestartController(SiteConfig(SiteOf("n[1-9]")));
  EXPECT_THAT(site.config()[site.Named("n1")].features, testing::ElementsAre("a"));
  site.CrashAndRestartController(SiteConfig(SiteOf("n[1-9] Features=new")));
  EXPECT_THAT(site.config()[site.Named("n1")].features, testing::ElementsAre("new"));
}

TEST(Reconfiguring, ANodeResumesWhenItsRestIsOver) {
  Site site(SiteOf("n1"));
  pb::UpdateNodes update;
  update.set_nodes("n1");
  update.set_state(pb::UpdateNodes::DRAIN);
  update.set_reason("cooling");
  update.set_resume_after_seconds(600);
  ASSERT_TRUE(site.Do([&](Cluster& cluster, Time now) { return cluster.UpdateNodes(kRoot, update, now); }));
  const JobId job = site.Sbatch("");
  site.CrashAndRestartController();
  site.Advance(599s);
  EXPECT_THAT(site.Describe(job), testing::StartsWith("PENDING"));
  site.Advance(1s);
  EXPECT_EQ(site.Describe(job), "RUNNING on n1");
}

TEST(Reconfiguring, ANodeThatIsAddedLongBeforeItsDaemonComesUpWithIt) {
  Site site(SiteOf("n1"));
  Reread(site, SiteOf("n[1-2]"));
  site.Advance(24h);
  site.Connect(site.Named("n2"));
  EXPECT_EQ(site.Describe(site.Sbatch("-N2")), "RUNNING on n[1-2]");
}

TEST(Reconfiguring, WhateverComesAndGoesNothingIsGivenTwiceAndEveryJobRuns) {
  for (unsigned seed = 0; seed < 15; ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    const auto lines = [](const std::string& nodes, const std::string& shape, const std::string& extra) {
      return extra + "\nLicenses=x:2\nNodeName=" + nodes + " RealMemory=1000 " + shape + "\n" + kMainPartition;
    };
    const std::string whole = lines("n[1-4]", "CPUs=4 Gres=gpu:2", "");
    Site site(whole);
    std::vector<JobId> jobs;
    for (int step = 0; step < 60; ++step) {
      if (const unsigned roll = dice.Below(10); roll < 5) {
        const std::string options = dice.OneOf({"-n3", "-N2", "--gpus=1", "-w n2", "-L x", "-c2"}) + " -t20";
        if (const auto job = site.Submit(kAda, RequestFor(options))) jobs.push_back(*job);
      } else if (roll < 7 && !jobs.empty()) {
        site.Finish(jobs[dice.Below(jobs.size())]);
      } else {
        Reread(site, lines(dice.OneOf({"n[1-4]", "n[2-4]", "n[1,3]", "n4"}),
                           dice.OneOf({"CPUs=4 Gres=gpu:2", "CPUs=2", "CPUs=4 Gres=nic:1,gpu:1"}),
                           dice.OneOf({"", "PartitionName=first Nodes=ALL"})));
      }
      std::set<std::pair<std::string, std::uint32_t>> taken;
      for (const auto& [id, job] : site.disk().queue()) {
        for (const pb::Share& share : job.allocation().shares()) {
          for (const std::uint32_t core : share.cores()) ASSERT_TRUE(taken.emplace(share.node(), core).second);
        }
      }
    }
    Reread(site, whole);
    site.Advance(24h);
    EXPECT_EQ(site.Queue(), "");
  }
}

}  // namespace
}  // namespace sluice
