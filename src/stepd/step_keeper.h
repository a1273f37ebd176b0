// A supervisor's side of its job's steps: their cgroups, their shepherds and their ends.
//
// This part runs as root, so it does little. A step's tasks, files and MPI are its shepherd's, which runs as the user.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "os/fd.h"
#include "os/poller.h"
#include "stepd/cgroup.h"
#include "stepd/node_variables.h"

namespace sluice {

class StepKeeper {
 public:
  StepKeeper(const Tenancy& tenancy, const Cgroup& cgroup, std::string folder)
      : tenancy_(tenancy), cgroup_(cgroup), folder_(std::move(folder)) {}

  // Hands the connection to the step's shepherd, which is started if this is the first that is heard of the step.
  void Link(const pb::SupervisorCall::Link& link, Fd connection);
  // Until one of these two, a link that would start a step waits. After Refuse it is told why it never will.
  void Admit();
  void Refuse(const std::string& why);
  // With no step, these are for all. After such a Terminate no step is started.
  void Terminate(std::optional<std::uint32_t> step, const pb::Terminate& terminate);
  void Signal(std::optional<std::uint32_t> step, int signal);

  // For a child that has been waited for.
  void Reaped(pid_t pid, int status, const rusage& usage);
  void Prepare(Poller& poller);

  // No shepherd is left, but for any that has outstayed its time.
  bool overdue() const;
  std::set<pid_t> Shepherds() const;
  std::uint64_t out_of_memory_kills() const { return out_of_memory_kills_; }

  // Ends are kept until the controller has stored them.
  const std::map<std::uint32_t, pb::StepEnd>& ends() const { return ends_; }
  std::vector<pb::StepEnd> TakeNewEnds() { return std::exchange(new_ends_, {}); }
  void Forget(std::uint32_t step) { ends_.erase(step); }

 private:
  struct Running {
    pid_t shepherd;
    Fd control;
    Cgroup cgroup;
    std::optional<Clock::time_point> kill_at;
  };

  Result<Running> Start(const pb::SupervisorCall::Link& link) const;
  void Record(std::uint32_t step, pb::StepEnd end);

  const Tenancy& tenancy_;
  const Cgroup& cgroup_;
  const std::string folder_;
  std::map<std::uint32_t, Running> running_;
  std::set<std::uint32_t> over_;  // So that no step starts twice, or after it was cancelled.
  std::map<std::uint32_t, pb::StepEnd> ends_;
  std::vector<pb::StepEnd> new_ends_;
  std::uint64_t out_of_memory_kills_ = 0;
  std::map<std::uint32_t, std::pair<pb::SupervisorCall::Link, Fd>> waiting_;
  std::string refusal_;
  bool admits_ = false;
  bool closed_ = false;
};

}  // namespace sluice
