#include "model/efficiency.h"
#include "support/site.h"

namespace sluice {
namespace {

constexpr std::string_view kNodes = R"(
NodeName=n[1-4] CPUs=8 RealMemory=8000
NodeName=a1 CPUs=8 RealMemory=8000 Gres=gpu:a40:4 Weight=5
NodeName=v1 CPUs=8 RealMemory=8000 Gres=gpu:v100:4 Weight=6
PartitionName=main Nodes=n[1-4] Default=YES MaxTime=1-0
PartitionName=gpu Nodes=a1,v1 TRESBillingWeights=CPU=1,GRES/gpu=10
)";

// Ada and Ben are in physics, beneath science. Each argument is settings for that one.
struct Lab : Site {
  struct Limits {
    std::string qos;
    std::string science;
    std::string ada;
    std::string enforce = "limits";
    std::string conf;
  };

  explicit Lab(const Limits& with)
      : Site(std::string(kNodes) + "AccountingStorageEnforce=" + with.enforce + "\n" + with.conf) {
    Load("QOS - normal:" + with.qos + "\nParent - root\nAccount - science:" + with.science +
         "\nParent - science\nAccount - physics\nParent - physics\nUser - ada:" + with.ada + "\nUser - ben");
  }
};

TEST(Limits, EachHoldsASecondJobBackUnderItsOwnNameUntilTheFirstEnds) {
  const std::vector<std::pair<Lab::Limits, std::string>> cases = {
      {{.qos = "GrpJobs=1"}, "QOSGrpJobsLimit"},
      {{.qos = "GrpTRES=cpu=3"}, "QOSGrpCpuLimit"},
      {{.qos = "GrpTRES=mem=300"}, "QOSGrpMemLimit"},
      {{.qos = "GrpTRESRunMins=cpu=200"}, "QOSGrpCPURunMinutesLimit"},
      {{.qos = "MaxJobsPerAccount=1"}, "MaxJobsPerAccount"},
      {{.qos = "MaxJobsPerUser=1"}, "QOSMaxJobsPerUserLimit"},
      {{.qos = "MaxTRESPerAccount=billing=30"}, "MaxBillingPerAccount"},
      {{.qos = "MaxTRESPerUser=gres/gpu=3"}, "QOSMaxGRESPerUser"},
      {{.science = "GrpTRES=gres/gpu:a40=3"}, "AssocGrpGRES"},
      {{.science = "GrpTRESMins=billing=2000", .enforce = "safe"}, "AssocGrpBillingMinutes"},
      {{.science = "MaxJobs=1"}, "AssocMaxJobsLimit"},
      {{.qos = "LimitFactor=0.5", .ada = "GrpTRES=cpu=6"}, "AssocGrpCpuLimit"},
      {{.qos = "Flags=Relative:MaxTRESPerUser=cpu=7"}, "QOSMaxCpuPerUserLimit"}};
  for (const auto& [limits, reason] : cases) {
    Lab lab(limits);
    const JobId first = lab.Sbatch("-p gpu -c 2 --gres=gpu:a40:2 -t 60");
    lab.Sbatch("-p gpu -c 2 --gres=gpu:a40:2 -t 60");
    EXPECT_EQ(lab.Queue(), "1 R, 2 " + reason);
    lab.CrashAndRestartController();
    EXPECT_EQ(lab.Queue(), "1 R, 2 " + reason);
    lab.Finish(first);
    EXPECT_EQ(lab.Queue(), "2 R") << reason;
  }
}

TEST(Limits, TheyBindOnlyIfTheSiteEnforcesThem) {
  Lab lab({.qos = "GrpJobs=0", .enforce = "associations"});
  EXPECT_EQ(lab.Describe(lab.Sbatch("")), "RUNNING on n1");
}

TEST(Limits, AJobIsHeldToWhatItWouldBeGivenAndNotOnlyToWhatItAsked) {
  Lab lab({.ada = "GrpTRES=cpu=12"});
  const JobId first = lab.Sbatch("--exclusive");
  lab.Sbatch("--exclusive");
  lab.Sbatch("-c 4");
  lab.Sbatch("-N 2 --exclusive", kBen);
  EXPECT_EQ(lab.Queue(), "1 R, 2 AssocGrpCpuLimit, 3 R, 4 R");
  lab.Finish(first);
  EXPECT_EQ(lab.Queue(), "2 R, 3 R, 4 R");
}

TEST(Limits, AJobForAnyGpuGetsATypeThatItMayHave) {
  Lab lab({.qos = "MaxTRESPerUser=gres/gpu:a40=1"});
  EXPECT_EQ(lab.Describe(lab.Sbatch("-p gpu --gpus=1")), "RUNNING on a1");
  EXPECT_EQ(lab.Describe(lab.Sbatch("-p gpu --gpus=1")), "RUNNING on v1");
}

TEST(Limits, ARangeOfNodesAndATimeMinShrinkToFit) {
  Lab lab({.ada = "MaxTRES=node=3:MaxTRESMins=cpu=300"});
  const JobId job = lab.Sbatch("-N 1-4 -t 600 --time-min=10");
  EXPECT_EQ(lab.Describe(job), "RUNNING on n[1-3]");
  EXPECT_EQ(lab.Row(job).job().size().time_limit_minutes(), 100);
}

TEST(Limits, ANodeCountsOnceHoweverManyJobsShareIt) {
  Lab lab({.ada = "GrpTRES=node=1"});
  lab.Sbatch("-w n3 -c 4");
  EXPECT_EQ(lab.Describe(lab.Sbatch("-c 4")), "RUNNING on n3");
  EXPECT_EQ(lab.Describe(lab.Sbatch("-c 4")), "PENDING (AssocGrpNodeLimit)");
}

TEST(Limits, TheComponentsOfAJobCountTogether) {
  Lab lab({.ada = "GrpTRES=cpu=8"});
  const JobId first = lab.Sbatch("-c 2");
  const JobId both = lab.Sbatch("-c 4 : -c 4");
  EXPECT_EQ(lab.Row(both).job().state(), pb::PENDING);
  lab.Finish(first);
  EXPECT_EQ(lab.Queue(), "2+0 R, 2+1 R");
}

TEST(Limits, NodesAreNotKeptIdleForAJobThatALimitHoldsBack) {
  Lab lab({.ada = "GrpTRES=cpu=32"});
  lab.Sbatch("-t 60", kBen);
  lab.Sbatch("-N 4 -c 8 -t 600");
  lab.Sbatch("-t 600", kBen);
  EXPECT_EQ(lab.Queue(), "1 R, 2 Resources, 3 Priority");
  lab.Sbatch("-t 10");
  EXPECT_EQ(lab.Queue(), "1 R, 2 AssocGrpCpuLimit, 3 R, 4 R");
}

TEST(Limits, RunMinutesComeFreeAsTimePasses) {
  Lab lab({.science = "GrpTRESRunMins=cpu=100"});
  lab.Sbatch("-t 60");
  lab.Sbatch("-t 60");
  lab.Advance(19min);
  EXPECT_EQ(lab.Queue(), "1 R, 2 AssocGrpCPURunMinutesLimit");
  lab.Advance(2min);
  EXPECT_EQ(lab.Queue(), "1 R, 2 R");
}

TEST(Limits, AnArrayRunsAsManyTasksAsTheLimitAllows) {
  Lab lab({.ada = "MaxJobs=2:MaxSubmitJobs=10"});
  lab.Sbatch("-a 1-9");
  EXPECT_EQ(lab.Queue(), "1_1 R, 1_2 R, 1_[3-9] AssocMaxJobsLimit");
  EXPECT_EQ(lab.RefusalOf("-a 1-2").detail(), "AssocMaxSubmitJobLimit");
  lab.Finish(lab.Find("1_1"));
  lab.Sbatch("-H -a 1-2");
  EXPECT_EQ(lab.Queue(), "1_2 R, 1_3 R, 1_[4-9] AssocMaxJobsLimit, 5_[1-2] JobHeldUser");
}

TEST(Limits, MovingAJobToAQosIsHeldToThatOnesLimitOnSubmissions) {
  Lab lab({});
  lab.Load("QOS - rare:MaxSubmitJobsPerUser=1");
  lab.Sbatch("-H -q rare");
  lab.Sbatch("-H");
  EXPECT_EQ(lab.Update("2", "QOS=rare").error().code(), Refusal::OVER_LIMIT);
  EXPECT_TRUE(lab.Update("1", "TimeLimit=5"));
}

TEST(Limits, AQosFlagLiftsAPartitionsLimitAsSoonAsItIsSet) {
  Lab lab({});
  lab.Sbatch("-t 2-0");
  EXPECT_EQ(lab.Queue(), "1 PartitionTimeLimit");
  lab.Load("QOS - normal:Flags=PartitionTimeLimit");
  EXPECT_EQ(lab.Queue(), "1 R");
}

TEST(Limits, AHundredThousandJobsOverALimitAreNeverLookedAt) {
  Lab lab({.ada = "GrpTRES=cpu=2", .conf = "MaxJobCount=200000"});
  const JobId first = lab.Sbatch("-c 2");
  std::vector<pb::Submit> shapes;
  for (int minutes = 100; minutes > 0; --minutes)
    shapes.push_back(SubmissionFor("-t " + std::to_string(minutes) + " -c 2"));
  lab.Do([&](Cluster& cluster, Time now) {
    for (std::size_t count = 0; count < 100'000; ++count) {
      pb::Submit submit = shapes[count % shapes.size()];
      submit.set_key(std::to_string(count));
      EXPECT_TRUE(cluster.Submit(kAda, *NewJob::From(submit, kAda.uid), now));
    }
    return true;
  });
  const std::uint64_t tries = lab.core().scheduler().tries();
  EXPECT_EQ(tries, 2);
  for (int count = 0; count < 50; ++count) lab.Finish(lab.Sbatch("", kBen));
  EXPECT_EQ(lab.core().scheduler().tries(), tries + 50);
  lab.Finish(first);
  EXPECT_EQ(lab.Describe(JobId{2}), "RUNNING on n1");
  EXPECT_EQ(lab.core().scheduler().tries(), tries + 52);
}

TEST(Limits, NoneIsEverExceededAndNoJobIsLeftBehindOne) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    Dice dice(seed);
    Lab lab({.qos = "MaxTRESPerUser=gres/gpu:a40=2,mem=9000", .science = "GrpTRES=cpu=24,node=4", .ada = "MaxJobs=3"});
    for (int step = 0; step < 120 || !lab.disk().queue().empty(); ++step) {
      std::vector<JobId> running;
      std::map<std::string, std::uint64_t> held;
      std::set<std::string> nodes;
      for (const auto& [id, job] : lab.disk().queue()) {
        if (job.state() != pb::RUNNING) continue;
        running.push_back(id);
        ++held["jobs of " + job.user()];
        for (const pb::Share& share : job.allocation().shares()) {
          nodes.insert(share.node());
          held["cpus"] += share.cpus();
          held["memory of " + job.user()] += share.memory_megabytes();
          for (const pb::GresShare& gres : share.gres()) held[gres.type() + " of " + job.user()] += gres.count();
        }
      }
      ASSERT_TRUE(held["cpus"] <= 24 && nodes.size() <= 4 && held["jobs of ada"] <= 3) << seed;
      for (const std::string user : {"ada", "ben"})
        ASSERT_TRUE(held["a40 of " + user] <= 2 && held["memory of " + user] <= 9000) << seed;
      ASSERT_EQ(running.empty(), lab.disk().queue().empty()) << seed << ": " << lab.Queue();
      if (step < 120 && (running.empty() || dice.Below(3) > 0)) {
        lab.Sbatch(dice.OneOf({"-c 2", "-n 12", "-N 1-4 -c 8", "--exclusive", "--mem=5000", "-p gpu --gpus=3",
                               "-p gpu --gres=gpu:a40:2", "-p main,gpu -c 8", "-a 1-3 -c 4"}) +
                       " -t " + std::to_string(1 + dice.Below(60)),
                   dice.Below(2) == 0 ? kAda : kBen);
      } else {
        dice.Below(20) == 0 ? lab.CrashAndRestartController() : lab.Finish(running[dice.Below(running.size())]);
      }
    }
  }
}

TEST(Budgets, WithoutSafeJobsAreEndedWhenItIsUsedUp) {
  Lab lab({.science = "GrpTRESMins=billing=120"});
  const JobId job = lab.Sbatch("-c 3 -t 600");
  lab.Sbatch("-c 1 -t 600", kBen);
  lab.Advance(29min);
  lab.CrashAndRestartController();
  EXPECT_EQ(lab.Queue(), "1 R, 2 R");
  lab.Advance(1min);
  EXPECT_EQ(lab.Describe(job), "TIMEOUT");
  EXPECT_THAT(lab.Row(job).job().outcome().explanation(), HasSubstr("account science has GrpTRESMins=billing=120"));
  EXPECT_THAT(DescribeEfficiency(lab.Row(job).job(), "campus"),
              testing::EndsWith("Ended by a budget: account science has GrpTRESMins=billing=120, which is used up\n"
                                "Request that would have fitted as far as it got: --time=0:40:00\n"));
  lab.Sbatch("");
  lab.Advance(24h * 100);
  EXPECT_EQ(lab.Queue(), "3 AssocGrpBillingMinutes");
  lab.Load("Parent - root\nAccount - science:GrpTRESMins+=billing=10");
  EXPECT_EQ(lab.Queue(), "3 R");
}

TEST(Budgets, WithSafeAJobStartsOnlyIfItCanFinish) {
  Lab lab({.science = "GrpTRESMins=billing=100", .enforce = "safe"});
  const JobId first = lab.Sbatch("-t 60");
  lab.Sbatch("-t 60");
  lab.Sbatch("-t 40");
  EXPECT_EQ(lab.Queue(), "1 R, 2 AssocGrpBillingMinutes, 3 R");
  lab.Finish(first);
  EXPECT_EQ(lab.Queue(), "2 R, 3 R");
}

TEST(Budgets, DeletingAUserDoesNotRefillThem) {
  Lab lab({});
  const JobId job = lab.Sbatch("-c 2");
  const auto drop_ada = [](Draft& draft) {
    draft.users.erase("ada");
    draft.associations.erase({"ada", "physics", ""});
  };
  EXPECT_THAT(lab.ChangeAccounts(drop_ada).error().detail(), HasSubstr("Job(s) active"));
  lab.Advance(10min);
  lab.Finish(job);
  EXPECT_TRUE(lab.ChangeAccounts(drop_ada));
  lab.CrashAndRestartController();
  EXPECT_EQ(lab.Used("science", "", "billing"), 1200);
}

TEST(Partitions, AnUpdateReachesTheQueueAndOutlastsARestartButNotAnEditOfItsLine) {
  Lab lab({});
  ASSERT_TRUE(lab.UpdatePartition("main", "State", "DOWN"));
  lab.Sbatch("");
  ASSERT_TRUE(lab.UpdatePartition("main", "DenyAccounts", "science"));
  ASSERT_TRUE(lab.UpdatePartition("main", "State", "UP"));
  lab.CrashAndRestartController();
  EXPECT_EQ(lab.Queue(), "1 AccountNotAllowed");
  EXPECT_EQ(lab.UpdatePartition("main", "QoS", "nosuch").error().code(), Refusal::INVALID_QOS);
  lab.CrashAndRestartController(SiteConfig(ReplaceAll(kNodes, "MaxTime=1-0", "MaxTime=2-0")));
  EXPECT_EQ(lab.Queue(), "1 R");
}

TEST(Partitions, AChangedOverTimeLimitMovesTheEndOfRunningJobs) {
  Lab lab({});
  const JobId job = lab.Sbatch("-t 10");
  ASSERT_TRUE(lab.UpdatePartition("main", "OverTimeLimit", "5"));
  lab.Advance(14min);
  EXPECT_EQ(lab.Queue(), "1 R");
  lab.Advance(2min);
  EXPECT_EQ(lab.Describe(job), "TIMEOUT");
}

TEST(Directory, AChangeThatIsRefusedOrNotStoredLeavesNoTrace) {
  Lab lab({.ada = "MaxJobs=0"});
  lab.Sbatch("");
  const auto lift = [](Draft& draft) { draft.associations[{"ada", "physics", ""}].clear_limits(); };
  EXPECT_FALSE(lab.ChangeAccounts([&](Draft& draft) {
    lift(draft);
    draft.associations[{"", "science", ""}].set_parent("physics");
  }));
  EXPECT_EQ(lab.ChangeAccounts(lift, kAda).error().code(), Refusal::ACCESS_DENIED);
  lab.FailNextCommit();
  std::ignore = lab.ChangeAccounts(lift);
  EXPECT_EQ(lab.Queue(), "1 AssocMaxJobsLimit");
  EXPECT_TRUE(lab.ChangeAccounts(lift));
  EXPECT_EQ(lab.Queue(), "1 R");
}

TEST(Directory, ACoordinatorCannotRaiseTheirOwnAccountOrThemselves) {
  Lab lab({.ada = "Coordinator=physics"});
  const auto by_ada = [&](const std::function<void(Draft&)>& edit) {
    return static_cast<bool>(lab.ChangeAccounts(edit, kAda));
  };
  EXPECT_TRUE(by_ada([](Draft& draft) { draft.associations[{"ben", "physics", ""}].set_shares(3); }));
  EXPECT_FALSE(by_ada([](Draft& draft) { draft.associations[{"", "physics", ""}].set_shares(3); }));
  EXPECT_FALSE(by_ada([](Draft& draft) { draft.users["ada"].set_level(pb::User::OPERATOR); }));
  EXPECT_FALSE(by_ada([](Draft& draft) { draft.accounts["science"].add_coordinators("ada"); }));
  EXPECT_FALSE(by_ada([](Draft& draft) {
    *draft.cleared.add_associations() = draft.associations[{"ben", "physics", ""}];
  }));
}

TEST(Directory, ACoordinatorMovesAnothersJobOnlyAmongTheirOwnAccounts) {
  Lab lab({.ada = "Coordinator=science"});
  lab.Load("Parent - root\nAccount - arts\nParent - arts\nUser - ben\nParent - science\nUser - ben");
  const JobId job = lab.Sbatch("--hold", kBen);
  const OrRefusal<> moved = lab.Update("1", "Account=arts", kAda);
  ASSERT_FALSE(moved);
  EXPECT_EQ(moved.error().code(), Refusal::INVALID_USER);
  EXPECT_EQ(lab.Row(job).job().request().account(), "physics");
  EXPECT_TRUE(lab.Update("1", "Account=Science", kAda));
  EXPECT_EQ(lab.Row(job).job().request().account(), "science");
  EXPECT_TRUE(lab.Update("1", "Account=arts", kBen));
}

TEST(Directory, ACoordinatorIsToldWhyAnOperatorCannotBeDeleted) {
  Lab lab({.ada = "Coordinator=physics"});
  lab.Load("Parent - physics\nUser - ben:AdminLevel=Operator");
  const OrRefusal<> deleted = lab.ChangeAccounts(
      [](Draft& draft) {
        draft.users.erase("ben");
        draft.associations.erase({"ben", "physics", ""});
      },
      kAda);
  ASSERT_FALSE(deleted);
  EXPECT_THAT(deleted.error().hint(), HasSubstr("may delete ben, who is an operator"));
}

TEST(Directory, ACoordinatorMayClearALimitOnTheirOwnAssociation) {
  Lab lab({.ada = "Coordinator=physics:MaxJobs=0"});
  lab.Sbatch("");
  EXPECT_TRUE(lab.ChangeAccounts(
      [](Draft& draft) {
        draft.associations[{"ada", "physics", ""}].clear_limits();
      },
      kAda));
  EXPECT_EQ(lab.Queue(), "1 R");
}

}  // namespace
}  // namespace sluice
