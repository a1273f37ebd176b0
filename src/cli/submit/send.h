#pragma once

#include "cli/submit/job_options.h"
#include "model/refusal.h"

namespace sluice {

// On success it prints any hints, and for --test-only what is expected.
OrRefusal<pb::Submitted> SendSubmission(pb::Submit submit, const JobOptions& options);

}  // namespace sluice
