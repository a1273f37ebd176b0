// Binds a task to CPUs, memory and GPUs. GPUs are bound through the environment alone, so that a task can still reach
// the other cards of its job.
#pragma once

#include "stepd/shepherd/task_launch.h"

namespace sluice {

// In the task's own process.
Status BindTask(const StepPart& part, const TaskSetup& setup, Environment& environment);

}  // namespace sluice
