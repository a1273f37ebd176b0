#pragma once

#include <functional>

#include <string_view>
#include "model/result.h"

namespace sluice {

// Sets up logging, limits and signals, and calls `serve`, which returns only if it cannot go on.
//
// A daemon has no orderly shutdown. It has to survive being killed at any moment, so that is how it always stops.
[[noreturn]] void RunDaemon(const std::function<Status()>& serve);

// Begins the program anew under the same process id, from any thread. To the rest of the cluster it is a crash.
[[noreturn]] void Restart(std::string_view why);
bool WasRestarted();

// Ends the process from any thread.
[[noreturn]] void Die(const Error& error);

}  // namespace sluice
