#include "stepd/node_variables.h"

#include "model/family.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/job_variables.h"
#include "model/step.h"
#include "model/text.h"

namespace sluice {
namespace {

// What CUDA calls a card that is seen among all the others.
std::string UnfencedName(const pb::Device& gpu) {
  if (!gpu.uuid().empty()) return gpu.uuid();
  std::string_view name = std::string_view(gpu.file()).substr(gpu.file().rfind('/') + 1);
  return Consume(name, "nvidia") && ParseNumber<unsigned>(name) ? std::string(name) : std::to_string(gpu.index());
}

void DescribeNode(const Tenancy& tenancy, const pb::Share& share, Variables& variables) {
  DescribeJob(tenancy.job(), tenancy.details(), variables);
  variables.Set({"SLURM_CLUSTER_NAME"}, tenancy.spec.settings().cluster());
  variables.Set({"SLURM_CONF"}, tenancy.spec.slurm_conf());
  variables.Set({"SLURM_PRIO_PROCESS"}, 0);
  variables.Set({"SLURMD_NODENAME"}, share.node());
  std::string address;
  std::string pattern;
  for (const std::string& name : tenancy.spec.settings().switches()) {
    address += name + ".";
    pattern += "switch.";
  }
  variables.Set({"SLURM_TOPOLOGY_ADDR"}, address + share.node());
  variables.Set({"SLURM_TOPOLOGY_ADDR_PATTERN"}, pattern + "node");
  variables.Set({"SLURM_CPUS_ON_NODE"}, share.usable_cpus());
  variables.Erase({"SLURM_GPUS_ON_NODE", "SLURM_STEP_GPUS", "SLURM_SHARDS_ON_NODE"});
  for (const pb::GresShare& gres : tenancy.share().gres()) {
    if (gres.has_on_gpu()) variables.Set({"SLURM_SHARDS_ON_NODE"}, gres.count());
  }
  variables.SetIfGiven("SLURM_GPUS_ON_NODE", GpusOf(share).size());
}

// The script has these two alike. If they differ for a step, the job has chosen a TMPDIR for itself.
void PointToTmpDir(const Tenancy& tenancy, bool keeps_choice, Environment& environment) {
  if (tenancy.tmp_dir.empty()) return;
  const std::string given = std::exchange(environment["SLUICE_JOB_TMPDIR"], tenancy.tmp_dir);
  std::string& chosen = environment["TMPDIR"];
  if (!keeps_choice || given.empty() || chosen.empty() || chosen == given) chosen = tenancy.tmp_dir;
}

void ShowGpusAs(bool fenced, const Tenancy& tenancy, std::span<const std::uint32_t> gpus, Environment& environment) {
  const std::initializer_list<const char*> variable_names = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES",
                                                             "GPU_DEVICE_ORDINAL"};
  Variables variables(environment);
  std::map<std::uint32_t, std::string> names;
  for (const pb::Device& device : tenancy.spec.devices()) {
    if (!device.gpu()) continue;
    variables.Erase(variable_names);  // Whatever the submitting shell had chosen was chosen among other cards.
    // Behind a fence the driver numbers what is left from zero.
    const bool is_renumbered = fenced && !device.file().empty() && !device.uuid().starts_with("MIG-");
    if (device.granted())
      names.emplace(device.index(), is_renumbered ? std::to_string(names.size()) : UnfencedName(device));
  }
  std::vector<std::string> visible;
  for (const std::uint32_t gpu : gpus) visible.push_back(names[gpu]);
  for (const pb::GresShare& gres : tenancy.share().gres()) {
    if (gres.has_on_gpu() && gpus.empty()) visible.push_back(names[gres.on_gpu()]);
  }
  if (!visible.empty()) variables.Set(variable_names, Join(visible));
}

}  // namespace

std::vector<std::uint32_t> GpusOf(const pb::Share& share) {
  std::vector<std::uint32_t> gpus;
  for (const pb::GresShare& gres : share.gres()) {
    if (gres.name() == kGpu) gpus.insert(gpus.end(), gres.indexes().begin(), gres.indexes().end());
  }
  return gpus;
}

void SetScriptVariables(const Tenancy& tenancy, Environment& environment) {
  Variables variables(environment);
  DescribeNode(tenancy, tenancy.share(), variables);
  PointToTmpDir(tenancy, false, environment);
  DescribeShape(tenancy.job(), variables);
  variables.Set({"ENVIRONMENT"}, "BATCH");
  variables.Set({"HOSTNAME"}, tenancy.share().node());
  variables.Set({"SLURM_PROCID", "SLURM_LOCALID", "SLURM_NODEID", "SLURM_GTIDS"}, 0);
  variables.SetIfGiven("SLURM_JOB_GPUS", Join(GpusOf(tenancy.share())));
  ShowGpus(tenancy, GpusOf(tenancy.share()), environment);
  for (const pb::Job& component : tenancy.spec.launch().components())
    DescribeComponent(component, tenancy.details(), environment);
}

void SetStepVariables(const Tenancy& tenancy, const pb::SupervisorCall::Link& link, Environment& environment) {
  const pb::Step& step = link.credential().step();
  const pb::StepShare& held = step.shares(static_cast<int>(link.node()));
  Variables variables(environment);
  DescribeNode(tenancy, held.share(), variables);
  PointToTmpDir(tenancy, true, environment);
  variables.Set({"SLURM_NODEID"}, link.node());
  variables.Set({"SLURM_GTIDS"}, Join(held.ranks()));
  // The shell that salloc puts on a node stands where a script would.
  if (step.id() == kInteractiveStep) {
    variables.SetIfGiven("SLURM_JOB_GPUS", Join(GpusOf(held.share())));
    return DescribeShape(tenancy.job(), variables);
  }
  if (IsComponent(tenancy.job())) {
    variables.Set({"SLURM_JOB_ID", "SLURM_JOBID"}, tenancy.job().family().id());
    if (step.shares().rbegin()->has_part()) {  // To its tasks, a step that spans components is one job.
      variables.Set({"SLURM_JOB_NODELIST", "SLURM_NODELIST"}, step.node_list());
      variables.Set({"SLURM_JOB_NUM_NODES"}, step.shares_size());
      variables.Set({"SLURM_CPUS_PER_TASK"}, step.cpus_per_task());
      variables.Erase({"SLURM_NTASKS_PER_NODE", "SLURM_TRES_PER_TASK"});
    }
  }
  std::vector<std::uint32_t> tasks;
  for (const pb::StepShare& each : step.shares()) tasks.push_back(each.share().tasks());
  variables.Set({"SLURM_STEP_ID", "SLURM_STEPID"}, step.id());
  variables.Set({"SLURM_STEP_NODELIST"}, step.node_list());
  variables.Set({"SLURM_STEP_NUM_NODES"}, tasks.size());
  variables.Set({"SLURM_STEP_NUM_TASKS"}, step.tasks());
  variables.Set({"SLURM_STEP_TASKS_PER_NODE"}, FoldRepeats(tasks));
  variables.SetIfGiven("SLURM_STEP_GPUS", Join(GpusOf(held.share())));
  variables.Set({"SLURM_NODELIST"}, tenancy.job().allocation().node_list(), Variables::kUnlessSet);
  const Variables::When when = link.launch().preserve_environment() ? Variables::kUnlessSet : Variables::kAlways;
  variables.Set({"SLURM_NNODES"}, tasks.size(), when);
  variables.Set({"SLURM_NTASKS", "SLURM_NPROCS"}, step.tasks(), when);
  variables.Set({"SLURM_TASKS_PER_NODE"}, FoldRepeats(tasks), when);
}

Environment HookVariables(const Tenancy& tenancy) {
  Environment environment = JobVariablesForHooks(tenancy.job(), tenancy.details());
  Variables variables(environment);
  variables.Set({"SLURM_CLUSTER_NAME"}, tenancy.spec.settings().cluster());
  variables.Set({"SLURM_CONF"}, tenancy.spec.slurm_conf());
  variables.Set({"SLURMD_NODENAME"}, tenancy.share().node());
  variables.SetIfGiven("SLURM_JOB_GPUS", Join(GpusOf(tenancy.share())));
  variables.SetIfGiven("SLUICE_JOB_TMPDIR", tenancy.tmp_dir);
  ShowGpusAs(false, tenancy, GpusOf(tenancy.share()), environment);
  return environment;
}

void ShowGpus(const Tenancy& tenancy, std::span<const std::uint32_t> gpus, Environment& environment) {
  ShowGpusAs(tenancy.fenced, tenancy, gpus, environment);
}

}  // namespace sluice
