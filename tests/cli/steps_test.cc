#include "cli/steps/fences.h"
#include "cli/steps/labeller.h"
#include "cli/steps/multi_prog.h"
#include "cli/steps/step_plan.h"
#include "model/binding.h"
#include "model/text.h"
#include "support/helpers.h"

namespace sluice {
namespace {

std::string Programs(const std::string& text) {
  const Result<std::vector<pb::Program>> programs = ParseMultiProg(text, "file");
  if (!programs) return programs.error().message;
  std::string shown;
  for (const pb::Program& program : *programs)
    shown += Join(program.ranks()) + ">" + Join(program.arguments(), "|") + ";";
  return shown;
}

TEST(MultiProg, AFileMeansTheSameHoweverItWasSaved) {
  const std::string clean = "# remark\n* rest\n0-1,3 echo 'two words' \\\n  %t\n";
  EXPECT_EQ(Programs(clean), "0,1,3>echo|two words|%t;>rest;");
  EXPECT_EQ(Programs("\xEF\xBB\xBF" + ReplaceAll(clean, "\n", "\r\n")), Programs(clean));
  EXPECT_EQ(Programs(ReplaceAll(ReplaceAll(clean, "-", "\u2013"), " echo", "\u00A0echo")), Programs(clean));
}

TEST(MultiProg, AMistakeNamesItsLine) {
  EXPECT_EQ(Programs("0 a\n0 b"), "Line 2 of configuration file file invalid");
  EXPECT_THAT(ErrorOf(CheckEveryRankHasProgram(*ParseMultiProg("0,2 a", "file"), 3, "file")), HasSubstr("task id 1"));
}

TEST(MultiProg, WhateverIsAcceptedHasAProgramAndNoRankTwice) {
  Dice dice(1);
  for (int turn = 0; turn < 5000; ++turn) {
    const auto programs = ParseMultiProg(dice.Jumble({"0", "1-3", ",", "*", " ", " a", "'", "\\", "\n", "#"}, 12), "f");
    std::set<std::uint32_t> ranks;
    for (const pb::Program& program : programs ? *programs : std::vector<pb::Program>()) {
      EXPECT_FALSE(program.arguments().empty());
      for (const std::uint32_t rank : program.ranks()) EXPECT_TRUE(ranks.insert(rank).second);
    }
  }
}

TEST(Binding, ListsAndMasksGiveEachTaskItsNumbers) {
  const Binding masks = *ParseCpuBind("verbose,mask_cpu:0x3*2,C");
  EXPECT_TRUE(masks.verbose);
  EXPECT_THAT(masks.ItemFor(1), ElementsAre(0, 1));
  EXPECT_THAT(masks.ItemFor(2), ElementsAre(2, 3));
  EXPECT_THAT(masks.ItemFor(3), ElementsAre(0, 1));
  EXPECT_FALSE(ParseCpuBind("map_cpu:"));
  EXPECT_FALSE(ParseGpuBind("cores"));
}

TEST(Binding, AMapThatIsAcceptedHasANumberForEveryTask) {
  Dice dice(2);
  for (int turn = 0; turn < 5000; ++turn) {
    const std::string text = "map_cpu:" + dice.Jumble({"0", "7", ",", "*", "x", "99999999999", "-", ":"}, 6);
    const Result<Binding> binding = ParseCpuBind(text);
    if (!binding) continue;
    ASSERT_FALSE(binding->items.empty()) << text;
    EXPECT_EQ(binding->ItemFor(dice.Below(1000)).size(), 1) << text;
  }
}

TEST(StepPlan, AStepTakesItsShapeFromItsJobUnlessItIsGivenOne) {
  const Environment job = {{"SLURM_JOB_ID", "7"}, {"SLURM_NTASKS", "8"}, {"SLURM_CPUS_PER_TASK", "3"}};
  const auto shape = [&](const std::vector<std::string>& words) {
    StepPlan plan;
    EXPECT_TRUE(ReadStepPlan(words, job, plan));
    return std::pair(plan.options.step.resources().tasks(), plan.options.step.resources().cpus_per_task());
  };
  EXPECT_EQ(shape({"true"}), std::pair(8U, 3U));
  EXPECT_EQ(shape({"-n2", "-c1", "true"}), std::pair(2U, 1U));
  EXPECT_EQ(shape({"--jobid=9", "true"}), std::pair(0U, 0U));
}

TEST(Labeller, NoLineHasTheTextOfTwoRanks) {
  Labeller labeller;
  EXPECT_EQ(labeller.Label(0, 11, "a\nb"), " 0: a\n 0: b");
  EXPECT_EQ(labeller.Label(0, 11, "c"), "c");
  EXPECT_EQ(labeller.Label(10, 11, "d\n"), "\n10: d\n");
}

TEST(Fences, ANodeThatIsAheadDoesNotCompleteAFenceAlone) {
  Fences fences;
  const auto add = [&](std::uint32_t node, const std::string& data, bool more = false) {
    pb::Fence piece;
    piece.set_nodes(2);
    piece.set_data(data);
    piece.set_more(more);
    const std::vector<pb::ToStep> whole = fences.Add(node, piece);
    return whole.empty() ? "(waits)" : whole.front().fence().data();
  };
  EXPECT_EQ(add(1, "b"), "(waits)");
  EXPECT_EQ(add(1, "d"), "(waits)");
  EXPECT_EQ(add(0, "a", true), "(waits)");
  EXPECT_EQ(add(0, "A"), "aAb");
  EXPECT_EQ(add(0, "c"), "cd");
}

}  // namespace
}  // namespace sluice
