#include "config/scheduling_keys.h"

namespace sluice {
namespace {

using Policy = SchedulingPolicy;

constexpr std::string_view kPreemptModes = "OFF,CANCEL,REQUEUE,SUSPEND";

Status ReadType(Policy& policy, const Reading& reading) {
  policy.fill_gaps = TRY(ParseChoice(reading.plugin(), "backfill,builtin")) == 0;
  return Ok{};
}

Status ReadPreemptType(Policy& policy, const Reading& reading) {
  const Result<std::size_t> choice = ParseChoice(reading.plugin(), "none,qos,partition_prio");
  if (!choice) return reading.NotBuilt(reading.value());
  policy.preempt = static_cast<Policy::Preempt>(*choice);
  return Ok{};
}

Status ReadMode(Policy& policy, const Reading& reading) {
  policy.preempt_mode = TRY(ReadPreemptMode(reading));
  return Ok{};
}

Result<Seconds> ParseExemptTime(std::string_view text) {
  return text == "-1" || EqualsIgnoreCase(text, "NONE") ? Seconds{0} : ParseDuration(text);
}

Status ReadTopologyPlugin(Policy& policy, const Reading& reading) {
  policy.uses_topology = EqualsIgnoreCase(reading.plugin(), "tree");
  return FindName("tree,none,default,flat", reading.plugin()) ? Ok{} : reading.NotBuilt(reading.value());
}

Status ReadTopologyParameters(Policy& policy, const Reading& reading) {
  for (const std::string& word : SplitList(reading.value())) {
    if (EqualsIgnoreCase(word, "TopoOptional")) {
      policy.topology_is_optional = true;
    } else {
      FindName("RoutePart,RouteTree", word) ? reading.NotNeeded(word) : reading.NotBuilt(word);
    }
  }
  return Ok{};
}

constexpr Key<Policy> kSchedulingKeys[] = {
    {"PreemptExemptTime", kInto<&Policy::preempt_exempt, ParseExemptTime>, "00:00:00"},
    {"PreemptMode", ReadMode, "OFF"},
    {"PreemptType", ReadPreemptType, "(null)"},
    {"ResvOverRun", kInto<&Policy::reservation_overrun, ParseOvertime>, "0"},
    {"SchedulerType", ReadType, "sched/backfill"},
    {"TopologyParam", ReadTopologyParameters, "(null)"},
    {"TopologyPlugin", ReadTopologyPlugin, "topology/flat"},
};

}  // namespace

std::span<const Key<Policy>> SchedulingKeys() { return kSchedulingKeys; }

Result<Policy::Backfill> ParseBackfill(std::string_view text) {
  return static_cast<Policy::Backfill>(TRY(ParseChoice(text, "default,easy,predict")));
}

Result<bool> ReadSchedulerParameter(Policy& policy, std::string_view name, std::string_view value) {
  constexpr std::uint32_t kMostPlans = 1000;
  if (EqualsIgnoreCase(name, "backfill")) {
    policy.backfill = TRY(ParseBackfill(value));
  } else if (EqualsIgnoreCase(name, "bf_planned_jobs")) {
    policy.planned_jobs = TRY(ParsePositive(value));
    if (policy.planned_jobs > kMostPlans) return Error{fmt::format("bf_planned_jobs may be at most {}", kMostPlans)};
  } else if (EqualsIgnoreCase(name, "max_switch_wait")) {
    policy.max_switch_wait = TRY(ParseSeconds(value));
  } else {
    return false;
  }
  return true;
}

std::optional<PreemptMode> PreemptModeIn(std::string_view list) {
  for (const std::string_view word : Split(list, ',')) {
    if (const Result<std::size_t> mode = ParseChoice(Trim(word), kPreemptModes)) return static_cast<PreemptMode>(*mode);
  }
  return std::nullopt;
}

// Slurm needs GANG in order to resume what it has suspended. Its other use, jobs that take turns, is not built.
Result<PreemptMode> ReadPreemptMode(const Reading& reading) {
  const PreemptMode mode = PreemptModeIn(reading.value()).value_or(PreemptMode::kOff);
  for (const std::string& word : SplitList(Upper(reading.value()))) {
    TRY(ParseChoice(word, "OFF,CANCEL,REQUEUE,SUSPEND,GANG,WITHIN,PRIORITY,CHECKPOINT,ON,NO,NONE,CLUSTER"));
    const bool is_built = FindName(kPreemptModes, word) || (word == "GANG" && mode == PreemptMode::kSuspend);
    if (!is_built && !MeansOff(word)) reading.NotBuilt(word);
  }
  return mode;
}

std::string_view NameOf(PreemptMode mode) { return Split(kPreemptModes, ',')[static_cast<std::size_t>(mode)]; }

}  // namespace sluice
