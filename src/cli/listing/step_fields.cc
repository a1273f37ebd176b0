#include "cli/listing/step_fields.h"

#include "model/family.h"
#include "model/job.h"
#include "model/step.h"

namespace sluice {
namespace {

using View = const StepView&;

Cell Label(View v) {
  constexpr std::int64_t kIds = std::int64_t{1} << 32;
  return Ranked{(v.step->job() - kIds / 2) * kIds + v.step->id(), v.of_job->Label() + "." + StepName(v.step->id())};
}

Cell Limit(View v) {
  return v.step->has_time_limit_minutes() ? TimeLimit{v.step->time_limit_minutes()} : TimeLimit::Unlimited();
}

constexpr StepField kFields[] = {
    {{"ArrayJobID", 0, "ARRAY_JOB_ID"}, [](View v) -> Cell { return SubmissionIdOf(v.of_job->job()).value(); }},
    {{"ArrayTaskID", 0, "ARRAY_TASK_ID"},
     [](View v) { return OrNotAvailable(IsArray(v.of_job->job()) ? v.of_job->Tasks() : ""); }},
    {{"Cluster", 0, "CLUSTER"}, [](View v) -> Cell { return *v.of_job->cluster; }},
    {{"JobID", 0, "JOBID"}, [](View v) -> Cell { return v.step->job(); }},
    {{"Nodes", 'N', "NODELIST"}, [](View v) -> Cell { return v.step->node_list(); }},
    {{"NumCPUs", 0, "NUM_CPUS"}, [](View v) -> Cell { return CpusOf(*v.step); }},
    {{"NumTasks", 'A', "TASKS"}, [](View v) -> Cell { return v.step->tasks(); }},
    {{"Partition", 'P', "PARTITION"}, [](View v) -> Cell { return PartitionsOf(v.of_job->job()); }},
    {{"StartTime", 'S', "START_TIME"}, [](View v) -> Cell { return FromUnix(v.step->start_time()); }},
    {{"StepID", 'i', "STEPID"}, Label},
    {{"StepName", 'j', "NAME"}, [](View v) -> Cell { return v.step->name(); }},
    {{"StepState", 0, "STATE"}, [](View v) -> Cell { return std::string(NameOf(v.step->state()).name); }},
    {{"TimeLimit", 'l', "TIME_LIMIT"}, Limit},
    {{"TimeUsed", 'M', "TIME"}, [](View v) -> Cell { return v.of_job->now - FromUnix(v.step->start_time()); }},
    {{"UserID", 'U', "USER"}, [](View v) -> Cell { return v.of_job->job().uid(); }},
    {{"UserName", 'u', "USER"}, [](View v) -> Cell { return v.of_job->job().user(); }},
};

}  // namespace

std::span<const StepField> StepFields() { return kFields; }

}  // namespace sluice
