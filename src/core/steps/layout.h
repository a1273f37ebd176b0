// Shares out a job's nodes, CPUs, memory and GPUs to a step, and deals its ranks.
#pragma once

#include <span>

#include "config/config.h"
#include "model/refusal.h"
#include "proto/step.pb.h"

namespace sluice {

// The refusal is BUSY only if the step would fit without `others`.
OrRefusal<pb::Step> LayOutStep(const Config& config, const pb::Job& job, const pb::StepRequest& request,
                               std::span<const pb::Step* const> others);

}  // namespace sluice
