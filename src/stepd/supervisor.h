// Keeps one attempt of a job on one node, and leaves its result in the spool once every process of it has gone.
//
// It needs no daemon: the node daemon comes and goes as a client of its socket, and learns of the end when that closes.
#pragma once

#include "os/fd.h"
#include "os/locations.h"
#include "stepd/cgroup.h"

namespace sluice {

// Takes attempts from the launcher, one after another, until that closes `launcher`. Each comes as its name and its
// listening socket, and is answered with a byte once it is over.
//
// If an attempt was started before, by a supervisor that died, this one starts nothing: it kills what is left, clears
// up, and reports the attempt lost.
void RunSupervisor(const Fd& launcher, const Spool& spool, const Cgroup& root);

}  // namespace sluice
