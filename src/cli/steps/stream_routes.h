// Where srun's --input, --output and --error lead. A file for each task or node is opened there, and any other here.
#pragma once

#include <vector>

#include "cli/steps/session.h"

namespace sluice {

// Sets the routes in `launch`, from its details, and the streams in `session`. Returns the files that it has opened.
Result<std::vector<Fd>> RouteStreams(const pb::Job& job, const pb::Step& step, pb::TaskLaunch& launch,
                                     SessionOptions& session);

}  // namespace sluice
