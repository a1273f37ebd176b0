#pragma once

#include <string>
#include <string_view>

#include "proto/node.pb.h"

namespace sluice {

// A sentence on the limits that cgroup.conf asks for and a node cannot enforce, or nothing.
// `unenforceable` is as the node's launcher lists them.
std::string UnmetLimits(const pb::Confinement& wanted, std::string_view unenforceable);

}  // namespace sluice
