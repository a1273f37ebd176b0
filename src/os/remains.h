// Processes of a job's that would not die.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "proto/spool.pb.h"

namespace sluice {

// Nothing if it has gone.
std::optional<pb::StuckProcess> InspectProcess(pid_t pid);
// Changes when the machine is restarted.
std::string BootId();
// The reason for which their node is drained.
std::string DescribeRemains(const pb::Remains& remains);

}  // namespace sluice
