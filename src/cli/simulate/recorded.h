// The cluster's own history, as a workload.
#pragma once

#include "sim/replay.h"

namespace sluice {

struct Recorded {
  Workload workload;
  Replayed as_it_ran;
  std::uint64_t cpus = 0;  // That the cluster has today.
};

// The jobs that became eligible in that time, and have run and ended. Each comes by itself, at that moment, so that
// holds, dependencies and arrays are kept as they turned out.
Result<Recorded> AskForHistory(Interval when);

}  // namespace sluice
