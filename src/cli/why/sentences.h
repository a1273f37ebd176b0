// A job's situation, in plain words.
#pragma once

#include "cli/listing/job_fields.h"

namespace sluice {

// A line for each sentence. The row needs DETAILS and CONDITIONS. Only a job that waits has a diagnosis.
std::vector<std::string> SayWhy(const JobView& view, const pb::Diagnosis& diagnosis);

// "cpus_busy"
std::string_view KeyOf(pb::Diagnosis::Exclusion::Cause cause);
// With an update command that does it.
std::string CommandFor(const JobView& view, const pb::Diagnosis::Advice& advice);

}  // namespace sluice
