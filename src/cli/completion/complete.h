// Answers packaging/completion.bash. The first line is "files", "programs" or "words", and each other is a word,
// quoted.
#pragma once

#include <functional>
#include <string_view>

#include "os/help.h"

namespace sluice {

// `line` is the command up to the cursor, and `replaced` the end of it that the shell would replace: after a = or a :
// that is less than a word. `show_help` runs the command of that name with --help; for "sluice", the program itself.
void Complete(std::string_view line, std::string_view replaced,
              const std::function<void(std::string_view command)>& show_help);

}  // namespace sluice
