// The node's side of sbcast.
#pragma once

#include <string>

#include "model/result.h"
#include "proto/link.pb.h"

namespace sluice {

// Saves standard input at `path`. The file appears whole or not at all, also where nodes share a file system.
Status SaveInput(const pb::FileCopy& copy, const std::string& path);

}  // namespace sluice
