#include "stepd/job_hooks.h"

#include <fcntl.h>
#include <sys/file.h>

#include "model/job_variables.h"
#include "model/limits.h"
#include "model/text.h"
#include "os/hook_run.h"
#include "os/signal_pipe.h"

namespace sluice {
namespace {

// The first that fails is the last to run.
Status RunInTurn(const google::protobuf::RepeatedPtrField<std::string>& patterns, Environment environment,
                 Seconds timeout) {
  const SignalPipe stop{SIGTERM};
  const HookRun run{.environment = std::move(environment), .isolated = true, .timeout = timeout, .stop = stop.fd()};
  for (const std::string& pattern : patterns) {
    for (const std::string& program : ProgramsMatching(pattern)) TRY(RunHook(program, run));
  }
  return Ok{};
}

// With PrologFlags=Serial, no other job's hooks run on the node while the result is open.
Result<Fd> AwaitTurn(const pb::NodeHooks& hooks, const Spool& spool) {
  if (!hooks.serial()) return Fd();
  Fd lock(open(spool.hooks_lock().c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!lock || TEMP_FAILURE_RETRY(flock(lock.get(), LOCK_EX)) != 0) return SystemError(spool.hooks_lock());
  return lock;
}

}  // namespace

Status RunPrologs(const Tenancy& tenancy, const Spool& spool) {
  const pb::NodeHooks& hooks = tenancy.spec.settings().hooks();
  const Fd turn = TRY(AwaitTurn(hooks, spool));
  Environment environment = HookVariables(tenancy);
  environment["SLURM_SCRIPT_CONTEXT"] = "prolog_slurmd";
  return RunInTurn(hooks.prologs(), std::move(environment), Seconds{hooks.prolog_seconds()});
}

Status RunEpilogs(const Tenancy& tenancy, const Spool& spool, const pb::Terminate& statuses) {
  const pb::NodeHooks& hooks = tenancy.spec.settings().hooks();
  const Fd turn = TRY(AwaitTurn(hooks, spool));
  Environment environment = HookVariables(tenancy);
  Variables variables(environment);
  variables.Set({"SLURM_SCRIPT_CONTEXT"}, "epilog_slurmd");
  variables.Set({"SLURM_JOB_EXIT_CODE"}, statuses.script_status());
  variables.Set({"SLURM_JOB_EXIT_CODE2"},
                fmt::format("{}:{}", statuses.script_status() >> 8, statuses.script_status() & 0xFF));
  variables.Set({"SLURM_JOB_DERIVED_EC"}, statuses.worst_step_status());
  return RunInTurn(hooks.epilogs(), std::move(environment), Seconds{hooks.epilog_seconds()});
}

Status RunUnkillableProgram(const Tenancy& tenancy, const pb::Remains& remains) {
  constexpr Seconds kTimeout{60};
  std::vector<pid_t> pids;
  for (const pb::StuckProcess& process : remains.processes()) {
    if (pids.size() < kKiB) pids.push_back(process.pid());
  }
  Environment environment = HookVariables(tenancy);
  environment["SLUICE_STUCK_PIDS"] = Join(pids, " ");
  const SignalPipe stop{SIGTERM};
  return RunHook(tenancy.spec.settings().hooks().unkillable_program(),
                 {.environment = std::move(environment), .isolated = true, .timeout = kTimeout, .stop = stop.fd()});
}

}  // namespace sluice
