// Starts one task.
#pragma once

#include <sys/types.h>

#include "stepd/shepherd/shepherd.h"

namespace sluice {

struct StandardStreams {
  Fd input;
  Fd output;
  Fd errors;
  bool is_terminal = false;
};

struct TaskSetup {
  std::size_t local;  // Its place among the node's tasks.
  std::uint32_t rank;
  StandardStreams streams;
  Environment variables;  // Its own, beside the step's.
  Fd inherited;           // Left open for the program.
};

// A program that cannot be run is a task that says why, and exits with the error's number.
Result<pid_t> StartTask(const StepPart& part, const Environment& of_step, const TaskSetup& setup);
// For the `local`th task, whose process was `task`. Nothing if there is none to run.
std::optional<pid_t> StartTaskEpilog(const StepPart& part, const Environment& of_step, std::size_t local, pid_t task);

}  // namespace sluice
