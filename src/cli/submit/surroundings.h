// What a job inherits from the process that submits it.
#pragma once

#include "cli/submit/job_options.h"
#include "proto/command.pb.h"

namespace sluice {

// Removes the variables that describe the job which this process runs in, if there is one.
void LeaveJob(Environment& environment);

// Those of `own` that --export lets through. It may turn on the login environment.
Result<Environment> ExportedVariables(Environment own, JobOptions& options);

// The folder, host, umask and resource limits.
void DescribeSubmitter(pb::JobDetails& details);

std::string MakeKey();

// All but a script and an environment.
// The last component has inherited the options that are for the whole job.
pb::Submit SubmitFor(const std::string& command_line, std::span<JobOptions> components);

}  // namespace sluice
