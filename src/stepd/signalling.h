// Signals a script or a step's tasks, together with all that they have started.
#pragma once

#include <unistd.h>

#include <csignal>
#include <set>
#include <vector>

namespace sluice {

// The leaders come first, so that a shell does not see a command die and run on to the next. The rest are listed before
// that, so that what a leader's handler starts, to save its work or requeue itself, is not hit by the same signal.
template <class ListAll>
void SignalFamily(const std::set<pid_t>& leaders, ListAll list_all, int signal) {
  const bool has_handler = signal != SIGKILL && signal != SIGSTOP;
  std::vector<pid_t> all = has_handler ? list_all() : std::vector<pid_t>();
  for (const pid_t pid : leaders) kill(pid, signal);
  if (!has_handler) all = list_all();
  for (const pid_t pid : all) {
    if (!leaders.contains(pid) && pid != getpid()) kill(pid, signal);
  }
}

}  // namespace sluice
