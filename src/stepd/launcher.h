// The launcher finds a supervisor for each attempt that the node daemon hands it.
//
// A connection carries one request. With a listening socket attached, it names an attempt in the spool and its owner.
// Without, it asks which kinds of limit cannot be enforced here, and gets a comma list of cores, memory and devices.
#pragma once

#include "model/result.h"
#include "os/locations.h"

namespace sluice {

// Returns after SIGTERM, which leaves running jobs alone.
Status RunLauncher(const Spool& spool);

// Stops the launcher and every job, and removes their cgroups. The jobs' results stay in the spool.
Status StopLauncher(const Spool& spool);

}  // namespace sluice
