// Switches, shards and oversubscribed cores.
#include "support/site.h"

namespace sluice {
namespace {

constexpr const char* kTree = R"(
SwitchName=s1 Nodes=n[1-4]
SwitchName=s2 Nodes=n[5-8]
SwitchName=s3 Nodes=n[9-12]
SwitchName=s4 Nodes=n[13-16]
SwitchName=east Switches=s[1-2]
SwitchName=west Switches=s[3-4]
SwitchName=top Switches=east,west
)";

Site Fabric(const std::string& tree = kTree, const std::string& more = "") {
  return Site(
      "NodeName=n[1-16] CPUs=1 RealMemory=1000\nPartitionName=main Nodes=ALL Default=YES\n"
      "TopologyPlugin=topology/tree\n" +
          more,
      "", tree);
}

TEST(Switches, AJobGoesUnderTheLowestAndFullestSwitchThatHoldsIt) {
  Site site = Fabric();
  site.Sbatch("-w n[1-2,5,9,13]");
  EXPECT_EQ(site.Describe(site.Sbatch("-N3")), "RUNNING on n[6-8]");
  EXPECT_EQ(site.Describe(site.Sbatch("-n5")), "RUNNING on n[10-12,14-15]");
  EXPECT_EQ(site.Describe(site.Sbatch("-N3")), "RUNNING on n[3-4,16]");
}

TEST(Switches, AJobHoldsOutForFewerOnlyForItsTime) {
  Site site = Fabric();
  const JobId blocker = site.Sbatch("-w n1 -t 60");
  site.Sbatch("-w n[5,9,13] -t 60");
  const JobId patient = site.Sbatch("-N4 --switches=1@4 -t 60");
  EXPECT_THAT(site.Why(patient), HasSubstr("holds out for nodes under at most 1 switch"));
  site.Finish(blocker);
  EXPECT_EQ(site.Describe(patient), "RUNNING on n[1-4]");
  const JobId gives_up = site.Sbatch("-N4 --switches=1@2-0 -t 60");
  site.Advance(299s);
  EXPECT_EQ(site.Describe(gives_up), "PENDING (Resources)");
  site.Advance(1s);
  EXPECT_EQ(site.Describe(gives_up), "RUNNING on n[10-12,14]");
}

TEST(Switches, AJobSpansSeparateNetworksOnlyIfTheSiteAllowsIt) {
  constexpr const char* kIslands = "SwitchName=a Nodes=n[1-8]\nSwitchName=b Nodes=n[9-16]";
  EXPECT_EQ(Fabric(kIslands).RefusalOf("-N9").code(), Refusal::NO_SUCH_NODES);
  Site site = Fabric(kIslands, "TopologyParam=TopoOptional");
  EXPECT_EQ(site.Describe(site.Sbatch("-N9")), "RUNNING on n[1-9]");
}

TEST(Switches, AMistakeInTheTreeIsNamed) {
  const auto error = [](const std::string& tree) {
    return ErrorOf(LoadFiles({{"slurm.conf", "TopologyPlugin=topology/tree"}, {"topology.conf", tree}}));
  };
  EXPECT_THAT(error("SwitchName=a Switches=b\nSwitchName=b Switches=a"),
              HasSubstr("topology.conf:1: SwitchName=a: the switches form a circle"));
  EXPECT_THAT(error("SwitchName=a Switches=b"), HasSubstr("there is no switch called b"));
  EXPECT_THAT(error("SwitchName=a"), HasSubstr("either Nodes or Switches"));
}

TEST(Shards, FillOneGpuAtATimeAndNeverShareItWithAWholeJob) {
  Site site("NodeName=g CPUs=16 RealMemory=8000 Gres=gpu:2,shard:8\nPartitionName=main Nodes=ALL Default=YES");
  const auto gpu_of = [&](JobId job) { return site.Row(job).job().allocation().shares(0).gres(0).on_gpu(); };
  const JobId three = site.Sbatch("--gres=shard:3 -t 60");
  const JobId whole = site.Sbatch("--gpus=1 -t 30");
  EXPECT_THAT(site.Row(whole).job().allocation().shares(0).gres(0).indexes(), ElementsAre(1));
  const JobId two = site.Sbatch("--gres=shard:2 -t 60");
  EXPECT_EQ(site.Planned(two), 30min);
  EXPECT_EQ(gpu_of(site.Sbatch("--gres=shard:1 -t 60")), gpu_of(three));
  site.CrashAndRestartController();
  site.Finish(whole);
  EXPECT_EQ(gpu_of(two), 1);
  EXPECT_EQ(site.Describe(site.Sbatch("--gpus=1")), "PENDING (Resources)");
  EXPECT_EQ(site.RefusalOf("--gres=shard:5").code(), Refusal::NO_SUCH_NODES);
}

TEST(Shards, FollowTheCountsThatGresConfGivesEachGpu) {
  Site site(
      "NodeName=g CPUs=16 RealMemory=8000 Gres=gpu:2,shard:10\nPartitionName=main Nodes=ALL Default=YES",
      "Name=gpu File=/dev/nvidia[0-1]\nName=shard Count=2 File=/dev/nvidia0\nName=shard Count=8 File=/dev/nvidia1");
  EXPECT_EQ(site.Row(site.Sbatch("--gres=shard:8")).job().allocation().shares(0).gres(0).on_gpu(), 1);
}

TEST(OverSubscribe, PutsSoManyJobsOnEachCoreEvenly) {
  Site site("NodeName=n1 CPUs=2 RealMemory=8000\nPartitionName=main Nodes=ALL Default=YES OverSubscribe=FORCE:3");
  std::vector<std::uint32_t> cores;
  for (int job = 0; job < 6; ++job) cores.push_back(site.Row(site.Sbatch("")).job().allocation().shares(0).cores(0));
  EXPECT_THAT(cores, ElementsAre(0, 1, 0, 1, 0, 1));
  const JobId seventh = site.Sbatch("");
  EXPECT_EQ(site.Describe(seventh), "PENDING (Resources)");
  site.Finish(JobId{2});
  EXPECT_THAT(site.Row(seventh).job().allocation().shares(0).cores(), ElementsAre(1));
}

TEST(OverSubscribe, NeedsBothJobsConsentUnlessForcedAndNeverSharesMemory) {
  Site site("NodeName=n1 CPUs=1 RealMemory=1000\nPartitionName=main Nodes=ALL Default=YES OverSubscribe=YES");
  const JobId unwilling = site.Sbatch("");
  const JobId willing = site.Sbatch("-s --mem=600");
  EXPECT_EQ(site.Describe(willing), "PENDING (Resources)");
  site.Finish(unwilling);
  EXPECT_EQ(site.Describe(site.Sbatch("-s")), "RUNNING on n1");
  EXPECT_EQ(site.Describe(site.Sbatch("-s --mem=600")), "PENDING (Resources)");
}

}  // namespace
}  // namespace sluice
