#include "model/fair_tree.h"
#include "model/job.h"
#include "support/site.h"

namespace sluice {
namespace {

using testing::DoubleNear;

Caller User(std::uint32_t number) { return {.uid = 2000 + number, .user = "user" + std::to_string(number)}; }

void RunFor(Site& site, Seconds time, const std::string& options, const Caller& caller = kAda) {
  const JobId job = site.Sbatch(options, caller);
  site.Advance(time);
  site.Finish(job);
}

// The site and the usage of tests/compat/fair-tree.md.
struct WorkedVector : testing::Test {
  WorkedVector() {
    site.Load(R"(
QOS - short:Priority=100
QOS - scavenger:UsageFactor=0
QOS - urgent:Priority=1000
Parent - root
Account - science:Fairshare=60
Account - teaching:Fairshare=40
Parent - science
Account - physics:Fairshare=2
Account - chem
Parent - physics
User - user1
Parent - chem
User - user1
User - user2:Fairshare=3
User - user4
Parent - teaching
User - user3
User - user4)");
    RunFor(site, 20s, "-c 8", User(1));
    RunFor(site, 10s, "-p gpu -c 2 --mem=8G --gpus=1", User(1));
    RunFor(site, 15s, "-c 4", User(2));
    RunFor(site, 20s, "-c 2", User(3));
    RunFor(site, 10s, "-c 4 -A chem -q scavenger", User(1));
  }

  void Expect(const std::string& account, const std::string& user, const FairShare& expected) {
    std::vector<const pb::Association*> all;
    for (const auto& [key, each] : site.core().ledger().directory()->associations()) all.push_back(&each);
    const std::vector<FairShare> shares =
        RankByFairTree(all, [&](const pb::Association& of) { return site.Used(of.account(), of.user()); });
    const auto at =
        std::ranges::find(all, AssociationKey{user, account, ""}, [](const auto* of) { return KeyOf(*of); });
    const FairShare& found = shares.at(static_cast<std::size_t>(at - all.begin()));
    EXPECT_THAT((std::array{found.shares, found.usage, std::min(found.level, kUnused), found.factor}),
                testing::Pointwise(DoubleNear(1e-6),
                                   std::array{expected.shares, expected.usage, expected.level, expected.factor}))
        << user << " in " << account;
  }

  static constexpr double kUnused = 1e9;
  Site site{R"(
PriorityWeightFairshare=100000 PriorityWeightPartition=1000 PriorityWeightQOS=10000 PriorityDecayHalfLife=0
NodeName=n1 CPUs=8 RealMemory=16000
NodeName=g1 CPUs=8 RealMemory=64000 Gres=gpu:4
PartitionName=main Nodes=n1 Default=YES
PartitionName=debug Nodes=n1 PriorityJobFactor=10
PartitionName=gpu Nodes=g1 TRESBillingWeights="CPU=1.0,Mem=0.25G,GRES/gpu=8.0")"};
};

TEST_F(WorkedVector, SharesAndUsageGiveSlurmsFactors) {
  EXPECT_THAT((std::array{site.Used("root"), site.Used("science"), site.Used("chem"), site.Used("physics"),
                          site.Used("teaching")}),
              ElementsAre(380, 340, 60, 280, 40));
  Expect("root", "root", {0.009901, 0, kUnused, 1});
  Expect("science", "", {0.594059, 0.894737, 0.663949, 0});
  Expect("chem", "", {0.333333, 0.176471, 1.888889, 0});
  Expect("chem", "user1", {0.2, 0, kUnused, 0.571429});
  Expect("chem", "user2", {0.6, 1, 0.6, 0.285714});
  Expect("chem", "user4", {0.2, 0, kUnused, 0.571429});
  Expect("physics", "", {0.666667, 0.823529, 0.809524, 0});
  Expect("physics", "user1", {1, 1, 1, 0.142857});
  Expect("teaching", "", {0.396040, 0.105263, 3.762376, 0});
  Expect("teaching", "user3", {0.5, 1, 0.5, 0.714286});
  Expect("teaching", "user4", {0.5, 0, kUnused, 0.857143});
}

TEST_F(WorkedVector, JobsGetSlurmsPriorities) {
  site.Advance(2s);
  ASSERT_TRUE(site.UpdateNodes(kRoot, "n1", pb::UpdateNodes::DRAIN));
  const auto priority = [&](const std::string& options, std::uint32_t user) {
    return site.Row(site.Sbatch(options, User(user))).priority();
  };
  EXPECT_THAT((std::array{priority("", 1), priority("-A chem -q urgent", 1), priority("-p debug -q short", 2),
                          priority("--nice=500", 3), priority("-A chem", 4), priority("-A teaching", 4)}),
              ElementsAre(14385, 67242, 30571, 71028, 57242, 85814));
}

TEST_F(WorkedVector, TheChildrenOfAccountsThatTieAreRankedAsOneList) {
  RunFor(site, 55s, "-c 4 -A chem", User(4));
  site.Load("Parent - science\nAccount - physics:Fairshare=1");
  Expect("chem", "user2", {0.6, 60.0 / 280, 2.8, 0.428571});
  Expect("physics", "user1", {1, 1, 1, 0.285714});
  Expect("chem", "user4", {0.2, 220.0 / 280, 0.254545, 0.142857});
}

TEST_F(WorkedVector, AUserWithTheParentsShareStandsOutsideTheSiblings) {
  site.Load("Parent - chem\nUser - user2:Fairshare=parent");
  Expect("chem", "user1", {0.5, 0, kUnused, 0.571429});
  Expect("chem", "user2", {0.333333, 1, kUnused, 0.571429});
}

constexpr std::string_view kOneNode = "NodeName=n1 CPUs=16 RealMemory=16000\nPartitionName=main Nodes=n1 Default=YES\n";
constexpr const char* kAdaAndBen = "Parent - root\nAccount - lab\nParent - lab\nUser - ada\nUser - ben\n";

TEST(Usage, ItHalvesInAHalfLifeButABudgetDoesNot) {
  Site site(std::string(kOneNode) + "PriorityDecayHalfLife=1-0");
  site.Load(kAdaAndBen);
  RunFor(site, 24h, "-c 2");
  const double at_end = 2 * 86400 / (2 * std::log(2));  // It decayed while it ran, too.
  EXPECT_NEAR(site.Used("lab"), at_end, 0.01);
  site.Advance(24h);
  EXPECT_NEAR(site.Used("lab"), at_end / 2, 0.01);
  site.CrashAndRestartController();
  site.Advance(48h);
  EXPECT_NEAR(site.Used("lab", "ada"), at_end / 8, 0.01);
  EXPECT_NEAR(site.Used("lab", "", "billing"), 2 * 86400, 0.01);
}

TEST(Usage, ItIsChargedOnceThroughRequeuesCrashesAndFailedCommits) {
  Site site(std::string(kOneNode) + "PriorityDecayHalfLife=0");
  site.Load(std::string(kAdaAndBen) + "QOS - normal:UsageFactor=1.5");
  const JobId job = site.Sbatch("-c 2");
  site.Advance(100s);
  site.CrashAndRestartController();
  EXPECT_NEAR(site.Used("lab"), 300, 1e-6);
  site.CrashAfterNextCommit();
  std::ignore = site.Order(pb::ControlJobs::REQUEUE, "1");
  site.Advance(50s);
  site.FailNextCommit();
  site.Finish(job);
  site.Advance(1h);
  EXPECT_EQ(site.Describe(job), "COMPLETED");
  EXPECT_NEAR(site.Used("lab"), 450, 1e-6);
}

TEST(Usage, AResetForgivesWhatRanBeforeIt) {
  Site site(std::string(kOneNode) + "PriorityDecayHalfLife=0 PriorityUsageResetPeriod=DAILY");
  site.Load(kAdaAndBen);
  RunFor(site, 1min, "", kBen);
  const JobId job = site.Sbatch("");
  site.Advance(StartOfPeriod(Period::kDay, site.now(), 1) - site.now() + 10s);
  site.CrashAndRestartController();
  EXPECT_NEAR(site.Used("lab"), 10, 1e-6);
  ASSERT_TRUE(site.ChangeAccounts([](Draft& draft) {
    *draft.cleared.add_associations() = draft.associations[{"ada", "lab", ""}];
  }));
  site.Advance(5s);
  site.Finish(job);
  EXPECT_NEAR(site.Used("lab"), 5, 1e-6);
}

TEST(FairShare, OverWeeksOfSaturatingLoadUsageConvergesOnTheShares) {
  Site site(std::string(kOneNode) + "PriorityWeightFairshare=100000 PriorityWeightAge=100");
  site.Load(
      "Parent - root\nAccount - a:Fairshare=1\nAccount - b:Fairshare=2\nAccount - c:Fairshare=5\n"
      "Parent - a\nUser - user0\nParent - b\nUser - user1\nParent - c\nUser - user2");
  Dice dice(1);
  const auto submit = [&](std::uint32_t user) {
    site.Sbatch("-t 600 -c " + dice.OneOf({"1", "2", "4", "8"}), User(user));
  };
  for (std::uint32_t count = 0; count < 60; ++count) submit(count % 3);
  std::map<JobId, Time> ends;
  std::array<double, 3> cpu_seconds{};
  for (const Time until = site.now() + 28 * 24h; site.now() < until;) {
    for (const auto& [id, job] : site.disk().queue()) {
      if (job.state() == pb::RUNNING) ends.try_emplace(id, StartOf(job) + 10min + Seconds{dice.Below(8 * 3600)});
    }
    const auto [id, end] = *std::ranges::min_element(ends, {}, [](const auto& entry) { return entry.second; });
    const pb::Job job = site.disk().queue().at(id);
    site.Advance(end - site.now());
    site.Finish(id);
    ends.erase(id);
    cpu_seconds.at(job.uid() - 2000) += static_cast<double>(job.size().cpus() * (end - StartOf(job)).count());
    submit(job.uid() - 2000);
  }
  const double eighth = (cpu_seconds[0] + cpu_seconds[1] + cpu_seconds[2]) / 8;
  EXPECT_THAT((std::array{cpu_seconds[0] / eighth, cpu_seconds[1] / eighth / 2, cpu_seconds[2] / eighth / 5}),
              testing::Each(DoubleNear(1, 0.05)));
}

TEST(FairShare, AQosThresholdHoldsAHeavyUserBack) {
  Site site(std::string(kOneNode) + "AccountingStorageEnforce=limits");
  site.Load(std::string(kAdaAndBen) + "QOS - normal:UsageThreshold=0.5");
  RunFor(site, 10s, "");
  site.Advance(2s);
  site.Sbatch("");
  EXPECT_EQ(site.Queue(), "2 QOSUsageThreshold");
  site.Sbatch("-c 8", kBen);
  site.Advance(6min);
  EXPECT_EQ(site.Queue(), "2 R, 3 R");
}

TEST(Priority, EachFactorHasItsWeight) {
  const std::vector<std::pair<std::string, std::uint32_t>> cases = {
      {"PriorityWeightAge=1000 PriorityMaxAge=4:00:00", 250},
      {"PriorityWeightAssoc=1000", 200},
      {"PriorityWeightAssoc=1000 PriorityFlags=NO_NORMAL_ASSOC", 2000},
      {"PriorityWeightJobSize=1000", 625},
      {"PriorityWeightJobSize=1000 PriorityFavorSmall=YES", 375},
      {"PriorityWeightJobSize=1000 PriorityFlags=SMALL_RELATIVE_TO_TIME", 25},
      {"PriorityWeightTRES=CPU=1000,Mem=100", 300}};
  for (const auto& [weights, expected] : cases) {
    Site site(std::string(kOneNode) + weights);
    site.Load("Parent - root\nAccount - lab:Priority=2\nParent - lab\nUser - ada\nUser - ben:Priority=10");
    site.Sbatch("-c 16", kBen);
    const JobId job = site.Sbatch("-c 4 --mem=8000 -t 10");
    site.Advance(1h);
    EXPECT_EQ(site.Row(job).priority(), expected) << weights;
  }
}

TEST(Priority, TheLargerJobGoesFirstWhereSizeCountsUnlessAnAdminSaysOtherwise) {
  Site site(std::string(kOneNode) + "PriorityWeightJobSize=1000");
  for (const std::string cpus : {"16", "9", "12", "10"}) site.Sbatch("-c " + cpus);
  EXPECT_EQ(site.Queue(), "1 R, 2 Priority, 3 Resources, 4 Priority");
  EXPECT_FALSE(site.Update("4", "Priority=5000"));
  EXPECT_TRUE(site.Update("4", "Priority=5000", kRoot));
  EXPECT_EQ(site.Queue(), "1 R, 2 Priority, 3 Priority, 4 Resources");
  EXPECT_TRUE(site.Order(pb::ControlJobs::RELEASE, "4", kRoot));
  site.Sbatch("-c 9 --priority=TOP");
  EXPECT_EQ(site.Queue(), "1 R, 2 Priority, 3 Resources, 4 Priority, 5 Priority");
}

TEST(ServiceLog, AnOutageIsOneEventAcrossARestart) {
  Site site{std::string(kOneNode)};
  const std::int64_t start = ToUnix(site.now());
  ASSERT_TRUE(site.UpdateNodes(kRoot, "n1", pb::UpdateNodes::DRAIN));
  site.Advance(1h);
  site.CrashAndRestartController();
  ASSERT_TRUE(site.UpdateNodes(kRoot, "n1", pb::UpdateNodes::RESUME));
  ASSERT_EQ(site.disk().events().size(), 2);
  const pb::NodeEvent& outage = site.disk().events().back();
  EXPECT_EQ(std::tuple(outage.node(), outage.start_time(), outage.end_time(), outage.tres()),
            std::tuple("n1", start, start + 3600, "cpu=16,mem=16000M,node=1,billing=16"));
}

}  // namespace
}  // namespace sluice
