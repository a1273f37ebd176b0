#include "cli/queue_output.h"

#include "cli/json_output.h"
#include "cli/listing/queue_json.h"
#include "cli/sacct/history_json.h"
#include "model/family.h"
#include "os/process.h"

namespace sluice {
namespace {

// `write` says whether it wrote anything for the job.
OrRefusal<> WriteListing(const pb::ListJobs& list, QueueOutput how, JsonWriter& json,
                         const std::function<bool(const JobView& job)>& write) {
  bool found = false;
  TRY(json.List([&] { return ForEachListedJob(list, [&](const JobView& job) { found |= write(job); }); }));
  if (how.must_find && !found) return Refuse(Refusal::INVALID_JOB);
  return Ok{};
}

void WriteEachTask(JobView job, JsonWriter& json) {
  MembersOf(job.job()).ForEach([&](std::uint32_t task) {
    job.task = task;
    WriteQueuedJob(job, json);
  });
}

}  // namespace

OrRefusal<> WriteQueue(pb::ListJobs list, QueueOutput how, JsonWriter& json) {
  list.set_parts(kPartsOfQueuedJob);
  WriteQueueTimes(Now(), json);
  return WriteListing(list, how, json.Key("jobs"), [&](const JobView& job) {
    how.by_task&& IsFolded(job.job()) ? WriteEachTask(job, json) : WriteQueuedJob(job, json);
    return true;
  });
}

OrRefusal<> PrintJobsAsJson(pb::ListJobs list, QueueOutput how) {
  return PrintJsonDocument([&](JsonWriter& json) { return WriteQueue(std::move(list), how, json); });
}

OrRefusal<> PrintStepsAsJson(pb::ListJobs list, const StepPicks& picks, QueueOutput how) {
  list.set_parts(pb::RUNNING_STEPS | kPartsOfAccountedStep);
  return PrintJsonDocument([&](JsonWriter& json) {
    WriteLastUpdate(Now(), json);
    return WriteListing(list, how, json.Key("steps"), [&](const JobView& job) {
      const std::vector<const pb::Step*> steps = picks.StepsOf(job);
      for (const pb::Step* step : steps) WriteAccountedStep(job, *step, json);
      return !steps.empty();
    });
  });
}

}  // namespace sluice
