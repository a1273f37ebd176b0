// TaskProlog and TaskEpilog, and srun's own. They run as the job's user, beside a task or the script.
#pragma once

#include <string>

#include "model/environment.h"
#include "model/result.h"
#include "proto/node.pb.h"

namespace sluice {

// In the process that is about to become the node's `local`th task: the site's, and then `own` unless that is empty.
// What they print changes `environment`.
Status RunTaskPrologs(const pb::NodeHooks& hooks, const std::string& own, std::size_t local, Environment& environment);
// `own` first. A failure changes nothing.
void RunTaskEpilogs(const pb::NodeHooks& hooks, const std::string& own, Environment environment);

// Obeys the lines that start with export and unset, and returns what those that start with print have to say.
std::string ObeyTaskProlog(std::string_view output, Environment& environment);

}  // namespace sluice
