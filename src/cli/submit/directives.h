// Reads the #SBATCH lines of a script, and hints at the lines that look like them and are not.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/submit/job_options.h"

namespace sluice {

// `name` is the script's, for messages. Only the lines of the options' own component are applied.
OrMistake<> ApplyDirectives(std::string_view script, const std::string& name, JobOptions& options);

}  // namespace sluice
