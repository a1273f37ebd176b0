#pragma once

#include <string>

#include "model/result.h"

namespace sluice {

// The script of that name, here or else on PATH.
std::string FindScript(const std::string& name);

// Checks that it is a script, and undoes what editors on other systems do to one: a byte-order mark, and line ends.
Result<std::string> TidyScript(std::string_view text);

}  // namespace sluice
