// Random work and random faults, from seeds. Whatever happens, the cluster's promises must hold.
#include <set>

#include "model/job.h"
#include "support/site.h"

namespace sluice {
namespace {

constexpr const char* kMixedSite = R"(
SlurmdTimeout=120
ReturnToService=2
EnforcePartLimits=ANY
NodeName=cpu[1-2] Sockets=2 CoresPerSocket=2 ThreadsPerCore=2 RealMemory=4000 Features=a
NodeName=gpu[1-2] CPUs=6 RealMemory=8000 Features=b Gres=gpu:k1:2,gpu:k2:1
PartitionName=main Nodes=ALL Default=YES
PartitionName=gpu Nodes=gpu[1-2] PriorityTier=2
)";

std::string RandomOptions(Dice& dice) {
  return dice.OneOf({"", "-n3", "-n9", "-N2", "-N1-3", "-N2 --ntasks-per-node=2", "-w cpu2"}) +
         dice.OneOf({"", "", " -c2", " --exclusive", " --exclusive=user"}) +
         dice.OneOf({"", " --mem=3000", " --mem-per-cpu=900", " --mem=0"}) +
         dice.OneOf({"", "", " --gres=gpu:1", " --gpus=4", " --gres=gpu:k1:2", " --gpus-per-task=1"}) +
         dice.OneOf({"", "", " -p gpu", " -p main,gpu", " -C [a|b]", " --prefer=b", " --no-requeue"}) + " -t " +
         std::to_string(1 + dice.Below(30));
}

void ExpectNothingGivenTwice(const Site& site) {
  std::set<std::string> taken;
  std::map<std::string, Megabytes> memory;
  for (const auto& [id, job] : site.disk().queue()) {
    for (const pb::Share& share : job.allocation().shares()) {
      EXPECT_LE(memory[share.node()] += share.memory_megabytes(), site.config()[site.Named(share.node())].memory);
      for (const std::uint32_t core : share.cores())
        EXPECT_TRUE(taken.insert(share.node() + " core " + std::to_string(core)).second);
      for (const pb::GresShare& gres : share.gres()) {
        for (const std::uint32_t gpu : gres.indexes())
          EXPECT_TRUE(taken.insert(share.node() + " gpu " + std::to_string(gpu)).second);
      }
    }
  }
}

void TakeRandomStep(Site& site, Dice& dice, std::vector<JobId>& acknowledged) {
  const NodeId node{dice.Below(site.config().nodes.size())};
  const JobId job = acknowledged.empty() ? JobId{1} : acknowledged[dice.Below(acknowledged.size())];
  const unsigned roll = dice.Below(100);
  if (roll < 35) {
    const pb::JobRequest request = RequestFor(RandomOptions(dice));
    const Caller& caller = dice.Below(2) == 0 ? kAda : kBen;
    const std::string key = "key " + std::to_string(acknowledged.size());
    OrRefusal<JobId> answer = site.Submit(caller, request, false, key);
    while (!answer && answer.error().code() == Refusal::NOT_STORED) answer = site.Submit(caller, request, false, key);
    if (answer) acknowledged.push_back(*answer);
  } else if (roll < 55) {
    site.Finish(job, dice.Below(2));
  } else if (roll < 70) {
    site.Advance(Seconds{dice.Below(200)});
  } else if (roll < 76) {
    std::ignore = site.Control(
        kRoot, job,
        std::array{pb::ControlJobs::CANCEL, pb::ControlJobs::HOLD, pb::ControlJobs::RELEASE}[dice.Below(3)]);
  } else if (roll < 80) {
    std::ignore = site.UpdateNodes(
        kRoot, site.config()[node].name,
        std::array{pb::UpdateNodes::DRAIN, pb::UpdateNodes::DOWN, pb::UpdateNodes::RESUME}[dice.Below(3)]);
  } else if (roll < 84) {
    dice.Below(3) == 0 ? site.Reboot(node) : site.Disconnect(node);
  } else if (roll < 94) {
    site.Connect(node);
  } else {
    roll < 96 ? site.CrashAndRestartController() : roll < 98 ? site.FailNextCommit() : site.CrashAfterNextCommit();
  }
}

// More than once, since a fault that is still armed may undo a try.
void Heal(Site& site, const std::vector<JobId>& jobs) {
  for (int round = 0; round < 3; ++round) {
    for (const NodeConfig& node : site.config().nodes) {
      site.Connect(site.Named(node.name));
      std::ignore = site.UpdateNodes(kRoot, node.name, pb::UpdateNodes::RESUME);
    }
    for (const JobId job : jobs) std::ignore = site.Control(kRoot, job, pb::ControlJobs::RELEASE);
  }
}

TEST(Faults, NoJobIsLostDoubledOrLeftWaitingAndNothingIsGivenTwice) {
  for (unsigned seed = 0; seed < 150 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    Site site(kMixedSite);
    std::vector<JobId> acknowledged;
    for (int step = 0; step < 150; ++step) {
      TakeRandomStep(site, dice, acknowledged);
      ExpectNothingGivenTwice(site);
    }
    Heal(site, acknowledged);
    site.Advance(100h);

    EXPECT_EQ(site.disk().queue().size(), 0);
    for (std::size_t index = 0; index < acknowledged.size(); ++index) {
      EXPECT_EQ(acknowledged[index].value(), index + 1);
      EXPECT_TRUE(HasEnded(site.Row(acknowledged[index]).job().state())) << site.Describe(acknowledged[index]);
    }
    std::map<SimNode::Attempt, int> starts;
    for (const NodeConfig& declared : site.config().nodes) {
      const SimNode& node = site.node(site.Named(declared.name));
      EXPECT_EQ(node.running.size() + node.ended.size(), 0);
      for (const auto& [attempt, count] : node.starts) EXPECT_EQ(starts[attempt] += count, 1);
    }
  }
}

}  // namespace
}  // namespace sluice
