// Runs one attempt of a job, and leaves its result in the spool once every process of it has gone.
//
// It needs no daemon: the node daemon comes and goes as a client of its socket, and learns of the end when that closes.
#pragma once

#include <string>

#include "os/fd.h"
#include "os/locations.h"
#include "stepd/cgroup.h"

namespace sluice {

// SIGCHLD and SIGTERM must be blocked. If the attempt was started before, by a supervisor that died, this one starts
// nothing: it kills what is left and reports the attempt lost.
void Supervise(const Spool::Attempt& attempt, const pb::AttemptId& id, Fd listener, const Cgroup& root);

// Kills all that is in a cgroup, and removes it. Returns the processes that would not die.
std::vector<pid_t> DestroyCgroup(const std::string& folder);

}  // namespace sluice
