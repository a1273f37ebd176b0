// systemd cannot start a unit again while jobs are in its cgroup. So the unit's own process does next to nothing, and
// the launcher, which may crash or be upgraded, is its child.
#pragma once

#include "model/result.h"
#include "os/locations.h"

namespace sluice {

// Keeps a launcher running. SIGHUP replaces it with the one that is now installed, and SIGTERM ends it and every job.
Status RunLauncherService(const Spool& spool);

}  // namespace sluice
