// Reads a trace in the Standard Workload Format, plain or compressed with gzip.
#pragma once

#include "sim/replay.h"

namespace sluice {

struct Trace {
  Workload workload;
  std::uint32_t processors = 0;  // 0 if its header does not say.
  std::size_t dropped = 0;       // Jobs with no size, run time or limit, or that are larger than the machine.
};

// `processors`, unless it is 0, stands for the header's.
Result<Trace> ReadTrace(const std::string& path, std::uint32_t processors);

// So many identical processors, and nothing else to ask for. The trace's sizes may be restated in larger units.
Result<Config> MachineFor(Trace& trace);

}  // namespace sluice
