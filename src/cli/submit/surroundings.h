// What a job inherits from the process that submits it.
#pragma once

#include "cli/submit/job_options.h"

namespace sluice {

// Those of `own` that --export lets through. It may turn on the login environment.
Result<Environment> ExportedVariables(Environment own, JobOptions& options);

// The folder, host, umask and resource limits.
void DescribeSubmitter(pb::JobDetails& details);

}  // namespace sluice
