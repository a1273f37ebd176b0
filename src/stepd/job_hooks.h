// The site's programs that run for a job on each of its nodes. They run as the daemons' user, outside the job's
// cgroups and mounts, and with none of its environment. Each call blocks, so is made in a Chore.
#pragma once

#include "model/result.h"
#include "os/locations.h"
#include "stepd/node_variables.h"

namespace sluice {

Status RunPrologs(const Tenancy& tenancy, const Spool& spool);
// `statuses` has those of the job's script and steps.
Status RunEpilogs(const Tenancy& tenancy, const Spool& spool, const pb::Terminate& statuses);
Status RunUnkillableProgram(const Tenancy& tenancy, const pb::Remains& remains);

}  // namespace sluice
