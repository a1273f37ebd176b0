// Tracks processes where there is no cgroup. A subreaper's orphans come back to it, so all stay its descendants.
#pragma once

#include <sys/types.h>

#include <set>
#include <vector>

namespace sluice {

// The living ones, without those in `spared` and their descendants.
std::vector<pid_t> OwnDescendants(const std::set<pid_t>& spared = {});

}  // namespace sluice
