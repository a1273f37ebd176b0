#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

using Environment = std::map<std::string, std::string, std::less<>>;

// As NAME=value.
std::vector<std::string> EntriesOf(const Environment& environment);

// To and from NAME=value entries that each end in a zero byte.
std::string PackEnvironment(const Environment& environment);
Environment UnpackEnvironment(std::string_view packed);

}  // namespace sluice
