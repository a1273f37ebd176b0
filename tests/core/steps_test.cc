#include <csignal>

#include "cli/steps/step_plan.h"
#include "model/step.h"
#include "model/text.h"
#include "support/site.h"

namespace sluice {
namespace {

class StepsTest : public testing::Test {
 protected:
  // As srun reads the options, within the job.
  OrRefusal<pb::Step> Srun(const std::string& options, const Caller& caller = kAda, const std::string& key = "") {
    std::vector<std::string> words;
    for (const std::string_view word : Split(options, ' ')) {
      if (!word.empty()) words.emplace_back(word);
    }
    words.emplace_back("true");
    StepPlan plan;
    EXPECT_TRUE(ReadStepPlan(words, {{"SLURM_JOB_ID", "1"}}, plan)) << options;
    pb::StepRequest& request = plan.options.step;
    request.set_job(1);
    request.set_key(key.empty() ? std::to_string(++keys) : key);
    return TRY(site.Do([&](Cluster& core, Time now) { return core.CreateStep(caller, request, now); })).step();
  }

  // "n1:0,1 n2:2", or the refusal.
  std::string Ranks(const std::string& options) {
    const OrRefusal<pb::Step> step = Srun(options);
    if (!step) return std::string(MessageOf(step.error()));
    std::vector<std::string> nodes;
    for (const pb::StepShare& held : step->shares()) nodes.push_back(held.share().node() + ":" + Join(held.ranks()));
    Finish(*step);
    return Join(nodes, " ");
  }

  void Finish(const pb::Step& step, std::uint32_t exit_code = 0) {
    for (const pb::StepShare& held : step.shares()) site.FinishStep(step, site.Named(held.share().node()), exit_code);
  }

  const pb::Step& Stored(const pb::Step& step) const { return site.disk().steps().at({1, 0, step.id()}); }

  Site site{
      "NodeName=n[1-3] CPUs=4 RealMemory=1000 Gres=gpu:2\nPartitionName=main Nodes=ALL Default=YES\n"
      "MaxStepCount=200"};
  const JobId job = site.Sbatch("-N2 --ntasks-per-node=4 --gpus-per-node=2");
  int keys = 0;
};

TEST_F(StepsTest, RanksAreDealtAsAsked) {
  EXPECT_EQ(Ranks("-n5"), "n1:0,1,2 n2:3,4");
  EXPECT_EQ(Ranks("-n5 -m cyclic"), "n1:0,2,4 n2:1,3");
  EXPECT_EQ(Ranks("-n8 -m plane=2"), "n1:0,1,4,5 n2:2,3,6,7");
  EXPECT_EQ(Ranks("-n5 -m block,pack"), "n1:0,1,2,3 n2:4");
  EXPECT_EQ(Ranks("-m arbitrary -w n2,n1,n2"), "n1:1 n2:0,2");
  EXPECT_EQ(Ranks("-N1 -n1 -r1"), "n2:0");
}

TEST_F(StepsTest, AStepThatCouldNeverFitIsRefusedAndNotLeftToWait) {
  EXPECT_EQ(Ranks("-n9"), "More processors requested than permitted");
  EXPECT_EQ(Ranks("-w n3"), "Requested node configuration is not available");
  EXPECT_EQ(Ranks("-n1 --mem=1G"), "Memory required by task is not available");
  EXPECT_EQ(Ranks("-n1 --gres=gpu:3"), "Invalid generic resource (gres) specification");
  EXPECT_EQ(Ranks("-n9 --overcommit"), "n1:0,1,2,3,4 n2:5,6,7,8");
}

TEST_F(StepsTest, AStepWaitsForWhatOthersHoldUnlessItOverlaps) {
  const pb::Step whole = *Srun("-n2");
  EXPECT_EQ(Srun("-n1").error().code(), Refusal::BUSY);
  EXPECT_TRUE(Srun("-n8 --overlap"));
  Finish(whole);
  EXPECT_TRUE(Srun("-n1"));
}

TEST_F(StepsTest, NoCpuOrGpuIsHeldByTwoStepsWhateverHappens) {
  Dice dice(1);
  std::vector<pb::Step> running;
  for (int turn = 0; turn < 300; ++turn) {
    const std::string options = "--exact -n" + dice.OneOf({"1", "2", "3"}) + dice.OneOf({"", " -c2", " -N1"}) +
                                dice.OneOf({" --gres=none", " --gpus=1", " --gpus-per-task=1"});
    if (const OrRefusal<pb::Step> step = Srun(options)) running.push_back(*step);
    if (dice.Below(20) == 0) site.CrashAndRestartController();
    std::set<std::string> held;
    for (const pb::Step& step : running) {
      for (const pb::StepShare& part : step.shares()) {
        const std::string& node = part.share().node();
        for (const auto slot : part.slots()) ASSERT_TRUE(held.insert(node + " cpu" + std::to_string(slot)).second);
        for (const pb::GresShare& gres : part.share().gres()) {
          for (const auto gpu : gres.indexes()) ASSERT_TRUE(held.insert(node + " gpu" + std::to_string(gpu)).second);
        }
      }
    }
    if (running.empty() || dice.Below(2) == 0) continue;
    std::swap(running[dice.Below(running.size())], running.back());
    Finish(running.back());
    running.pop_back();
  }
  EXPECT_GT(site.disk().steps().size(), 50);
}

TEST_F(StepsTest, ARetryAfterACrashGetsTheSameStep) {
  const pb::Step first = *Srun("", kAda, "key");
  site.CrashAndRestartController();
  EXPECT_EQ(Srun("", kAda, "key")->id(), first.id());
}

TEST_F(StepsTest, AStepEndsWithItsLastNodeAndItsWorstStatus) {
  const pb::Step step = *Srun("-n2");
  site.FinishStep(step, site.Named("n2"), 3);
  site.CrashAndRestartController();
  EXPECT_EQ(Stored(step).state(), pb::RUNNING);
  site.FinishStep(step, site.Named("n1"), 0);
  EXPECT_EQ(Stored(step).state(), pb::FAILED);
  EXPECT_EQ(Stored(step).outcome().exit_code(), 3);
  EXPECT_EQ(site.Row(job).job().allocation().worst_step_exit_code(), 3);
}

TEST_F(StepsTest, ATimeLimitEndsTheStepAndNotTheJob) {
  const pb::Step step = *Srun("--time=2");
  site.Advance(119s);
  EXPECT_EQ(Stored(step).state(), pb::RUNNING);
  site.Advance(2s);
  EXPECT_EQ(Stored(step).state(), pb::TIMEOUT);
  EXPECT_EQ(site.Describe(job), "RUNNING on n[1-2]");
}

TEST_F(StepsTest, ALostNodeEndsTheStepAndIsNamed) {
  const pb::Step step = *Srun("-n2");
  site.Disconnect(site.Named("n2"));
  site.Advance(301s);
  EXPECT_EQ(Stored(step).state(), pb::NODE_FAIL);
  EXPECT_THAT(Stored(step).outcome().explanation(), HasSubstr("n2"));
}

TEST_F(StepsTest, MaxStepCountBinds) {
  for (int step = 0; step < 200; ++step) Finish(*Srun("-n1"));
  EXPECT_EQ(Ranks("-n1"), "Step limit reached for this job");
}

TEST_F(StepsTest, OnlyTheOwnerOrAnAdminMayRunOrAttach) {
  EXPECT_EQ(Srun("", kBen).error().code(), Refusal::ACCESS_DENIED);
  pb::ReachStep reach;
  reach.mutable_id()->set_job(1);
  reach.mutable_id()->set_step(Srun("")->id());
  reach.set_purpose(pb::StepCredential::ATTACH);
  EXPECT_TRUE(site.core().ReachStep(kAda, reach));
  EXPECT_TRUE(site.core().ReachStep(kRoot, reach));
  EXPECT_FALSE(site.core().ReachStep(kBen, reach));
  reach.set_purpose(pb::StepCredential::RUN);
  EXPECT_FALSE(site.core().ReachStep(kAda, reach));
}

TEST(StepLayout, EachTaskGetsTheCoresNearItsGpu) {
  Site site("NodeName=n1 Sockets=2 CoresPerSocket=2 RealMemory=1000 Gres=gpu:2\nPartitionName=p Nodes=ALL Default=YES",
            "Name=gpu File=/dev/nvidia0 Cores=2-3\nName=gpu File=/dev/nvidia1 Cores=0-1");
  pb::StepRequest request;
  request.set_job(site.Sbatch("-n2 -c2 --gpus-per-task=1").value());
  request.set_key("key");
  request.set_whole_job(true);
  const auto granted = site.Do([&](Cluster& core, Time now) { return core.CreateStep(kAda, request, now); });
  EXPECT_THAT(granted->step().shares(0).slots(), ElementsAre(2, 3, 0, 1));
}

}  // namespace
}  // namespace sluice
