// Cgroups, v1 or v2. All of them lie beneath the launcher's own:
//
//   <launcher's own>/sluice-<spool>/job_<id>.<attempt>/batch or step_<id>
//                    the root        holds the limits   holds the processes
#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "model/result.h"
#include "proto/spool.pb.h"

namespace sluice {

// One cgroup. Under v1 it has a folder for each controller; under v2 they are all the same folder. A controller that
// is not to be had has no folder, and with none at all every operation does nothing.
class Cgroup {
 public:
  // Makes a root of that name beneath this process's own cgroup, as far as it is allowed to.
  static Cgroup MakeRoot(const std::string& name);
  // A v2 cgroup cannot both hold a process and pass controllers on. This moves the process down into one that it and
  // its children stay in, and their roots are then made beside that.
  static void StepAside();

  // These two only name a cgroup. ForJob leaves out the v1 controllers that would limit nothing.
  Cgroup Child(const std::string& name) const;
  Cgroup ForJob(const std::string& name, const pb::Confinement& confinement) const;

  Status Make() const;
  // Lets the cgroups beneath it have limits and figures of their own.
  Status ShareControllers() const;
  Status LimitMemory(const pb::Confinement& confinement, std::uint64_t megabytes) const;
  Status Pin(const std::set<std::uint32_t>& cpus) const;
  Status Fence(const pb::AttemptSpec& spec) const;
  // As fork, but the child must then call Enter, and is in this cgroup once it has.
  pid_t Fork() const;
  Status Enter() const;

  std::uint64_t OutOfMemoryKills() const;
  // What the cgroup cannot tell is taken from `otherwise`.
  pb::Usage Measure(const rusage& otherwise) const;

  std::vector<std::string> Folders() const;
  // Empty if processes cannot be tracked by cgroup.
  const std::string& tracker() const { return tracker_; }
  bool limits_memory() const { return !memory_.empty(); }
  bool pins_cores() const { return !cpuset_.empty(); }
  bool fences_devices() const { return !devices_.empty(); }

 private:
  bool unified_ = false;
  std::string tracker_;
  std::string memory_;
  std::string cpuacct_;
  std::string cpuset_;
  std::string devices_;
};

// These take in the cgroups beneath `folder` too.
std::vector<pid_t> ProcessesIn(const std::string& folder);
void KillProcessesIn(const std::string& folder);
// It and those beneath it, in an order in which they can be removed.
std::vector<std::string> CgroupsIn(const std::string& folder);
// Returns whether it is gone.
bool RemoveCgroup(const std::string& folder);
// Kills and then removes. Returns the processes that outlast `patience`.
std::vector<pid_t> DestroyCgroup(const std::string& folder, std::chrono::milliseconds patience);

// Calls `kill_all`, which returns what it found alive, until that is nothing or `patience` is spent.
std::vector<pid_t> KillUntilGone(std::chrono::milliseconds patience,
                                 const std::function<std::vector<pid_t>()>& kill_all);

std::set<std::uint32_t> CpusOf(const google::protobuf::RepeatedPtrField<pb::Cpu>& cpus);

}  // namespace sluice
