#include "model/job.h"

#include <fmt/core.h>

#include "model/family.h"
#include "model/gres.h"
#include "model/text.h"

namespace sluice {
namespace {

constexpr JobStateName kStates[] = {
    {pb::PENDING, "PENDING", "PD"},
    {pb::RUNNING, "RUNNING", "R"},
    {pb::COMPLETING, "COMPLETING", "CG"},
    {pb::COMPLETED, "COMPLETED", "CD"},
    {pb::CANCELLED, "CANCELLED", "CA"},
    {pb::FAILED, "FAILED", "F"},
    {pb::TIMEOUT, "TIMEOUT", "TO"},
    {pb::NODE_FAIL, "NODE_FAIL", "NF"},
    {pb::OUT_OF_MEMORY, "OUT_OF_MEMORY", "OOM"},
    {pb::DEADLINE, "DEADLINE", "DL"},
    {pb::REQUEUED, "REQUEUED", "RQ"},
    {pb::PREEMPTED, "PREEMPTED", "PR"},
    {pb::SUSPENDED, "SUSPENDED", "S"},
    {pb::CONFIGURING, "CONFIGURING", "CF"},
    {pb::SPECIAL_EXIT, "SPECIAL_EXIT", "SE"},
};

constexpr std::pair<pb::Reason, std::string_view> kReasons[] = {
    {pb::NO_REASON, "None"},
    {pb::PRIORITY, "Priority"},
    {pb::RESOURCES, "Resources"},
    {pb::BEGIN_TIME, "BeginTime"},
    {pb::HELD_BY_USER, "JobHeldUser"},
    {pb::HELD_BY_ADMIN, "JobHeldAdmin"},
    {pb::NODES_UNAVAILABLE, "ReqNodeNotAvail"},
    {pb::PARTITION_DOWN, "PartitionDown"},
    {pb::PARTITION_INACTIVE, "PartitionInactive"},
    {pb::PARTITION_TIME_LIMIT, "PartitionTimeLimit"},
    {pb::PARTITION_NODE_LIMIT, "PartitionNodeLimit"},
    {pb::PARTITION_CONFIG, "PartitionConfig"},
    {pb::BAD_CONSTRAINTS, "BadConstraints"},
    {pb::NON_ZERO_EXIT_CODE, "NonZeroExitCode"},
    {pb::RAISED_SIGNAL, "RaisedSignal"},
    {pb::LAUNCH_FAILURE, "JobLaunchFailure"},
    {pb::TIME_LIMIT, "TimeLimit"},
    {pb::NODE_DOWN, "NodeDown"},
    {pb::MEMORY_LIMIT, "OutOfMemory"},
    {pb::DEPENDENCY, "Dependency"},
    {pb::DEPENDENCY_FAILED, "DependencyNeverSatisfied"},
    {pb::ARRAY_TASK_LIMIT, "JobArrayTaskLimit"},
    {pb::PAST_DEADLINE, "DeadLine"},
    {pb::HELD_ON_REQUEUE, "job requeued in held state"},
    {pb::HELD_ON_EXIT, "JobHeldUser"},
    {pb::HELD_AFTER_PROLOG, "launch failed requeued held"},
    {pb::HELD_AFTER_RESTORE, "held after restore from backup"},
    {pb::POLICY, "AccountingPolicy"},
    {pb::LICENCES, "Licenses"},
    {pb::RESERVATION, "Reservation"},
    {pb::RESERVATION_DELETED, "ReservationDeleted"},
    {pb::NODES_RESERVED, "ReqNodeNotAvail, May be reserved for other job"},
    {pb::NODES_IN_MAINTENANCE, "ReqNodeNotAvail, Reserved for maintenance"},
};

std::optional<std::string> PatternValue(char letter, unsigned width, const pb::Job& job, const PatternPlace& place) {
  constexpr unsigned kWidest = 10;
  constexpr std::uint32_t kNotAnArrayTask = 4294967294;  // What Slurm puts for %a.
  const auto number = [&](std::uint32_t value) { return fmt::format("{:0{}}", value, std::min(width, kWidest)); };
  const std::uint32_t task = IsArray(job) && !IsFolded(job) ? FirstMemberOf(job) : kNotAnArrayTask;
  switch (letter) {
    case '%':
      return "%";
    case 'J':
      return number(job.id()) + (place.step == "batch" ? "" : "." + place.step);
    case 'A':
      return number(SubmissionIdOf(job).value());
    case 'j':
      return number(job.id());
    case 'a':
      return number(task);
    case 'b':
      return number(task % 10);
    case 'n':
      return number(place.node_position);
    case 't':
      return number(place.rank);
    case 'r':
      return number(job.attempt());
    case 's':
      return place.step;
    case 'u':
      return job.user();
    case 'x':
      return job.request().name();
    case 'N':
      if (!place.node.empty()) return place.node;
      if (job.allocation().shares().empty()) return std::nullopt;
      return job.allocation().shares(0).node();
    default:
      return std::nullopt;
  }
}

StreamPaths PlaceStreams(const pb::Job& job, const pb::JobDetails& details, const auto& name_of) {
  const auto path = [&](const std::string& pattern, std::string_view otherwise) -> std::string {
    if (EqualsIgnoreCase(pattern, "none")) return "/dev/null";
    std::string name = name_of(pattern.empty() ? otherwise : pattern);
    if (name.starts_with('/')) return name;
    return details.work_dir() + (details.work_dir().ends_with('/') ? "" : "/") + name;
  };
  StreamPaths paths{path(details.input(), "/dev/null"),
                    path(details.output(), IsArray(job) ? "slurm-%A_%a.out" : "slurm-%j.out"),
                    {}};
  paths.error = details.error().empty() ? paths.output : path(details.error(), "");
  return paths;
}

}  // namespace

std::span<const JobStateName> JobStateNames() { return kStates; }

// A newer controller may send a state or reason that this command has not heard of.
const JobStateName& NameOf(pb::JobState state) {
  static constexpr JobStateName kUnknown{pb::PENDING, "UNKNOWN", "?"};
  const auto* row = std::ranges::find(kStates, state, &JobStateName::state);
  return row == std::end(kStates) ? kUnknown : *row;
}

const JobStateName& StateNameOf(const pb::Job& job) {
  return NameOf(IsHeldOnExit(job) ? pb::SPECIAL_EXIT : ShownStateOf(job));
}

std::string_view NameOf(pb::Reason reason) {
  const auto* row = std::ranges::find(kReasons, reason, [](const auto& entry) { return entry.first; });
  return row == std::end(kReasons) ? "Unknown" : row->second;
}

Seconds SuspendedTimeOf(const pb::Job& job, Time now) {
  const Time since = IsSuspended(job) ? FromUnix(job.allocation().suspension().since()) : now;
  return Seconds{job.allocation().suspended_seconds()} + std::max(now - since, Seconds{0});
}

std::optional<Time> LatestStartOf(const pb::JobRequest& request) {
  if (request.deadline() == 0) return std::nullopt;
  const TimeLimit limit{request.has_time_min_minutes() ? request.time_min_minutes() : request.time_limit_minutes()};
  return FromUnix(request.deadline()) - (limit.unlimited() ? TimeLimit{1} : std::max(limit, TimeLimit{1})).duration();
}

void Amend(pb::JobDetails& details, const pb::JobDetails& changes) {
  if (!changes.mail_types().empty()) details.clear_mail_types();
  details.MergeFrom(changes);
}

std::string PartitionsOf(const pb::Job& job) {
  return job.has_allocation() ? job.allocation().partition() : Join(job.request().partitions());
}

std::string TresPerTask(const pb::Resources& asked) {
  std::vector<std::string> items;
  if (asked.has_cpus_per_task()) items.push_back(fmt::format("cpu={}", asked.cpus_per_task()));
  if (const auto gpus = ParseGpuList(asked.gpus_per_task())) {
    for (const Gres& gpu : *gpus)
      items.push_back(fmt::format("gres/gpu{}{}={}", gpu.type.empty() ? "" : ":", gpu.type, gpu.count));
  }
  return Join(items);
}

std::string ExpandFilePattern(std::string_view pattern, const pb::Job& job, const PatternPlace& place) {
  if (Contains(pattern, '\\')) return ReplaceAll(pattern, "\\", "");
  std::string name;
  while (true) {
    auto [literal, rest] = Cut(pattern, '%');
    name += literal;
    if (!rest) return name;
    pattern = *rest;
    const unsigned width = ParseNumber<unsigned>(ConsumeAny(*rest, kDigits)).value_or(0);
    if (const auto value = rest->empty() ? std::nullopt : PatternValue(rest->front(), width, job, place)) {
      name += *value;
      pattern = rest->substr(1);
    } else {
      name += '%';
    }
  }
}

StreamPaths StreamPathsOf(const pb::Job& job, const pb::JobDetails& details) {
  if (job.allocation().has_name_at_start()) {
    pb::Job at_start = job;
    at_start.mutable_request()->set_name(job.allocation().name_at_start());
    at_start.mutable_allocation()->clear_name_at_start();
    return StreamPathsOf(at_start, details);
  }
  return PlaceStreams(job, details, [&](std::string_view pattern) { return ExpandFilePattern(pattern, job); });
}

StreamPaths StreamPatternsOf(const pb::Job& job, const pb::JobDetails& details) {
  return PlaceStreams(job, details, [](std::string_view pattern) { return std::string(pattern); });
}

}  // namespace sluice
