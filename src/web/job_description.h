// Slurm's JSON description of a job. Each member is one of sbatch's options, and is read by that.
#pragma once

#include "web/call.h"

namespace sluice {

// From the body of a submission. It has no key yet.
Result<pb::Submit> ReadSubmission(const Json& body, WebCall& call);
// What to do to a job, in order. They have no filter yet.
Result<std::vector<pb::ControlJobs>> ReadChanges(const Json& description, const WebCall& call);

Json SubmissionSchema();
Json ChangesSchema();

}  // namespace sluice
