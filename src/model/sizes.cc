#include "model/sizes.h"

#include <fmt/core.h>

#include <cmath>

#include "model/limits.h"
#include "model/text.h"

namespace sluice {

Result<Megabytes> ParseMegabytes(std::string_view text) {
  constexpr std::string_view kUnits = "kmgtp";
  const std::string lower = Lower(Trim(text));
  std::string_view rest = lower;
  const std::string_view digits = ConsumeAny(rest, "0123456789.");
  const auto number = ParseNumber<double>(digits);
  ConsumeAny(rest, " ");
  // A fraction with no unit is more likely gigabytes, or a thousands separator, than part of a megabyte.
  const bool whole = digits.find('.') == std::string_view::npos;
  const std::size_t unit = rest.empty() && whole ? kUnits.find('m') : kUnits.find(rest.empty() ? '?' : rest.front());
  const std::string_view tail = rest.substr(rest.empty() ? 0 : 1);
  if (!number || unit == std::string_view::npos || !(tail.empty() || tail == "b" || tail == "ib" || tail == "i")) {
    return Error{fmt::format("'{}' is not a size", Excerpt(text)),
                 "write a number and one of K, M, G or T, such as 4000M or 1.5G"};
  }
  const double megabytes = std::ceil(std::ldexp(*number, 10 * (static_cast<int>(unit) - 1)));
  if (megabytes > static_cast<double>(kMaxMegabytes)) {
    return Error{fmt::format("'{}' is more than {}", Excerpt(text), FormatMegabytes(kMaxMegabytes))};
  }
  return static_cast<Megabytes>(megabytes);
}

std::string FormatMegabytes(Megabytes size) {
  if (size == 0) return "0";
  std::string_view units = "MGTP";
  for (; size >= 1024 && size % 512 == 0 && units.size() > 1; size /= 1024) {
    units.remove_prefix(1);
    if (size % 1024 != 0) return fmt::format("{}.50{}", size / 1024, units.front());
  }
  return fmt::format("{}{}", size, units.front());
}

}  // namespace sluice
