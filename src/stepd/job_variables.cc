#include "stepd/job_variables.h"

#include <fmt/format.h>

#include "model/hostlist.h"
#include "model/job.h"
#include "model/text.h"

namespace sluice {
namespace {

class Variables {
 public:
  explicit Variables(Environment& environment) : environment_(environment) {}

  template <class Value>
  void Set(std::initializer_list<const char*> names, const Value& value) {
    for (const char* name : names) environment_[name] = fmt::to_string(value);
  }
  // Does nothing for zero or an empty text.
  template <class Value>
  void SetIfGiven(const char* name, const Value& value) {
    if (value != Value{}) Set({name}, value);
  }
  void Erase(std::initializer_list<const char*> names) {
    for (const char* name : names) environment_.erase(name);
  }

 private:
  Environment& environment_;
};

void DescribeJob(const pb::StepSpec& spec, Variables& variables) {
  const pb::Job& job = spec.launch().job();
  const pb::JobDetails& details = spec.launch().submission().details();
  variables.Set({"SLURM_JOB_ID", "SLURM_JOBID"}, job.id());
  variables.Set({"SLURM_JOB_NAME"}, job.request().name());
  variables.Set({"SLURM_JOB_USER"}, job.user());
  variables.Set({"SLURM_JOB_UID"}, job.uid());
  variables.Set({"SLURM_JOB_GID"}, job.gid());
  variables.Set({"SLURM_JOB_PARTITION"}, job.allocation().partition());
  variables.Set({"SLURM_JOB_START_TIME"}, job.allocation().start_time());
  const Seconds allowed = LimitOf(job).unlimited() ? std::chrono::days{365} : LimitOf(job).duration();
  variables.Set({"SLURM_JOB_END_TIME"}, ToUnix(StartOf(job) + allowed));
  variables.Set({"SLURM_CLUSTER_NAME"}, spec.settings().cluster());
  variables.Set({"SLURM_SUBMIT_DIR"}, details.submit_dir());
  variables.Set({"SLURM_SUBMIT_HOST"}, details.submit_host());
  variables.Set({"SLURM_CONF"}, spec.slurm_conf());
  variables.Set({"ENVIRONMENT"}, "BATCH");
  variables.Set({"SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_GTIDS", "SLURM_PRIO_PROCESS"}, 0);
  variables.SetIfGiven("SLURM_JOB_ACCOUNT", job.request().account());
  variables.SetIfGiven("SLURM_JOB_QOS", job.request().qos());
  variables.SetIfGiven("SLURM_RESTART_COUNT", job.attempt());
}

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
  const bool tasks_given = asked.has_tasks() || asked.has_tasks_per_node() || asked.has_tasks_per_gpu();
  std::vector<std::uint32_t> cpus;
  std::vector<std::uint32_t> tasks;
  for (const pb::Share& share : job.allocation().shares()) {
    cpus.push_back(share.usable_cpus());
    // With no count given, MPI launchers are told how many tasks there is room for.
    tasks.push_back(tasks_given ? share.tasks()
                                : std::max(share.usable_cpus() / std::max(asked.cpus_per_task(), 1U), 1U));
  }
  variables.Set({"SLURM_JOB_NODELIST", "SLURM_NODELIST"}, job.allocation().node_list());
  variables.Set({"SLURM_JOB_NUM_NODES", "SLURM_NNODES"}, cpus.size());
  variables.Set({"SLURMD_NODENAME", "HOSTNAME", "SLURM_TOPOLOGY_ADDR"}, job.allocation().shares(0).node());
  variables.Set({"SLURM_TOPOLOGY_ADDR_PATTERN"}, "node");
  variables.Set({"SLURM_CPUS_ON_NODE"}, cpus.front());
  variables.Set({"SLURM_JOB_CPUS_PER_NODE"}, FoldRepeats(cpus));
  variables.Set({"SLURM_TASKS_PER_NODE"}, FoldRepeats(tasks));
  if (tasks_given) variables.Set({"SLURM_NTASKS", "SLURM_NPROCS"}, job.size().tasks());
}

// What CUDA calls a card that is seen among all the others.
std::string UnfencedName(const pb::Device& gpu) {
  if (!gpu.uuid().empty()) return gpu.uuid();
  std::string_view name = std::string_view(gpu.file()).substr(gpu.file().rfind('/') + 1);
  return Consume(name, "nvidia") && ParseNumber<unsigned>(name) ? std::string(name) : std::to_string(gpu.index());
}

void DescribeGpus(const pb::StepSpec& spec, bool fenced, Variables& variables) {
  const std::initializer_list<const char*> visible_names = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                                            "GPU_DEVICE_ORDINAL"};
  std::vector<std::uint32_t> indexes;
  std::vector<std::string> visible;
  for (const pb::Device& device : spec.devices()) {
    if (!device.gpu()) continue;
    variables.Erase(visible_names);  // Whatever the submitting shell had chosen was chosen among other cards.
    if (!device.granted()) continue;
    indexes.push_back(device.index());
    // Behind a fence the driver numbers what is left from zero.
    visible.push_back(fenced && !device.file().empty() ? std::to_string(visible.size()) : UnfencedName(device));
  }
  if (indexes.empty()) return;
  variables.Set(visible_names, Join(visible));
  variables.Set({"SLURM_JOB_GPUS"}, Join(indexes));
  variables.Set({"SLURM_GPUS_ON_NODE"}, indexes.size());
}

}  // namespace

void SetJobVariables(const pb::StepSpec& spec, bool fenced, Environment& environment) {
  Variables variables(environment);
  DescribeJob(spec, variables);
  DescribeRequest(spec.launch().job(), variables);
  DescribeAllocation(spec.launch().job(), variables);
  DescribeGpus(spec, fenced, variables);
}

}  // namespace sluice
