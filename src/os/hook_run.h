// Runs a program that a site or a user has named as a hook, and waits for it.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "model/environment.h"
#include "model/times.h"
#include "os/fd.h"

namespace sluice {

// A pattern's matches come in reverse order of their names, as in Slurm. A plain path stands even if it is missing.
std::vector<std::string> ProgramsMatching(const std::string& pattern);

struct HookRun {
  Environment environment;  // All that it gets.
  std::vector<std::string> arguments = {};
  int output = STDERR_FILENO;
  // It gets a session of its own, in /, and what is left of its process group is killed when it ends.
  bool isolated = false;
  bool may_leave_children = false;  // If it ends by itself. A mailer hands its work to one.
  Seconds timeout{0};               // 0 is none.
  int stop = -1;                    // It is killed once this descriptor is readable.
};

// The error is a sentence such as "/etc/prolog exited with 1".
Status RunHook(const std::string& program, const HookRun& run);

// The same, for a child that has been started otherwise.
Status FinishHook(pid_t pid, const std::string& program, const HookRun& run);

}  // namespace sluice
