// Random workloads on mixed nodes, judged by plain arithmetic on what the listings show.
#include <fmt/core.h>

#include "model/hostlist.h"
#include "model/job.h"
#include "support/site.h"

namespace sluice {
namespace {

constexpr std::int64_t kLicences = 3;

struct Amount {
  std::int64_t cores = 0;
  std::int64_t memory = 0;
  std::int64_t gpus = 0;
};

// The same on each of its nodes.
struct Shape {
  Amount each;
  int nodes;
  std::int64_t licences;
  Seconds limit;
  Seconds run;
};

// A job that runs or is planned.
struct Span {
  JobId job;
  Interval when;
  std::vector<std::string> nodes;
};

class Trial {
 public:
  Trial(unsigned seed, const std::string& policy) : dice_(seed), site_(Lines() + policy) {}

  // Each event is followed by the checks.
  void Run(int submissions) {
    while (submissions > 0 || !site_.disk().queue().empty()) {
      Time next = Time::max();
      for (const auto& [id, job] : site_.disk().queue()) {
        if (job.state() == pb::RUNNING) next = std::min(next, StartOf(job) + shapes_.at(id).run);
      }
      const Time arrival = submissions > 0 ? site_.now() + 1min * dice_.Below(8) : Time::max();
      ASSERT_NE(std::min(next, arrival), Time::max()) << "all wait, and nothing runs: " << site_.Queue();
      site_.Advance(std::min(next, arrival) - site_.now());
      next <= arrival ? FinishOne() : Submit();
      submissions -= next <= arrival ? 0 : 1;
      Check();
      if (testing::Test::HasFailure()) return;
    }
  }

  int jumps() const { return jumps_; }

 private:
  std::string Lines() {
    std::string lines =
        fmt::format("EnforcePartLimits=ALL\nLicenses=cad:{}\nPartitionName=main Nodes=ALL Default=YES\n", kLicences);
    for (unsigned node = 0, count = 2 + dice_.Below(4); node < count; ++node) {
      const Amount size{4 << dice_.Below(3), 4000 << dice_.Below(3), std::int64_t{2} * dice_.Below(3)};
      capacity_[fmt::format("n{}", node)] = size;
      lines +=
          fmt::format("NodeName=n{} CPUs={} RealMemory={} Gres=gpu:{}\n", node, size.cores, size.memory, size.gpus);
    }
    return lines;
  }

  void Submit() {
    Shape shape{{1 + dice_.Below(8), 500 * (1 + dice_.Below(12)), dice_.Below(3) == 0 ? 1 + dice_.Below(3) : 0},
                dice_.Below(3) == 0 ? 2 + static_cast<int>(dice_.Below(2)) : 1,
                dice_.Below(5) == 0 ? 1 + dice_.Below(kLicences) : 0,
                5min * (1 + dice_.Below(24))};
    shape.run = dice_.Below(2) == 0 ? shape.limit : 1min * (1 + dice_.Below(shape.limit / 1min));
    const OrRefusal<JobId> job = site_.Submit(
        SubmissionFor(fmt::format("-N{} -c{} --mem={} --gres=gpu:{} -L cad:{} -t {}", shape.nodes, shape.each.cores,
                                  shape.each.memory, shape.each.gpus, shape.licences, shape.limit / 1min)),
        dice_.Below(2) == 0 ? kAda : kBen);
    if (job) shapes_.emplace(*job, shape);
  }

  void FinishOne() {
    for (const auto& [id, job] : site_.disk().queue()) {
      if (job.state() == pb::RUNNING && StartOf(job) + shapes_.at(id).run <= site_.now())
        return site_.Finish(JobId{id});
    }
  }

  void Check() {
    std::vector<Span> spans;
    std::vector<JobId> waiting;
    for (const auto& [id, job] : site_.disk().queue()) {
      const pb::JobRow row = site_.Row(id);
      const bool runs = job.state() == pb::RUNNING;
      if (!runs) waiting.push_back(id);
      if (!runs && !row.has_expected_start()) {
        EXPECT_FALSE(promises_.contains(id)) << "job " << id.value() << " has lost its plan";
        continue;
      }
      const Time start = runs ? StartOf(job) : FromUnix(row.expected_start());
      // A job that is due to end at this very moment still holds its nodes.
      const Time end = runs ? std::max(start + shapes_.at(id).limit, site_.now() + 1s) : start + shapes_.at(id).limit;
      spans.push_back({id, {start, end}, *ExpandHostList(runs ? job.allocation().node_list() : row.planned_nodes())});
      const auto [promise, is_new] = promises_.try_emplace(id, start);
      EXPECT_LE(start, promise->second) << "job " << id.value() << " has been put off";
      promise->second = start;
      if (runs && !waiting.empty() && started_.insert(id).second) ++jumps_;
    }
    ExpectNothingGivenTwice();
    for (const JobId id : waiting) EXPECT_FALSE(FitsNow(id, spans)) << "job " << id.value() << " waits for no reason";
  }

  void ExpectNothingGivenTwice() const {
    std::set<std::tuple<std::string, char, std::uint32_t>> given;
    std::map<std::string, std::int64_t> memory;
    std::int64_t licences = 0;
    for (const auto& [id, job] : site_.disk().queue()) {
      licences += job.has_allocation() ? shapes_.at(id).licences : 0;
      for (const pb::Share& share : job.allocation().shares()) {
        EXPECT_EQ(share.cores_size(), shapes_.at(id).each.cores);
        for (const std::uint32_t core : share.cores()) EXPECT_TRUE(given.emplace(share.node(), 'c', core).second);
        for (const pb::GresShare& gres : share.gres()) {
          for (const std::uint32_t gpu : gres.indexes()) EXPECT_TRUE(given.emplace(share.node(), 'g', gpu).second);
        }
        EXPECT_LE(memory[share.node()] += share.memory_megabytes(), capacity_.at(share.node()).memory);
      }
    }
    EXPECT_LE(licences, kLicences);
  }

  // Beside all that runs, and every other job's plan.
  bool FitsNow(JobId id, const std::vector<Span>& spans) const {
    const Shape& shape = shapes_.at(id);
    std::set<std::string> too_full;
    std::vector<Time> moments = {site_.now()};
    for (const Span& span : spans) moments.push_back(span.when.from);
    for (const Time moment : moments) {
      if (!Interval{site_.now(), site_.now() + shape.limit}.Contains(moment)) continue;
      std::map<std::string, Amount> taken;
      std::int64_t licences = shape.licences;
      for (const Span& span : spans) {
        if (span.job == id || !span.when.Contains(moment)) continue;
        const Shape& other = shapes_.at(span.job);
        licences += other.licences;
        for (const std::string& node : span.nodes) {
          Amount& sum = taken[node];
          sum = {sum.cores + other.each.cores, sum.memory + other.each.memory, sum.gpus + other.each.gpus};
        }
      }
      if (shape.licences > 0 && licences > kLicences) return false;
      for (const auto& [node, all] : capacity_) {
        if (taken[node].cores + shape.each.cores > all.cores || taken[node].memory + shape.each.memory > all.memory ||
            taken[node].gpus + shape.each.gpus > all.gpus)
          too_full.insert(node);
      }
    }
    return std::ssize(capacity_) - std::ssize(too_full) >= shape.nodes;
  }

  Dice dice_;
  std::map<std::string, Amount> capacity_;
  Site site_;
  std::map<JobId, Shape> shapes_;
  std::map<JobId, Time> promises_;
  std::set<JobId> started_;
  int jumps_ = 0;
};

TEST(BackfillProperties, NoPlannedStartSlipsNothingIsGivenTwiceAndNoJobWaitsForNoReason) {
  const char* more = std::getenv("SLUICE_BACKFILL_TRIALS");
  int jumps = 0;
  for (unsigned seed = 0; seed < (more != nullptr ? std::stoul(more) : 90) && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    constexpr const char* kPolicies[] = {"", "SchedulerParameters=bf_planned_jobs=3",
                                         "SchedulerParameters=backfill=easy"};
    Trial trial(seed, kPolicies[seed % std::size(kPolicies)]);
    trial.Run(40);
    jumps += trial.jumps();
  }
  EXPECT_GT(jumps, 100);
}

}  // namespace
}  // namespace sluice
