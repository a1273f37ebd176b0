// Checks a dependency against the jobs that there are and have been.
#pragma once

#include "core/jobs/jobs.h"

namespace sluice {

// `history` must have looked up every parent.
OrRefusal<Prerequisites> FindPrerequisites(const Jobs& jobs, const JobTable& table,
                                           std::vector<pb::Condition> conditions, const History& history);

// Refuses them if the job would then wait, through others, for itself.
OrRefusal<> CheckNoCycle(const Jobs& jobs, const JobTable& table, const pb::Job& job,
                         const Prerequisites& prerequisites);

}  // namespace sluice
