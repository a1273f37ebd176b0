// The keys of slurm.conf that stand alone, and those of cgroup.conf.
#pragma once

#include "config/config.h"
#include "config/lines.h"

namespace sluice {

// A site that has set nothing.
Config DefaultSite();
Status ReadSitePair(const ConfigPair& pair, Config& config);
Status ReadCgroupPair(const ConfigPair& pair, Config& config);

}  // namespace sluice
