#include "model/job_variables.h"

#include "model/family.h"
#include "model/hostlist.h"
#include "model/job.h"
#include "model/limits.h"

namespace sluice {
namespace {

std::string ComponentSuffix(std::uint32_t offset) { return fmt::format("_HET_GROUP_{}", offset); }

void DescribeRequest(const pb::Job& job, Variables& variables) {
  const pb::Resources& asked = job.request().resources();
  variables.SetIfGiven("SLURM_CPUS_PER_TASK", asked.cpus_per_task());
  variables.SetIfGiven("SLURM_CPUS_PER_GPU", asked.cpus_per_gpu());
  variables.SetIfGiven("SLURM_NTASKS_PER_NODE", asked.tasks_per_node());
  variables.SetIfGiven("SLURM_NTASKS_PER_SOCKET", asked.tasks_per_socket());
  variables.SetIfGiven("SLURM_NTASKS_PER_CORE", asked.tasks_per_core());
  variables.SetIfGiven("SLURM_NTASKS_PER_GPU", asked.tasks_per_gpu());
  variables.SetIfGiven("SLURM_THREADS_PER_CORE", asked.threads_per_core());
  variables.SetIfGiven("SLURM_GPUS", asked.gpus());
  variables.SetIfGiven("SLURM_GPUS_PER_NODE", asked.gpus_per_node());
  variables.SetIfGiven("SLURM_GPUS_PER_SOCKET", asked.gpus_per_socket());
  variables.SetIfGiven("SLURM_GPUS_PER_TASK", asked.gpus_per_task());
  variables.SetIfGiven("SLURM_OVERCOMMIT", asked.overcommit() ? 1 : 0);
  variables.SetIfGiven("SLURM_TRES_PER_TASK", TresPerTask(asked));

  const pb::Memory& memory = job.size().memory();
  if (memory.per() == pb::Memory::CPU) variables.SetIfGiven("SLURM_MEM_PER_CPU", memory.megabytes());
  if (memory.per() == pb::Memory::GPU) variables.SetIfGiven("SLURM_MEM_PER_GPU", memory.megabytes());
  if (memory.per() == pb::Memory::NODE && (memory.megabytes() > 0 || asked.has_memory())) {
    variables.Set({"SLURM_MEM_PER_NODE"}, job.allocation().shares(0).memory_megabytes());
  }
}

void DescribeAllocation(const pb::Job& job, Variables& variables) {
  const pb::Resources& asked = job.request().resources();
  const bool tasks_given = asked.has_tasks() || asked.has_tasks_per_node() || asked.has_tasks_per_gpu() ||
                           (!asked.gpus_per_task().empty() && (asked.has_min_nodes() || !asked.gpus().empty()));
  std::vector<std::uint32_t> tasks;
  for (const pb::Share& share : job.allocation().shares()) {
    // With no count given, MPI launchers are told how many tasks there is room for.
    tasks.push_back(tasks_given ? share.tasks()
                                : std::max(share.usable_cpus() / std::max(asked.cpus_per_task(), 1U), 1U));
  }
  variables.Set({"SLURM_NODELIST"}, job.allocation().node_list());
  variables.Set({"SLURM_NNODES"}, tasks.size());
  variables.Set({"SLURM_TASKS_PER_NODE"}, FoldRepeats(tasks));
  if (tasks_given) variables.Set({"SLURM_NTASKS", "SLURM_NPROCS"}, job.size().tasks());
}

}  // namespace

void DescribeJob(const pb::Job& job, const pb::JobDetails& details, Variables& variables) {
  variables.Set({"SLURM_JOB_ID", "SLURM_JOBID"}, job.id());
  variables.Set({"SLURM_JOB_NAME"}, job.request().name());
  variables.Set({"SLURM_JOB_USER"}, job.user());
  variables.Set({"SLURM_JOB_UID"}, job.uid());
  variables.Set({"SLURM_JOB_GID"}, job.gid());
  variables.Set({"SLURM_JOB_PARTITION"}, job.allocation().partition());
  variables.Set({"SLURM_JOB_START_TIME"}, job.allocation().start_time());
  const Seconds allowed = LimitOf(job).unlimited() ? std::chrono::days{365} : LimitOf(job).duration();
  variables.Set({"SLURM_JOB_END_TIME"}, ToUnix(StartOf(job) + allowed));
  variables.Set({"SLURM_SUBMIT_DIR"}, details.submit_dir());
  variables.Set({"SLURM_SUBMIT_HOST"}, details.submit_host());
  std::vector<std::uint32_t> cpus;
  for (const pb::Share& share : job.allocation().shares()) cpus.push_back(share.usable_cpus());
  variables.Set({"SLURM_JOB_CPUS_PER_NODE"}, FoldRepeats(cpus));
  variables.Set({"SLURM_JOB_NODELIST"}, job.allocation().node_list());
  variables.Set({"SLURM_JOB_NUM_NODES"}, cpus.size());
  variables.SetIfGiven("SLURM_JOB_ACCOUNT", job.request().account());
  variables.SetIfGiven("SLURM_JOB_QOS", job.request().qos());
  variables.SetIfGiven("SLURM_JOB_RESERVATION", job.allocation().reservation());
  variables.SetIfGiven("SLURM_JOB_LICENSES", job.request().resources().licences());
  variables.SetIfGiven("SLURM_RESTART_COUNT", job.attempt());
  variables.SetIfGiven("SLURM_JOB_DEPENDENCY", details.dependency());
  if (!IsArray(job)) return;
  const pb::Family& array = job.family();
  variables.Set({"SLURM_ARRAY_JOB_ID"}, array.id());
  variables.Set({"SLURM_ARRAY_TASK_ID"}, FirstMemberOf(job));
  variables.Set({"SLURM_ARRAY_TASK_COUNT"}, array.size());
  variables.Set({"SLURM_ARRAY_TASK_MIN"}, array.lowest());
  variables.Set({"SLURM_ARRAY_TASK_MAX"}, array.highest());
  variables.Set({"SLURM_ARRAY_TASK_STEP"}, array.members().step());
}

Environment JobVariablesForHooks(const pb::Job& job, const pb::JobDetails& details) {
  Environment environment;
  Variables variables(environment);
  DescribeJob(job, details, variables);
  const pb::Resources& asked = job.request().resources();
  variables.Set({"SLURM_UID"}, job.uid());
  variables.Set({"SLURM_JOB_GROUP"}, job.group());
  variables.Set({"SLURM_NODELIST"}, job.allocation().node_list());
  variables.Set({"SLURM_NTASKS"}, job.size().tasks());
  variables.Set({"SLURM_JOB_RESTART_COUNT"}, job.attempt());
  variables.Set({"SLURM_JOB_WORK_DIR"}, details.work_dir());
  variables.Set({"SLURM_JOB_OVERSUBSCRIBE"}, asked.sharing() == pb::Resources::EXCLUSIVE           ? "NO"
                                             : asked.sharing() == pb::Resources::EXCLUSIVE_TO_USER ? "USER"
                                             : asked.oversubscribe()                               ? "YES"
                                                                                                   : "OK");
  variables.SetIfGiven("SLURM_JOB_COMMENT", details.comment());
  variables.SetIfGiven("SLURM_JOB_CONSTRAINTS", asked.constraint());
  variables.SetIfGiven("SLURM_WCKEY", details.wckey());
  if (HasScript(job)) {
    const StreamPaths paths = StreamPathsOf(job, details);
    variables.Set({"SLURM_JOB_STDIN"}, paths.input);
    variables.Set({"SLURM_JOB_STDOUT"}, paths.output);
    variables.Set({"SLURM_JOB_STDERR"}, paths.error);
  }
  if (IsComponent(job)) {
    variables.Set({"SLURM_HET_JOB_ID"}, job.family().id());
    variables.Set({"SLURM_HET_JOB_OFFSET"}, FirstMemberOf(job));
  }
  // The kernel starts no program with a much longer one, and a user must not be able to make a hook fail.
  for (auto& [name, value] : environment) value.resize(std::min<std::size_t>(value.size(), 64 * kKiB));
  return environment;
}

void DescribeEnd(const pb::Job& job, Variables& variables) {
  const pb::Outcome& outcome = job.outcome();
  variables.Set({"SLURM_JOB_EXIT_CODE"}, WaitStatusOf(outcome.exit_code(), outcome.signal()));
  variables.Set({"SLURM_JOB_EXIT_CODE2"}, fmt::format("{}:{}", outcome.exit_code(), outcome.signal()));
  variables.Set({"SLURM_JOB_DERIVED_EC"},
                WaitStatusOf(job.allocation().worst_step_exit_code(), job.allocation().worst_step_signal()));
}

void DescribeComponent(const pb::Job& component, const pb::JobDetails& details, Environment& environment) {
  Environment own;
  Variables variables(own);
  DescribeJob(component, details, variables);
  DescribeRequest(component, variables);
  DescribeAllocation(component, variables);
  for (const auto& [name, value] : own) environment[name + ComponentSuffix(FirstMemberOf(component))] = value;
  environment["SLURM_HET_SIZE"] = std::to_string(component.family().size());
}

void EnterComponent(std::uint32_t offset, Environment& environment) {
  Environment changes;
  for (const std::uint32_t each : {0U, offset}) {
    const std::string suffix = ComponentSuffix(each);
    for (const auto& [name, value] : environment) {
      if (name.ends_with(suffix)) changes[name.substr(0, name.size() - suffix.size())] = each == offset ? value : "";
    }
  }
  for (const auto& [name, value] : changes)
    value.empty() ? void(environment.erase(name)) : void(environment[name] = value);
}

void DescribeShape(const pb::Job& job, Variables& variables) {
  DescribeRequest(job, variables);
  DescribeAllocation(job, variables);
  // An MPI launcher's own srun must not keep the job's other steps waiting.
  variables.Set({"HYDRA_BOOTSTRAP", "I_MPI_HYDRA_BOOTSTRAP"}, "slurm", Variables::kUnlessSet);
  variables.Set({"HYDRA_LAUNCHER_EXTRA_ARGS", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", "OMPI_MCA_plm_slurm_args",
                 "PRTE_MCA_plm_slurm_args"},
                "--external-launcher", Variables::kUnlessSet);
}

}  // namespace sluice
