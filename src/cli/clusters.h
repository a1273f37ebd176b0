// -M, by which tools name the cluster that they mean. There is only ever one.
#pragma once

#include "os/command_line.h"

namespace sluice {

// The cluster's name, if the comma list has only that, or "all".
Result<std::string> FindCluster(const std::string& list);

// It sets `name`, if it is given.
Option ClustersOption(std::string& name);

}  // namespace sluice
