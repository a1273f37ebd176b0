// Where jobs keep their temporary files: the keys of slurm.conf, and the lines of job_container.conf.
#pragma once

#include "config/keys.h"

namespace sluice {

std::span<const Key<ScratchPolicy>> ScratchKeys();
// Gives each node its private mounts, if slurm.conf asks for them.
Status ReadJobContainerLines(const ConfigLines& lines, Config& config);

}  // namespace sluice
