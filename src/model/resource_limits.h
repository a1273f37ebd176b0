// The process limits that a job can inherit from sbatch.
#pragma once

#include <sys/resource.h>

#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"

namespace sluice {

struct ResourceLimitName {
  std::string_view name;
  int resource;
};

inline constexpr ResourceLimitName kResourceLimits[] = {
    {"AS", RLIMIT_AS},       {"CORE", RLIMIT_CORE},       {"CPU", RLIMIT_CPU},       {"DATA", RLIMIT_DATA},
    {"FSIZE", RLIMIT_FSIZE}, {"MEMLOCK", RLIMIT_MEMLOCK}, {"NOFILE", RLIMIT_NOFILE}, {"NPROC", RLIMIT_NPROC},
    {"RSS", RLIMIT_RSS},     {"STACK", RLIMIT_STACK}};

// ALL, NONE, or a comma list of the names above.
Result<std::vector<std::string>> ParseResourceLimitNames(std::string_view text);

}  // namespace sluice
