#include "ctld/hook_runner.h"

#include <spdlog/spdlog.h>
#include <sys/eventfd.h>

#include "ctld/site_program.h"
#include "model/job_variables.h"

namespace sluice {

void HookRunner::Obey(HookOrder order) {
  constexpr int kHooksAtOnce = 64;
  const Key key{order.job.id(), order.job.attempt(), order.kind == HookOrder::Kind::kEpilog};
  const std::lock_guard lock(mutex_);
  if (order.kind == HookOrder::Kind::kStopProlog) {
    const auto run = runs_.find(key);
    if (run == runs_.end()) return Tell(std::move(order), Ok{});
    run->second.stopped = true;
    eventfd_write(run->second.stop.get(), 1);
  } else if (runs_.try_emplace(key).second) {
    std::call_once(started_, [this] { runners_.RunOnThreads(kHooksAtOnce); });
    runners_.Post([this, key, order = std::move(order)] {
      Status result = RunAll(order, key);
      if (!result) spdlog::warn("job {}: {}", order.job.id(), result.error().message);
      const std::lock_guard relock(mutex_);
      runs_.erase(key);
      Tell(order, std::move(result));
    });
  }
}

Status HookRunner::RunAll(const HookOrder& order, const Key& key) {
  const std::shared_ptr<const Config> config = context_.config();
  const bool is_epilog = order.kind == HookOrder::Kind::kEpilog;
  HookRun run{.timeout =
                  (is_epilog ? config->hooks.epilog_timeout : config->hooks.prolog_timeout).value_or(Seconds{0})};
  {
    const std::lock_guard lock(mutex_);
    if (runs_[key].stopped) return Ok{};
    run.stop = (runs_[key].stop = Fd(eventfd(0, EFD_CLOEXEC))).get();
  }
  try {
    run.environment = JobVariablesForHooks(order.job, context_.reader().DetailsOf(order.job));
  } catch (const StoreError& failure) {
    return Error{failure.what()};
  }
  Variables variables(run.environment);
  variables.Set({"SLURM_SCRIPT_CONTEXT"}, is_epilog ? "epilog_slurmctld" : "prolog_slurmctld");
  if (is_epilog) DescribeEnd(order.job, variables);
  for (const std::string& pattern : is_epilog ? config->controller_hooks.epilogs : config->controller_hooks.prologs) {
    for (const std::string& program : ProgramsMatching(pattern))
      TRY(RunForSite(*config, context_.conf_path, program, run));
  }
  return Ok{};
}

void HookRunner::Tell(HookOrder order, Status result) {
  engine_.Post([order = std::move(order), result = std::move(result)](Cluster& cluster, Time now) -> Engine::Effect {
    cluster.HookEnded(order, result, now);
    return {};  // If that is not stored, the reloaded core orders the hook again.
  });
}

}  // namespace sluice
