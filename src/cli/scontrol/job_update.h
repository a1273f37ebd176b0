// Reads `scontrol update JobId=... KEY=VALUE...`.
#pragma once

#include "cli/commands.h"
#include "cli/submit/job_options.h"
#include "proto/command.pb.h"

namespace sluice {

// Whether the words are about jobs, rather than nodes.
bool NamesJobs(Words words);
// A mistake with no label is one that Slurm prints bare.
OrMistake<pb::ControlJobs> ReadJobUpdate(Words words);

}  // namespace sluice
