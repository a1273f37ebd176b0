#pragma once

#include "cli/steps/step_link.h"

namespace sluice {

// A link to a step that runs already, or for COPY to the nodes of a job.
Result<std::unique_ptr<StepLink>> ReachStep(const pb::StepId& id, pb::StepCredential::Purpose purpose,
                                            pb::TaskLaunch launch = {});

}  // namespace sluice
