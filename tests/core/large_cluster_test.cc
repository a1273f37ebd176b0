// The short cuts that the scheduler takes where nodes are many must change no answer.
#include <fmt/core.h>

#include "core/scheduler/room.h"
#include "support/site.h"

namespace sluice {
namespace {

bool HasEnoughByCounting(const std::vector<Vacancy>& vacancies, const Footprint& job) {
  std::uint32_t nodes = 0;
  std::uint32_t cpus = 0;
  for (const Vacancy& vacancy : vacancies) {
    nodes += vacancy.Suits(job) ? 1 : 0;
    cpus += vacancy.Suits(job) ? vacancy.cpus : 0;
  }
  return nodes >= job[Footprint::kNodes] && cpus >= job[Footprint::kCpus];
}

TEST(LargeCluster, ARoomBarsNoJobThatWouldFit) {
  int admitted = 0;
  for (unsigned seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Dice dice(seed);
    std::vector<Vacancy> vacancies;
    for (std::uint32_t node = 0; node < 12; ++node) {
      vacancies.push_back(
          {NodeId{node}, 1 + dice.Below(8), dice.Below(100), dice.Below(3), dice.Below(2) == 0, 0, dice.Below(60)});
    }
    Room room;
    room.Add({vacancies});
    for (int tries = 0; tries < 200; ++tries) {
      const Footprint job{{1 + dice.Below(8), dice.Below(100), dice.Below(3), 1 + dice.Below(3), dice.Below(2),
                           dice.Below(20), dice.Below(300), 0, dice.Below(60)}};
      const bool fits = HasEnoughByCounting(vacancies, job);
      ASSERT_EQ(room.Admits(job), fits);
      admitted += fits ? 1 : 0;
      if (dice.Below(20) > 0) continue;
      Vacancy& taken_from = vacancies[dice.Below(vacancies.size())];
      taken_from.memory /= 2;
      room.Shrink(taken_from.node, {&taken_from, 1});
    }
  }
  EXPECT_GT(admitted, 1000);
}

TEST(LargeCluster, AJobIsPlannedForTheNodesThatEmptyFirst) {
  Site site("PartitionName=main Nodes=ALL Default=YES\nNodeName=n[1-400] CPUs=1 RealMemory=1000");
  site.Sbatch("-N 390 -t 600");
  site.Sbatch("-N 4 -t 90");
  site.Sbatch("-N 6 -t 30");
  EXPECT_EQ(site.Planned(site.Sbatch("-N 8 -t 60")), 90min);
  EXPECT_EQ(site.Planned(site.Sbatch("-N 6 -t 60")), 30min);
  EXPECT_EQ(site.Planned(site.Sbatch("-N 11 -t 60")), 600min);
}

// The queue at each of the times at which jobs end. Only jobs on one node do: a wider one ends in two reports, and the
// second would come during the sliced pass but after the whole one.
std::vector<std::string> CourseOf(unsigned seed, std::optional<int> slices_for_a_call) {
  Dice dice(seed);
  Site site("PartitionName=main Nodes=ALL Default=YES State=DOWN\nNodeName=n[1-6] CPUs=4 RealMemory=1000");
  for (int job = 0; job < 30; ++job) {
    const auto [nodes, cpus, minutes] = std::array{std::max(1U, dice.Below(4)), 1 + dice.Below(4), 5 + dice.Below(50)};
    site.Sbatch(fmt::format("-N {} -c {} --mem 100 -t {}", nodes, cpus, minutes));
  }
  site.slices_for_a_call = slices_for_a_call;
  EXPECT_TRUE(site.UpdatePartition("main", "State", "UP"));
  std::vector<std::string> course;
  bool was_cut_short = false;
  for (int round = 0; round < 10; ++round) {
    while (site.core().NextAdvance().value_or(Time::max()) <= site.now()) {
      was_cut_short |= site.core().scheduler().was_cut_short();
      site.Do([](Cluster&, Time) { return 0; });
    }
    course.push_back(site.Queue());
    const auto& queue = site.disk().queue();
    const auto narrow =
        std::ranges::find(queue, 1, [](const auto& job) { return job.second.allocation().shares_size(); });
    if (narrow != queue.end()) site.Finish(narrow->first);
  }
  EXPECT_EQ(was_cut_short, slices_for_a_call.has_value());
  return course;
}

TEST(LargeCluster, APassInManySlicesDecidesAsOneInASingleSlice) {
  for (unsigned seed = 0; seed < 20; ++seed) EXPECT_EQ(CourseOf(seed, 1), CourseOf(seed, std::nullopt)) << seed;
}

TEST(LargeCluster, AJobFindsTheOneNodeThatCanHoldIt) {
  Site site(
      "PartitionName=main Nodes=ALL Default=YES\nNodeName=n[1-100],n[102-400] CPUs=1 RealMemory=1000\n"
      "NodeName=n101 CPUs=4 RealMemory=1000");
  EXPECT_EQ(site.Describe(site.Sbatch("-c4 -t 600")), "RUNNING on n101");
  EXPECT_EQ(site.Planned(site.Sbatch("-c4 -t 60")), 600min);
}

}  // namespace
}  // namespace sluice
