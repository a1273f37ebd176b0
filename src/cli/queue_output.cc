#include "cli/queue_output.h"

#include "cli/json_output.h"
#include "cli/listing/array_rows.h"
#include "cli/listing/queue_json.h"
#include "cli/sacct/history_json.h"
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

}  // namespace

OrRefusal<> WriteQueue(pb::ListJobs list, QueueOutput how, JsonWriter& json) {
  list.set_parts(kPartsOfQueuedJob);
  WriteQueueTimes(Now(), json);
  return WriteListing(list, how, json.Key("jobs"), [&](const JobView& job) {
    const auto write = [&](const JobView& one) { WriteQueuedJob(one, json); };
    how.by_task ? ForEachTask(job, write) : write(job);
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
