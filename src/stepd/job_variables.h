#pragma once

#include "model/environment.h"
#include "proto/spool.pb.h"

namespace sluice {

// Sets the SLURM_* and GPU variables that describe the job. `fenced`: the job cannot see other GPUs than its own.
void SetJobVariables(const pb::StepSpec& spec, bool fenced, Environment& environment);

}  // namespace sluice
