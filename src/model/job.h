// The names of a job's states and reasons, and what follows from its record.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "model/times.h"
#include "proto/job.pb.h"

namespace sluice {

struct JobStateName {
  pb::JobState state;
  std::string_view name;
  std::string_view code;
};
std::span<const JobStateName> JobStateNames();
const JobStateName& NameOf(pb::JobState state);
// As the queue shows it.
const JobStateName& StateNameOf(const pb::Job& job);
std::string_view NameOf(pb::Reason reason);

inline bool HasEnded(pb::JobState state) {
  return state > pb::COMPLETING && state != pb::SUSPENDED && state != pb::CONFIGURING && state != pb::SPECIAL_EXIT;
}
inline bool HoldsResources(pb::JobState state) { return state == pb::RUNNING || state == pb::COMPLETING; }
inline TimeLimit LimitOf(const pb::Job& job) { return TimeLimit{job.size().time_limit_minutes()}; }
inline Time StartOf(const pb::Job& job) { return FromUnix(job.allocation().start_time()); }

inline bool IsSuspended(const pb::Job& job) { return job.state() == pb::RUNNING && job.allocation().has_suspension(); }
// While it waits for PrologSlurmctld or EpilogSlurmctld, no node has any part of it.
inline bool AwaitsHook(const pb::Job& job) { return job.allocation().hook() != pb::Allocation::NO_HOOK; }
inline bool IsConfiguring(const pb::Job& job) { return job.state() == pb::RUNNING && AwaitsHook(job); }
inline bool IsHeldOnExit(const pb::Job& job) { return job.state() == pb::PENDING && job.hold() == pb::HELD_ON_EXIT; }
inline pb::JobState ShownStateOf(const pb::Job& job) {
  return IsSuspended(job) ? pb::SUSPENDED : IsConfiguring(job) ? pb::CONFIGURING : job.state();
}
Seconds SuspendedTimeOf(const pb::Job& job, Time now);
// When it would have started, had it run as long without a break.
inline Time UnbrokenStartOf(const pb::Job& job) { return StartOf(job) + Seconds{job.allocation().suspended_seconds()}; }
inline bool AwaitsWarning(const pb::Job& job) { return job.request().has_warning() && !job.allocation().warned(); }
// Such a job has only its record.
inline bool EndedInSlurm(const pb::Job& job) { return job.has_imported() && !job.imported().was_waiting(); }
// The one that it runs in, or asks for.
inline const std::string& ReservationOf(const pb::Job& job) {
  return job.has_allocation() ? job.allocation().reservation() : job.request().reservation();
}

// Of a heterogeneous job's components, only the first has the script.
inline bool HasScript(const pb::Job& job) {
  return !job.request().interactive() &&
         (job.family().kind() != pb::Family::COMPONENT || job.family().id() == job.id());
}
inline bool RunsScriptOn(const pb::Job& job, std::string_view node) {
  return HasScript(job) && !job.allocation().shares().empty() && job.allocation().shares(0).node() == node;
}

// As wait gives it.
inline std::uint32_t WaitStatusOf(std::uint32_t exit_code, std::uint32_t signal) { return exit_code << 8 | signal; }

// The last moment at which it could start and still meet its deadline, if it has one.
std::optional<Time> LatestStartOf(const pb::JobRequest& request);

void Amend(pb::JobDetails& details, const pb::JobDetails& changes);

// The partition that it ran in, or all that it may run in.
std::string PartitionsOf(const pb::Job& job);

// "cpu=2,gres/gpu:a40=1"
std::string TresPerTask(const pb::Resources& asked);

// Expands %j, %x and the like. With a backslash anywhere, the backslashes are dropped and nothing is expanded.
// Before the job has a node, %N stays as it is.
struct PatternPlace {
  std::string step = "batch";
  std::string node = {};  // The job's first, if empty.
  std::uint32_t node_position = 0;
  std::uint32_t rank = 0;
};
std::string ExpandFilePattern(std::string_view pattern, const pb::Job& job, const PatternPlace& place = {});

struct StreamPaths {
  std::string input;
  std::string output;
  std::string error;
};
StreamPaths StreamPathsOf(const pb::Job& job, const pb::JobDetails& details);
// The same, with %j and the like as they were written.
StreamPaths StreamPatternsOf(const pb::Job& job, const pb::JobDetails& details);

}  // namespace sluice
