// The JSON documents that squeue and scontrol share. They are printed as the controller's pages come.
#pragma once

#include "cli/job_filter.h"
#include "cli/json/writer.h"

namespace sluice {

struct QueueOutput {
  bool by_task = false;    // Each of an array's waiting tasks is a job of its own.
  bool must_find = false;  // An empty list is a failure.
};

// The members of the first.
OrRefusal<> WriteQueue(pb::ListJobs list, QueueOutput how, JsonWriter& json);
OrRefusal<> PrintJobsAsJson(pb::ListJobs list, QueueOutput how);
// Those that run.
OrRefusal<> PrintStepsAsJson(pb::ListJobs list, const StepPicks& picks, QueueOutput how);

}  // namespace sluice
