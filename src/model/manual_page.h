#pragma once

#include <span>
#include <string>
#include <string_view>

#include "model/options.h"

namespace sluice {

// All that --help says, in the markup of man(7). `page` is a name and a section, as in sluice-sbatch.1.
std::string FormatManualPage(std::string_view page, std::string_view date, std::string_view usage,
                             std::span<const OptionSpec* const> options);

}  // namespace sluice
