// Runs one step's tasks on one node, as the job's user and inside the step's cgroup.
#pragma once

#include <string>

#include "os/fd.h"
#include "stepd/cgroup.h"
#include "stepd/node_variables.h"

namespace sluice {

// What the supervisor sends with a link's descriptor. Without a descriptor it sends a ToStep.
inline constexpr std::string_view kRunnerNote = "runner";
inline constexpr std::string_view kObserverNote = "observer";

struct StepPart {
  const pb::Step& step() const { return link.credential().step(); }
  const pb::StepShare& held() const { return step().shares(static_cast<int>(link.node())); }
  const pb::TaskLaunch& launch() const { return link.launch(); }

  const Tenancy& tenancy;
  const pb::SupervisorCall::Link& link;
  const Cgroup& cgroup;
  std::string scratch;  // A folder of the user's, for a PMIx step.
};

// Returns when the tasks have ended and their output has been taken, having sent a StepEnd on `control`.
void RunShepherd(const StepPart& part, Fd control);

}  // namespace sluice
