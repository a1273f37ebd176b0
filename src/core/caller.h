#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>
#include "core/sight.h"

namespace sluice {

// Who is asking. The ids come from a kernel, and the names were looked up before the core was called.
struct Caller {
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::string user;
  std::string group;
  std::vector<std::string> groups;  // Filled only for requests that need them.
  bool superuser = false;           // root, SlurmUser, or the user that the controller runs as.
  // Set when only a compute node vouches for the caller, who then has no rights beyond those of a plain user.
  std::optional<std::string> compute_node;
  Sight sight = {};
};

}  // namespace sluice
