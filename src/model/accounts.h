#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "proto/accounts.pb.h"

namespace sluice {

inline constexpr std::string_view kRootAccount = "root";
inline constexpr std::string_view kNormalQos = "normal";

// The QoS that an association may use, in order of name, given those of its parent. A plain name in its own list
// replaces the parent's; "+name" and "-name" adjust them.
std::vector<std::string> InheritQos(std::vector<std::string> parents, const pb::Association& association);

}  // namespace sluice
