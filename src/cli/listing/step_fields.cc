#include "cli/listing/step_fields.h"

#include "model/family.h"
#include "model/job.h"
#include "model/step.h"

namespace sluice {
namespace {

using Of = const StepView&;

Cell Label(Of v) {
  constexpr std::int64_t kIds = std::int64_t{1} << 32;
  return Ranked{(v.step->job() - kIds / 2) * kIds + v.step->id(), v.of_job->Label() + "." + StepName(v.step->id())};
}

Cell Limit(Of v) {
  return v.step->has_time_limit_minutes() ? TimeLimit{v.step->time_limit_minutes()} : TimeLimit::Unlimited();
}

constexpr StepField kStepFields[] = {
    {{"ArrayJobID", 0, "ARRAY_JOB_ID"}, [](Of v) -> Cell { return SubmissionIdOf(v.of_job->job()).value(); }},
    {{"ArrayTaskID", 0, "ARRAY_TASK_ID"},
     [](Of v) { return OrNotAvailable(IsArray(v.of_job->job()) ? v.of_job->Tasks() : ""); }},
    {{"Cluster", 0, "CLUSTER"}, [](Of v) -> Cell { return *v.of_job->cluster; }},
    {{"JobID", 0, "JOBID"}, [](Of v) -> Cell { return v.step->job(); }},
    {{"Nodes", 'N', "NODELIST"}, [](Of v) -> Cell { return v.step->node_list(); }},
    {{"NumCPUs", 0, "NUM_CPUS"}, [](Of v) -> Cell { return CpusOf(*v.step); }},
    {{"NumTasks", 'A', "TASKS"}, [](Of v) -> Cell { return v.step->tasks(); }},
    {{"Partition", 'P', "PARTITION"}, [](Of v) -> Cell { return PartitionsOf(v.of_job->job()); }},
    {{"StartTime", 'S', "START_TIME"}, [](Of v) -> Cell { return FromUnix(v.step->start_time()); }},
    {{"StepID", 'i', "STEPID"}, Label},
    {{"StepName", 'j', "NAME"}, [](Of v) -> Cell { return v.step->name(); }},
    {{"StepState", 0, "STATE"}, [](Of v) -> Cell { return std::string(NameOf(v.step->state()).name); }},
    {{"TimeLimit", 'l', "TIME_LIMIT"}, Limit},
    {{"TimeUsed", 'M', "TIME"}, [](Of v) -> Cell { return v.of_job->now - FromUnix(v.step->start_time()); }},
    {{"UserID", 'U', "USER"}, [](Of v) -> Cell { return v.of_job->job().uid(); }},
    {{"UserName", 'u', "USER"}, [](Of v) -> Cell { return v.of_job->job().user(); }},
};

}  // namespace

std::span<const StepField> StepFields() { return kStepFields; }

}  // namespace sluice
