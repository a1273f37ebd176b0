#include "config/hook_keys.h"

namespace sluice {
namespace {

constexpr std::uint32_t kHealthCheckSeconds = 60;

// Slurm would look for any other beside slurm.conf, which a node does not have.
bool NamesAProgram(const Reading& reading) {
  if (reading.value().starts_with('/')) return true;
  if (!MeansOff(reading.value())) reading.NotBuilt(reading.value());
  return false;
}

template <google::protobuf::RepeatedPtrField<std::string>* (pb::NodeHooks::*list)()>
Status AddNodeHook(HookPolicy& hooks, const Reading& reading) {
  if (NamesAProgram(reading)) *(hooks.on_nodes.*list)()->Add() = reading.value();
  return Ok{};
}

Status ReadUnkillableProgram(HookPolicy& hooks, const Reading& reading) {
  hooks.on_nodes.set_unkillable_program(NamesAProgram(reading) ? reading.value() : "");
  return Ok{};
}

Status ReadHealthCheckProgram(HookPolicy& hooks, const Reading& reading) {
  hooks.health_check.set_program(NamesAProgram(reading) ? reading.value() : "");
  return Ok{};
}

template <auto set, auto parse>
Status TuneHealthCheck(HookPolicy& hooks, const Reading& reading) {
  (hooks.health_check.*set)(TRY(parse(reading.value())));
  return Ok{};
}

Status ReadHealthCheckStates(HookPolicy& hooks, const Reading& reading) {
  using Check = pb::HealthCheck;
  std::uint32_t states = 0;
  bool any = false;
  for (const std::string& word : SplitList(Upper(reading.value()))) {
    if (!FindName("ANY,ALLOC,IDLE,MIXED,CYCLE,START_ONLY", word)) reading.NotBuilt(word);
    if (word == "IDLE" || word == "NONDRAINED_IDLE") states |= Check::IDLE;
    if (word == "MIXED") states |= Check::MIXED;
    if (word == "ALLOC") states |= Check::ALLOCATED;
    any |= word == "ANY";
    hooks.spreads_health_checks |= word == "CYCLE";
    hooks.checks_health_only_at_start |= word == "START_ONLY" || word == "REBOOT_ONLY";
  }
  hooks.health_check.set_states(any ? 0 : states);
  return Ok{};
}

Status ReadPrologFlags(HookPolicy& hooks, const Reading& reading) {
  for (const std::string& word : SplitList(reading.value())) {
    if (EqualsIgnoreCase(word, "Serial")) {
      hooks.on_nodes.set_serial(true);
    } else if (EqualsIgnoreCase(word, "ForceRequeueOnFail")) {
      hooks.forces_requeue = true;
    } else if (FindName("Alloc,Contain,NoHold", word) || MeansOff(word)) {
      reading.NotNeeded(word);
    } else {
      reading.NotBuilt(word);
    }
  }
  return Ok{};
}

constexpr Key<HookPolicy> kHookKeys[] = {
    {"Epilog", AddNodeHook<&pb::NodeHooks::mutable_epilogs>, "(null)"},
    {"EpilogTimeout", kInto<&HookPolicy::epilog_timeout, ParseSeconds>},
    {"HealthCheckDrain", TuneHealthCheck<&pb::HealthCheck::set_drains, ParseBoolean>, "Yes"},
    {"HealthCheckInterval", TuneHealthCheck<&pb::HealthCheck::set_interval_seconds, ParseCount>, "0"},
    {"HealthCheckNodeState", ReadHealthCheckStates, "ANY"},
    {"HealthCheckProgram", ReadHealthCheckProgram, "(null)"},
    {"HealthCheckTimeout", TuneHealthCheck<&pb::HealthCheck::set_timeout_seconds, ParseCount>, "60"},
    {"Prolog", AddNodeHook<&pb::NodeHooks::mutable_prologs>, "(null)"},
    {"PrologEpilogTimeout", kInto<&HookPolicy::common_timeout, ParseSeconds>},
    {"PrologFlags", ReadPrologFlags, "(null)"},
    {"PrologTimeout", kInto<&HookPolicy::prolog_timeout, ParseSeconds>},
    {"SrunEpilog", kInto<&HookPolicy::srun_epilog, ParseText>, "(null)"},
    {"SrunProlog", kInto<&HookPolicy::srun_prolog, ParseText>, "(null)"},
    {"TaskEpilog", AddNodeHook<&pb::NodeHooks::mutable_task_epilogs>, "(null)"},
    {"TaskProlog", AddNodeHook<&pb::NodeHooks::mutable_task_prologs>, "(null)"},
    {"UnkillableStepProgram", ReadUnkillableProgram, "(null)"},
};

}  // namespace

std::span<const Key<HookPolicy>> HookKeys() { return kHookKeys; }

void SettleHooks(Config& config) {
  HookPolicy& hooks = config.hooks;
  const auto settle = [&](std::optional<Seconds>& timeout) {
    if (!timeout) timeout = hooks.common_timeout;
    if (timeout == Seconds{0}) timeout.reset();
    return static_cast<std::uint32_t>(timeout.value_or(Seconds{0}).count());
  };
  hooks.on_nodes.set_prolog_seconds(settle(hooks.prolog_timeout));
  hooks.on_nodes.set_epilog_seconds(settle(hooks.epilog_timeout));
  if (hooks.health_check.timeout_seconds() == 0) hooks.health_check.set_timeout_seconds(kHealthCheckSeconds);
  if (hooks.checks_health_only_at_start) {
    hooks.health_check.clear_interval_seconds();
  } else if (hooks.health_check.interval_seconds() == 0 && !hooks.health_check.program().empty()) {
    hooks.health_check.clear_program();
    config.notices.push_back(
        {"slurm.conf", Notice::Kind::kWarning, "HealthCheckProgram never runs, since HealthCheckInterval is 0"});
  }

  const auto show_all = [&](const char* key, const auto& programs) {
    if (!programs.empty()) config.shown[key] = Join(programs);
  };
  show_all("Prolog", hooks.on_nodes.prologs());
  show_all("Epilog", hooks.on_nodes.epilogs());
  show_all("TaskProlog", hooks.on_nodes.task_prologs());
  show_all("TaskEpilog", hooks.on_nodes.task_epilogs());
}

}  // namespace sluice
