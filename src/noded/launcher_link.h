// The node daemon's side of sluice-stepd's launcher.
#pragma once

#include <string>

#include "model/result.h"
#include "os/fd.h"
#include "os/locations.h"

namespace sluice {

class LauncherLink {
 public:
  // `may_spawn`: start a launcher whenever there is none, rather than wait for a service manager to.
  LauncherLink(Spool spool, bool may_spawn) : spool_(std::move(spool)), may_spawn_(may_spawn) {}

  // A comma list of cores, memory and devices.
  Result<std::string> AskUnenforceable() const;
  // Has a supervisor take the attempt, and returns a connection to it. It will have served no other `owner`.
  Result<Fd> Supervise(const std::string& attempt_name, const std::string& owner) const;

 private:
  Result<Fd> Connect() const;
  Fd AwaitSocket(std::optional<pid_t> launcher) const;

  const Spool spool_;
  const bool may_spawn_;
};

}  // namespace sluice
