#include "model/text.h"
#include "support/helpers.h"

namespace sluice {
namespace {

constexpr const char* kSite = R"(ClusterName=lab
GresTypes=gpu
NodeName=DEFAULT Sockets=2 CoresPerSocket=4 RealMemory=1000
NodeName=cpu[01-03] Features=intel
NodeName=gpu1 ThreadsPerCore=2 Gres=gpu:a40:2
NodeSet=intel Feature=intel
PartitionName=DEFAULT MaxTime=1-0
PartitionName=main Nodes=intel Default=YES
PartitionName=gpu Nodes=gpu1 MaxTime=60
)";

std::string Summary(const FileContents& files) {
  const Result<Config> config = LoadFiles(files);
  if (!config) return config.error().message;
  std::string text = config->cluster_name;
  for (const NodeConfig& node : config->nodes) text += " " + node.name + ":" + std::to_string(node.cpus);
  for (const PartitionConfig& partition : config->partitions) {
    text += " " + partition.name + "=" + partition.node_list + "/" + std::to_string(partition.max_time.minutes());
  }
  return text;
}

std::string SummaryOf(const std::string& slurm_conf) { return Summary({{"slurm.conf", slurm_conf}}); }

TEST(Config, AppliesDefaultLinesAndNodeSets) {
  EXPECT_EQ(SummaryOf(kSite), "lab cpu01:8 cpu02:8 cpu03:8 gpu1:16 main=cpu[01-03]/1440 gpu=gpu1/60");
}

TEST(Config, ReadsTheSameHoweverItWasSavedOrTyped) {
  for (const std::string& variant :
       {ReplaceAll(kSite, "\n", "\r\n"), ReplaceAll(kSite, "\n", "\r"), std::string(kByteOrderMark) + kSite,
        ReplaceAll(kSite, " ", "\t"), ReplaceAll(kSite, " ", kNoBreakSpace), ReplaceAll(kSite, " ", " \\\n  "),
        ReplaceAll(kSite, "\n", "  # remark\n\n"), ReplaceAll(kSite, "=", " = "), std::string(Trim(kSite)),
        ReplaceAll(ReplaceAll(kSite, "NodeName", "nodename"), "Default=YES", "DEFAULT=yes"),
        ReplaceAll(kSite, "Features=", "Feature=")}) {
    EXPECT_EQ(SummaryOf(variant), SummaryOf(kSite)) << variant;
  }
}

TEST(Config, FollowsIncludes) {
  EXPECT_EQ(Summary({{"slurm.conf", "ClusterName=lab\ninclude %c.conf\n"}, {"lab.conf", "NodeName=a CPUs=3\n"}}),
            "lab a:3");
  EXPECT_THAT(SummaryOf("\nInclude gone.conf"), HasSubstr("slurm.conf:2: there is no file gone.conf"));
  EXPECT_THAT(SummaryOf("Include slurm.conf"), HasSubstr("may nest at most"));
}

TEST(Config, AMistakeGetsFileLineAndCause) {
  EXPECT_THAT(SummaryOf("NodeName=a \\\n CPUs=many"), testing::StartsWith("slurm.conf:2: CPUs=many: "));
  EXPECT_THAT(SummaryOf("NodeName=a\nPartitionName=p Nodes=b"),
              testing::StartsWith("slurm.conf:2: PartitionName=p: there is no node called b"));
  EXPECT_THAT(SummaryOf("NodeName=a\nNodeName=a"), testing::StartsWith("slurm.conf:2: "));
  EXPECT_THAT(Summary({{"slurm.conf", ""}, {"cgroup.conf", "ConstrainCores=maybe"}}),
              testing::StartsWith("cgroup.conf:1: "));
  EXPECT_THAT(LoadFiles({{"slurm.conf", "KilWait=3"}}).error().hint, HasSubstr("KillWait"));
}

TEST(Config, SaysWhyAKeyHasNoEffect) {
  const Config config = *LoadFiles({{"slurm.conf", "AuthType=auth/munge\nResvProlog=/etc/prolog\nKillWait=3\n"}});
  ASSERT_EQ(config.notices.size(), 2);
  EXPECT_THAT(FormatNotice(config.notices[0]), testing::MatchesRegex("slurm.conf:1: AuthType.*does not need it"));
  EXPECT_THAT(FormatNotice(config.notices[1]), testing::MatchesRegex("slurm.conf:2: ResvProlog.*not built yet"));
}

TEST(Config, LimitsNothingWithoutCgroupConf) {
  EXPECT_FALSE(LoadFiles({{"slurm.conf", kSite}})->confinement.memory());
  EXPECT_TRUE(LoadFiles({{"slurm.conf", kSite}, {"cgroup.conf", "ConstrainRAMSpace=yes"}})->confinement.memory());
}

TEST(Config, GivesEachGpuItsFile) {
  const Config config =
      *LoadFiles({{"slurm.conf", kSite}, {"gres.conf", "NodeName=gpu1 Name=gpu Type=a40 File=/dev/nvidia[2-3]"}});
  EXPECT_THAT(config.nodes.back().gres.at(0).files, ElementsAre("/dev/nvidia2", "/dev/nvidia3"));
}

TEST(Config, AnyDamageLoadsOrIsRefusedWithItsLine) {
  for (unsigned seed = 0; seed < 2000; ++seed) {
    Dice dice(seed);
    std::string text = kSite;
    for (int cuts = 0; cuts < 3; ++cuts) {
      text.replace(dice.Below(text.size()), dice.Below(4),
                   dice.Jumble({"=", "\"", "\\", "\n", " ", "[", ",", ":", "0", "99999999999", "-"}, 2));
    }
    if (const Result<Config> config = LoadFiles({{"slurm.conf", text}}); !config) {
      EXPECT_THAT(config.error().message, testing::ContainsRegex("^slurm.conf:[0-9]+: .")) << "seed " << seed;
    }
  }
}

}  // namespace
}  // namespace sluice
