// Work of a supervisor's that may take long, done in a child so that the supervisor goes on answering.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "os/fd.h"

namespace sluice {

class Chore {
 public:
  // SIGTERM tells the child to stop, and it is sent that if the supervisor dies.
  static Result<Chore> Start(const std::function<Status()>& work);

  pid_t pid() const { return pid_; }
  // Once the child has ended with that status, as from wait.
  Status Outcome(int status) const;

 private:
  Chore(pid_t pid, Fd complaints) : pid_(pid), complaints_(std::move(complaints)) {}

  pid_t pid_;
  Fd complaints_;
};

}  // namespace sluice
