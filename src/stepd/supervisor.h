// Keeps one attempt of a job on one node, and leaves its result in the spool once every process of it has gone.
//
// It needs no daemon: the node daemon comes and goes as a client of its socket, and learns of the end when that closes.
#pragma once

#include "os/fd.h"
#include "os/locations.h"
#include "stepd/cgroup.h"

namespace sluice {

// If the attempt was started before, by a supervisor that died, this one starts nothing: it kills what is left and
// reports the attempt lost.
void Supervise(const Spool::Attempt& attempt, const pb::AttemptId& id, Fd listener, const Cgroup& root);

}  // namespace sluice
