#include "cli/steps/srun_hooks.h"

#include "model/job_variables.h"
#include "model/text.h"
#include "os/hook_run.h"
#include "os/process.h"

namespace sluice {
namespace {

Status RunAroundStep(const std::string& program, std::string_view context, const StepPlan& plan,
                     const pb::StepGrant& grant) {
  if (program.empty() || EqualsIgnoreCase(program, "none")) return Ok{};
  pb::StepCredential credential;
  credential.ParseFromString(grant.credential().credential());
  HookRun run{.environment = CurrentEnvironment(), .output = STDOUT_FILENO};
  Variables variables(run.environment);
  DescribeJob(grant.job(), plan.options.details, variables);
  if (plan.options.step.whole_job()) DescribeShape(grant.job(), variables);
  variables.Set({"SLURM_STEP_ID", "SLURM_STEPID"}, credential.step().id());
  variables.Set({"SLURM_STEP_NODELIST"}, credential.step().node_list());
  variables.Set({"SLURM_STEP_NUM_NODES"}, credential.step().shares_size());
  variables.Set({"SLURM_STEP_NUM_TASKS"}, credential.step().tasks());
  variables.Set({"SLURM_SCRIPT_CONTEXT"}, context);
  if (!plan.program_file.empty()) {
    run.arguments = {plan.program_file};
  } else {
    run.arguments.assign(plan.programs.front().arguments().begin(), plan.programs.front().arguments().end());
  }
  return RunHook(program, run);
}

}  // namespace

Status RunSrunProlog(const StepPlan& plan, const pb::StepGrant& grant) {
  const std::string& own = plan.options.prolog;
  const Status ran = RunAroundStep(own.empty() ? grant.srun_prolog() : own, "prolog_srun", plan, grant);
  return ran ? ran : Error{"SrunProlog failed: " + ran.error().message};
}

Status RunSrunEpilog(const StepPlan& plan, const pb::StepGrant& grant) {
  const std::string& own = plan.options.epilog;
  const Status ran = RunAroundStep(own.empty() ? grant.srun_epilog() : own, "epilog_srun", plan, grant);
  return ran ? ran : Error{"SrunEpilog failed: " + ran.error().message};
}

}  // namespace sluice
