// Random work and random faults, from seeds. Whatever happens, the cluster's promises must hold.
#include <set>

#include "model/job.h"
#include "model/tres_list.h"
#include "os/process.h"
#include "store/writer.h"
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

void TroubleALine(Site& site, Dice& dice, NodeId node) {
  SimNode& host = site.node(node);
  const unsigned roll = dice.Below(10);
  if (roll < 2) host.is_slow = roll == 0 || !host.orders_under_way.empty() || !host.reports_under_way.empty();
  for (unsigned count = dice.Below(4); count > 0; --count)
    dice.Below(2) == 0 ? site.DeliverOrder(node, dice.Below(4) == 0) : site.DeliverReport(node, dice.Below(4) == 0);
}

void TakeRandomStep(Site& site, Dice& dice, std::vector<JobId>& acknowledged) {
  const NodeId node{dice.Below(site.config().nodes.size())};
  const JobId job = acknowledged.empty() ? JobId{1} : acknowledged[dice.Below(acknowledged.size())];
  const unsigned roll = dice.Below(130);
  site.slices_for_a_call = dice.Below(2) == 0 ? std::optional(1 + static_cast<int>(dice.Below(12))) : std::nullopt;
  if (roll < 30) {
    const pb::JobRequest request = RequestFor(RandomOptions(dice));
    const Caller& caller = dice.Below(2) == 0 ? kAda : kBen;
    const std::string key = "key " + std::to_string(acknowledged.size());
    OrRefusal<JobId> answer = site.Submit(caller, request, false, key);
    while (!answer && answer.error().code() == Refusal::NOT_STORED) answer = site.Submit(caller, request, false, key);
    if (answer) acknowledged.push_back(*answer);
  } else if (roll < 52) {
    site.Finish(job, dice.Below(2));
  } else if (roll < 67) {
    site.Advance(Seconds{dice.Below(200)});
  } else if (roll < 70) {
    site.SetClock(site.now() + Seconds{dice.Below(7200)} - 1h);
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
  } else if (roll < 100) {
    roll < 96 ? site.CrashAndRestartController() : roll < 98 ? site.FailNextCommit() : site.CrashAfterNextCommit();
  } else {
    TroubleALine(site, dice, node);
  }
}

// More than once, since a fault that is still armed may undo a try.
void Heal(Site& site, const std::vector<JobId>& jobs) {
  const std::vector<NodeConfig> nodes = site.config().nodes;  // A crash takes the configuration with it.
  site.slices_for_a_call.reset();
  for (int round = 0; round < 3; ++round) {
    for (const NodeConfig& node : nodes) {
      site.node(site.Named(node.name)).is_slow = false;
      site.Connect(site.Named(node.name));
      std::ignore = site.UpdateNodes(kRoot, node.name, pb::UpdateNodes::RESUME);
    }
    for (const JobId job : jobs) std::ignore = site.Control(kRoot, job, pb::ControlJobs::RELEASE);
  }
}

// What the nodes run at this moment, which is not always what the controller believes.
void ExpectNoCoreRunsTwoJobs(Site& site) {
  for (const NodeConfig& declared : site.config().nodes) {
    const SimNode& node = site.node(site.Named(declared.name));
    std::set<std::uint32_t> taken;
    // An order to end a superseded attempt is on the same line, ahead of the launch that takes its place.
    for (const auto& [attempt, job] : node.running) {
      const auto& shares = job.allocation().shares();
      for (const std::uint32_t core : std::ranges::find(shares, declared.name, &pb::Share::node)->cores())
        EXPECT_TRUE(taken.insert(core).second) << declared.name << " core " << core << ", job " << attempt.first;
    }
  }
}

// Or it would sit out its time limit, and never run.
void ExpectEveryLaunchHasArrived(Site& site) {
  for (const auto& [id, job] : site.disk().queue()) {
    if (job.state() != pb::RUNNING) continue;
    const SimNode& node = site.node(site.Named(job.allocation().shares(0).node()));
    if (!node.connected || !node.orders_under_way.empty() || !node.reports_under_way.empty()) continue;
    EXPECT_TRUE(node.starts.contains({job.id(), job.attempt()})) << "job " << job.id();
  }
}

// Where the clock has been set back, an attempt's end may lie ahead of it, and less is charged.
void ExpectUsageChargedOnce(const Site& site, bool has_clock_gone_back) {
  double held = 0;
  for (const auto& [id, job] : site.disk().history()) {
    const std::int64_t seconds = job.outcome().end_time() - job.allocation().start_time();
    if (job.has_allocation() && seconds > 0)
      held += static_cast<double>(seconds * CountIn(job.allocation().tres(), "cpu"));
  }
  const double charged = site.Used("root", "", "cpu");
  EXPECT_LE(charged, held + 0.01);
  if (!has_clock_gone_back) EXPECT_NEAR(charged, held, 0.01);
}

void RunWithFaults(unsigned seed) {
  Dice dice(seed);
  StoreWriter store(":memory:");
  Site site(std::string(kMixedSite) + "PriorityDecayHalfLife=0\nPriorityUsageResetPeriod=NONE\n",
            {.commit =
                 [&](const pb::Batch& batch) {
                   store.Commit({&batch, 1});
                 },
             .load = [&] { return store.Load(); }});
  site.Load(
      "Cluster - 'cluster'\nParent - 'root'\nUser - 'ada':DefaultAccount='root'\nUser - 'ben':DefaultAccount='root'");
  std::vector<JobId> acknowledged;
  bool has_clock_gone_back = false;
  for (int step = 0; step < 120; ++step) {
    const Time before = site.now();
    TakeRandomStep(site, dice, acknowledged);
    has_clock_gone_back |= site.now() < before;
    ExpectNothingGivenTwice(site);
    ExpectNoCoreRunsTwoJobs(site);
    ExpectEveryLaunchHasArrived(site);
  }
  Heal(site, acknowledged);
  site.Advance(100h);

  EXPECT_EQ(store.Load().jobs_size(), 0);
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
  ExpectUsageChargedOnce(site, has_clock_gone_back);
}

// SLUICE_SEEDS=FIRST-LAST chooses others.
TEST(Faults, NoJobIsLostDoubledOrLeftWaitingAndNothingIsGivenTwice) {
  const Result<IndexSet> seeds = IndexSet::Parse(GetVariable("SLUICE_SEEDS").value_or("0-299"));
  ASSERT_TRUE(seeds);
  seeds->ForEach([](std::uint32_t seed) {
    SCOPED_TRACE("SLUICE_SEEDS=" + std::to_string(seed) + " replays this");
    if (!HasFailure()) EXPECT_NO_THROW(RunWithFaults(seed));
  });
}

std::string RandomLabel(Dice& dice, const std::vector<JobId>& jobs) {
  const JobId job = jobs.empty() ? JobId{1} : jobs[jobs.size() - 1 - dice.Below(std::min<std::size_t>(jobs.size(), 6))];
  return std::to_string(job.value()) + dice.OneOf({"", "", "", "_1", "_[2-4]"});
}

std::string RandomDependency(Dice& dice, const std::vector<JobId>& jobs) {
  const auto term = [&] {
    return dice.OneOf({"after:", "afterok:", "afternotok:", "afterany:", "aftercorr:"}) + RandomLabel(dice, jobs);
  };
  const std::string first = term();
  return dice.OneOf({first, first, first + "," + term(), first + "?" + term(), "singleton"});
}

void TakeWorkflowStep(Site& site, Dice& dice, std::vector<JobId>& jobs) {
  using Action = pb::ControlJobs;
  const unsigned roll = dice.Below(100);
  if (roll < 25) {
    const std::string options = "-t 20 " +
                                dice.OneOf({"-c4", "-c4 -a 1-6", "-a 0-8:2%2", "-c4 : -p gpu", "-N2 : -n1 : -n1"}) +
                                dice.OneOf({"", " -d " + RandomDependency(dice, jobs)});
    const pb::Submit submit = SubmissionFor(options);
    OrRefusal<JobId> answer = site.Submit(submit, kAda);
    while (!answer && answer.error().code() == Refusal::NOT_STORED) answer = site.Submit(submit, kAda);
    if (answer) jobs.push_back(*answer);
  } else if (roll < 40) {
    const std::array actions{Action::CANCEL, Action::HOLD, Action::RELEASE, Action::REQUEUE, Action::REQUEUE_AND_HOLD};
    std::ignore = site.Order(actions[dice.Below(actions.size())], RandomLabel(dice, jobs));
  } else if (roll < 45) {
    std::ignore =
        site.Update(RandomLabel(dice, jobs), dice.OneOf({"Nice=5", "Dependency=afterany:" + RandomLabel(dice, jobs)}));
  } else if (roll < 70 && !site.disk().queue().empty()) {
    site.Finish(std::next(site.disk().queue().begin(), dice.Below(site.disk().queue().size()))->first, dice.Below(3));
  } else {
    std::vector<JobId> plain = jobs;
    TakeRandomStep(site, dice, plain);
  }
}

// Each member of a family is in exactly one record, no throttle is passed, and no component runs while another waits
// to start the same attempt.
void ExpectFamiliesInOrder(const Site& site, const std::vector<JobId>& families) {
  for (const JobId family : families) {
    std::set<std::uint32_t> members;
    std::set<std::pair<std::uint32_t, bool>> attempts;
    std::uint32_t running = 0;
    pb::Job job;
    for (const JobId id : site.disk().RecordsOf(family)) {
      job = site.disk().FindJob(id).value();
      MembersOf(job).ForEach([&](std::uint32_t member) { EXPECT_TRUE(members.insert(member).second) << LabelOf(job); });
      running += HoldsResources(job.state()) ? 1 : 0;
      if (job.state() > pb::RUNNING) continue;
      attempts.emplace(job.attempt(), job.has_allocation());
      EXPECT_FALSE(IsComponent(job) && attempts.contains({job.attempt(), !job.has_allocation()})) << LabelOf(job);
    }
    EXPECT_EQ(members.size(), std::max(job.family().size(), 1U)) << family.value();
    EXPECT_TRUE(job.family().throttle() == 0 || running <= job.family().throttle()) << family.value();
  }
}

TEST(Faults, EveryTaskAndComponentEndsWhateverIsDoneToIt) {
  for (unsigned seed = 0; seed < 200 && !HasFailure(); ++seed) {
    SCOPED_TRACE("seed " + std::to_string(seed));
    Dice dice(seed);
    Site site(std::string(kMixedSite) + "RequeueExit=2\nDependencyParameters=kill_invalid_depend");
    std::vector<JobId> families;
    for (int step = 0; step < 150; ++step) {
      TakeWorkflowStep(site, dice, families);
      ExpectNothingGivenTwice(site);
      ExpectFamiliesInOrder(site, families);
    }
    std::vector<JobId> queued;
    for (const auto& [id, job] : site.disk().queue()) queued.push_back(FamilyIdOf(job));
    Heal(site, queued);
    site.Advance(100h);
    EXPECT_EQ(site.Queue(), "");
    EXPECT_EQ(RecordsOf<pb::Condition>(site.disk().Load(), pb::Record::CONDITION).size(), 0);
  }
}

}  // namespace
}  // namespace sluice
