#include "noded/health_check.h"

#include <spdlog/spdlog.h>

#include "os/hook_run.h"

namespace sluice {

void HealthCheck::Adopt(const pb::HealthCheck& settings, Environment environment) {
  const bool is_new = settings.program() != settings_.program();
  settings_ = settings;
  environment_ = std::move(environment);
  if (is_new) Run();
  Schedule();
}

// By the wall clock, so that a parallel job's nodes are all disturbed at the same moment.
void HealthCheck::Schedule() {
  if (settings_.program().empty() || settings_.interval_seconds() == 0) return timer_.Cancel();
  const Seconds interval{settings_.interval_seconds()};
  const auto phase = std::chrono::system_clock::now().time_since_epoch() - Seconds{settings_.offset_seconds()};
  timer_.After(interval - phase % interval, [this] {
    if (settings_.states() == pb::HealthCheck::ANY || (settings_.states() & static_cast<unsigned>(node_state_())) != 0)
      Run();
    Schedule();
  });
}

void HealthCheck::Run() {
  if (settings_.program().empty() || std::exchange(running_, true)) return;
  std::call_once(started_, [this] { runner_.RunOnThreads(1); });
  const HookRun run{.environment = environment_, .isolated = true, .timeout = Seconds{settings_.timeout_seconds()}};
  runner_.Post([this, run, program = settings_.program()] {
    loop_.Post([this, program, passed = RunHook(program, run)] {
      failure_ = passed ? "" : "HealthCheckProgram error: " + passed.error().message;
      if (!passed) spdlog::warn("{}", failure_);
      running_ = false;
      has_run_ = true;
      on_result_();
      if (program != settings_.program()) Run();
    });
  });
}

}  // namespace sluice
