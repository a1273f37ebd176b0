// A job's own temporary folders on one node: its TMPDIR, and those that are mounted over /tmp and the like.
#pragma once

#include "model/result.h"
#include "os/locations.h"
#include "stepd/node_variables.h"

namespace sluice {

// Fills in the tenancy's `tmp_dir` and `mounts`, as far as the site asks for them.
Status MakeScratch(Tenancy& tenancy, const Spool& spool);
// Fills in only `tmp_dir`, after the supervisor that made it has died.
void RecallScratch(Tenancy& tenancy, const Spool& spool);
// In a child of the supervisor's, while it is still root.
Status EnterMounts(const Tenancy& tenancy);
Status EraseScratch(const Tenancy& tenancy, const Spool& spool);

}  // namespace sluice
