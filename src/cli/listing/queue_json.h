// The JSON of squeue and `scontrol show job`.
#pragma once

#include "cli/listing/job_fields.h"

namespace sluice {

inline constexpr std::uint32_t kPartsOfQueuedJob = pb::REQUESTED_RESOURCES | pb::REQUESTED_TRES | pb::SHARES |
                                                   pb::DETAILS | pb::CONDITIONS | pb::PRIORITY_TERMS | pb::SITE_FACTS;

void WriteQueuedJob(const JobView& view, JsonWriter& json);
// The members that go with the list of jobs.
void WriteQueueTimes(Time now, JsonWriter& json);

}  // namespace sluice
