#include "cli/steps/step_plan.h"

#include <fmt/format.h>

#include "cli/steps/multi_prog.h"
#include "cli/submit/option_values.h"
#include "cli/submit/surroundings.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/job.h"
#include "model/job_variables.h"
#include "model/limits.h"
#include "model/step.h"
#include "model/text.h"
#include "os/files.h"

namespace sluice {
namespace {

// A job's variables give its steps their shape, but only as far as the command line leaves it open.
pb::Resources ShapeWithinJob(const pb::Resources& inherited, const JobOptions& typed_options) {
  const pb::Resources& typed = typed_options.request.resources();
  pb::Resources shape = typed;
  const bool picks_nodes = typed.has_min_nodes() || !typed.required_nodes().empty() ||
                           !typed.excluded_nodes().empty() || typed_options.step.first_node() > 0;
  if (!picks_nodes && inherited.has_max_nodes()) shape.set_max_nodes(inherited.max_nodes());
  if (!typed.has_tasks() && !typed.has_tasks_per_node()) {
    if (inherited.has_tasks_per_node()) shape.set_tasks_per_node(inherited.tasks_per_node());
    if (inherited.has_tasks() && !(picks_nodes && inherited.has_tasks_per_node())) shape.set_tasks(inherited.tasks());
  }
  if (const auto gpus = ParseGpuList(typed.gpus());
      typed.has_tasks_per_gpu() && !typed.has_tasks() && gpus && gpus->size() == 1) {
    shape.set_tasks(static_cast<std::uint32_t>(std::min<std::uint64_t>(
        std::min<std::uint64_t>(gpus->front().count, kMaxCount) * typed.tasks_per_gpu(), kMaxCount)));
  }
  if (inherited.has_cpus_per_task()) shape.set_cpus_per_task(inherited.cpus_per_task());
  if (inherited.has_threads_per_core()) shape.set_threads_per_core(inherited.threads_per_core());
  if (inherited.has_tasks_per_core()) shape.set_tasks_per_core(inherited.tasks_per_core());
  if (typed.gpus().empty() && typed.gpus_per_node().empty() && typed.gres().empty())
    shape.set_gpus_per_task(inherited.gpus_per_task());
  shape.set_overcommit(inherited.overcommit());
  return shape;
}

// Such a step, or the shell that salloc puts on a node, has all that the job has there and keeps none of it from
// others.
void ShareEverything(const JobOptions& typed, pb::StepRequest& step) {
  pb::Resources& shape = *step.mutable_resources();
  shape = typed.request.resources();
  shape.set_overcommit(true);
  if (step.interactive()) shape.set_tasks(1);
  step.set_sharing(pb::StepRequest::WHOLE_NODES);
  step.set_overlap(true);
}

Status NameTaskNodes(const Environment& environment, JobOptions& options) {
  pb::Resources& asked = options.resources();
  const auto file = environment.find("SLURM_HOSTFILE");
  if (asked.required_nodes().empty() && file != environment.end() && !file->second.empty()) {
    asked.set_required_nodes(TRY(ReadHosts(AbsolutePath(file->second))));
    options.arbitrary |= !options.variables.contains("SLURM_DISTRIBUTION");
  }
  if (!options.arbitrary) return Ok{};
  std::vector<std::string> names = TRY(ExpandHostList(asked.required_nodes()));
  if (names.empty() || names.size() < asked.tasks())
    return Error{"an arbitrary distribution needs a node for each task",
                 "list them with --nodelist, or in the file SLURM_HOSTFILE"};
  if (asked.has_tasks()) names.resize(asked.tasks());
  options.step.mutable_distribution()->mutable_task_nodes()->Assign(names.begin(), names.end());
  asked.set_tasks(static_cast<std::uint32_t>(names.size()));
  asked.set_required_nodes(FoldSortedHostList(names));
  asked.set_min_nodes(static_cast<std::uint32_t>(std::set(names.begin(), names.end()).size()));
  asked.set_max_nodes(asked.min_nodes());
  return Ok{};
}

Status ReadPrograms(Words operands, StepPlan& plan) {
  if (plan.options.launch.multi_program()) {
    plan.program_file = operands.front();
    const std::string text = TRY(ReadFile(plan.program_file, kMaxDetailsBytes));
    plan.programs = TRY(ParseMultiProg(text, plan.program_file));
    operands = operands.subspan(1);
  } else {
    plan.programs.emplace_back();
  }
  for (pb::Program& program : plan.programs) program.mutable_arguments()->Add(operands.begin(), operands.end());
  return Ok{};
}

void ShapeStep(const JobOptions& typed, StepPlan& plan) {
  JobOptions& options = plan.options;
  pb::StepRequest& step = options.step;
  const pb::Resources& asked = typed.request.resources();
  if (asked.has_tasks() && asked.min_nodes() > asked.tasks()) {
    plan.warning =
        fmt::format("can't run {0} processes on {1} nodes, setting nnodes to {0}", asked.tasks(), asked.min_nodes());
  }
  if (options.launch.gpu_bind().empty() && options.resources().has_tasks_per_gpu())
    options.launch.set_gpu_bind(fmt::format("single:{}", options.resources().tasks_per_gpu()));
  step.set_whole_job(!options.job);
  if (!options.job) return;

  *step.mutable_resources() = ShapeWithinJob(options.resources(), typed);
  if (step.resources().has_cpus_per_task() || asked.has_threads_per_core() ||
      asked.sharing() == pb::Resources::EXCLUSIVE)
    step.set_sharing(pb::StepRequest::EXACT);
  if (options.request.has_time_limit_minutes()) step.set_time_limit_minutes(options.request.time_limit_minutes());
  if (options.external_launcher || step.interactive()) ShareEverything(typed, step);
  if (options.external_launcher) options.launch.set_cpu_bind("none");
}

}  // namespace

OrMistake<> ReadStepPlan(Words words, Environment environment, StepPlan& plan) {
  JobOptions& options = plan.options;
  JobOptions inherited = options;
  const Words operands = TRY(ApplyCommandLine(words, options));
  if (options.help || options.version || options.mpi == "list") return Ok{};
  if (operands.empty())
    return Mistake{.error = {"No command given to execute.", "for a shell, write srun --pty bash"}, .label = "fatal: "};
  const JobOptions typed = std::exchange(options, std::move(inherited));

  if (const auto own = environment.find("SLURM_JOB_ID");
      typed.job && own != environment.end() && own->second != std::to_string(*typed.job))
    LeaveJob(environment);
  TRY(ApplyEnvironment(environment, options));
  TRY(ApplyCommandLine(words, options));
  const std::string& program = operands.front();
  const bool named = options.job ? !typed.request.name().empty() : !options.request.name().empty();
  if (!named) options.request.set_name(program.substr(program.rfind('/') + 1).substr(0, kMaxNameBytes / 2));
  options.step.set_name(options.request.name());
  options.details.set_command(program);

  TRY(OrGiveUp(NameTaskNodes(environment, options)));
  TRY(OrGiveUp(ReadPrograms(operands, plan)));
  if (!options.mpi.empty()) {
    const Result<pb::TaskLaunch::Mpi> mpi = ParseMpi(options.mpi);
    if (!mpi)
      return Mistake{{fmt::format("Invalid MPI type '{}', --mpi=list for acceptable types", Excerpt(options.mpi)),
                      mpi.error().message}};
    plan.mpi = *mpi;
  }
  ShapeStep(typed, plan);

  plan.environment = TRY(OrGiveUp(ExportedVariables(std::move(environment), options)));
  Variables variables(plan.environment);
  variables.Erase({"PMI_FD", "PMI_RANK", "PMI_SIZE", "PMI_JOBID"});
  const pb::Resources& shape = options.step.resources();
  variables.SetIfGiven("SLURM_CPUS_PER_TASK", shape.cpus_per_task());
  variables.SetIfGiven("SLURM_NTASKS_PER_NODE", shape.tasks_per_node());
  variables.SetIfGiven("SLURM_TRES_PER_TASK", TresPerTask(shape));
  return Ok{};
}

}  // namespace sluice
