// Follows a step to its end, for srun, sattach or sbcast: its streams, the signals for it, and how it went.
#pragma once

#include "cli/steps/allocation.h"
#include "cli/steps/step_link.h"

namespace sluice {

struct SessionOptions {
  int input = -1;  // Below zero for none.
  int output = STDOUT_FILENO;
  int errors = STDERR_FILENO;
  std::optional<std::uint32_t> only_output_of = {};
  std::optional<std::uint32_t> only_errors_of = {};
  bool label = false;
  bool terminal = false;
  bool quiet = false;
  bool kill_on_bad_exit = false;
  Seconds straggler_wait{0};
  int first_interrupt = 0;           // How many of Ctrl-C's three stages are skipped: ask, pass on, end.
  Allocation* allocation = nullptr;  // If the job was made for this step.
};

// Returns the tasks' status, as from wait.
int FollowStep(StepLink& link, const SessionOptions& options, const SignalPipe& signals);

}  // namespace sluice
