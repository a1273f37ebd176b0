// SrunProlog and SrunEpilog, or --prolog and --epilog in their place. They run where srun does, as its caller.
#pragma once

#include "cli/steps/step_plan.h"
#include "proto/command.pb.h"

namespace sluice {

// Each gets the step's command as its arguments.
Status RunSrunProlog(const StepPlan& plan, const pb::StepGrant& grant);
Status RunSrunEpilog(const StepPlan& plan, const pb::StepGrant& grant);

}  // namespace sluice
