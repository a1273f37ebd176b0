// What `scontrol update job` makes of a job.
#pragma once

#include "core/jobs/admission.h"

namespace sluice {

// The caller must be the job's owner, or an operator.
OrRefusal<pb::Job> ApplyUpdate(const Config& config, Ledger& ledger, const ReservationBook& book, const Caller& caller,
                               bool is_operator, pb::Job job, const pb::JobUpdate& update, Time now);

}  // namespace sluice
