#pragma once

#include <string>
#include <vector>

#include "cli/completion/choices.h"

namespace sluice {

// The names of that kind that the caller can see; of jobs, only the caller's own. There are none unless the controller
// answers at once, because someone is waiting at a prompt.
std::vector<std::string> AskForNames(Choices::Kind kind, bool with_ended_jobs);

}  // namespace sluice
