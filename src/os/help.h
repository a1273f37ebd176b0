// Where every --help ends up, so that a manual page and the shell's completion are made of the same tables.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "model/options.h"

namespace sluice {

struct Help {
  std::string_view usage;  // model/usage.h describes its layout.
  std::vector<const OptionSpec*> options;
};

// Prints it. If SLUICE_MANUAL_PAGE names a page, such as sluice-sbatch.1, it is printed as that page.
void ShowHelp(const Help& help);

// From now on, ShowHelp does this instead.
void RedirectHelp(std::function<void(const Help&)> take);

}  // namespace sluice
