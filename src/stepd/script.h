// Starts a job's script.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "os/fd.h"
#include "stepd/cgroup.h"
#include "stepd/node_variables.h"

namespace sluice {

class Script {
 public:
  // Saves the script at `path` and forks. The rest is done in the child, so that a hung file system or user look-up
  // holds up nothing else.
  static Result<Script> Start(const Tenancy& tenancy, const std::string& path, const Cgroup& cgroup);

  // Once it has ended. Returns as fork does.
  pid_t StartTaskEpilog(const Tenancy& tenancy, const Cgroup& cgroup) const;

  pid_t pid() const { return pid_; }
  // Once the process has ended: why the script never ran, if it did not.
  std::optional<pb::AttemptEnd> Fault() const;

 private:
  Script(pid_t pid, Fd faults) : pid_(pid), faults_(std::move(faults)) {}

  pid_t pid_;
  Fd faults_;
};

}  // namespace sluice
