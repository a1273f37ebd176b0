// The figures by which a schedule is judged, as tables, JSON and a plot.
#pragma once

#include "sim/replay.h"

namespace sluice {

struct Figures {
  std::size_t jobs = 0;
  double mean_wait = 0;
  Seconds max_wait{0};
  double mean_bounded_slowdown = 0;
  double utilisation = 0;  // Of the whole machine, from the first submission to the last end.
};

// One schedule for the workload.
struct Schedule {
  Schedule(std::string label, const Workload& workload, Replayed outcome, std::uint64_t cpus);

  std::string name;
  Replayed replayed;
  Figures overall;
  std::map<std::string, Figures> by_account;
  std::size_t refused = 0;
  std::size_t never_ran = 0;
};

void PrintTables(std::span<const Schedule> schedules);
void PrintAsJson(std::span<const Schedule> schedules, std::size_t left_out);
// As SVG.
std::string Plot(const Workload& workload, std::span<const Schedule> schedules);

}  // namespace sluice
