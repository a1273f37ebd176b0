#include "os/help.h"

#include <fmt/core.h>

#include "model/manual_page.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/process.h"

namespace sluice {
namespace {

std::function<void(const Help&)>& HelpTaker() {
  static std::function<void(const Help&)> take;
  return take;
}

// A build that must be reproducible says what day it is.
std::string ManualDate() {
  const auto fixed = ParseNumber<std::uint32_t>(GetVariable("SOURCE_DATE_EPOCH").value_or(""));
  return FormatTime(fixed ? FromUnix(*fixed) : Now(), "%Y-%m-%d");
}

}  // namespace

void ShowHelp(const Help& help) {
  if (HelpTaker()) return HelpTaker()(help);
  const std::optional<std::string> page = GetVariable("SLUICE_MANUAL_PAGE");
  Print(page ? FormatManualPage(*page, ManualDate(), help.usage, help.options)
             : fmt::format("{}\n\nOptions:\n{}", help.usage, FormatOptionHelp(help.options)));
}

void RedirectHelp(std::function<void(const Help&)> take) { HelpTaker() = std::move(take); }

}  // namespace sluice
