#include "cli/listing/cell.h"

#include "model/text.h"
#include "os/process.h"

namespace sluice {

std::string TextOf(const Cell& cell) {
  struct Printer {
    std::string operator()(std::int64_t number) const { return std::to_string(number); }
    std::string operator()(const std::string& text) const { return Printable(text); }
    std::string operator()(Seconds duration) const { return FormatDuration(duration, DurationStyle::kCompact); }
    std::string operator()(TimeLimit limit) const { return FormatTimeLimit(limit, DurationStyle::kCompact); }
    std::string operator()(Time time) const { return ShowTime(time); }
    std::string operator()(Size size) const {
      return ShowsPlainMegabytes() && size.megabytes > 0 ? std::to_string(size.megabytes) + "M"
                                                         : FormatMegabytes(size.megabytes);
    }
    std::string operator()(const Ranked& ranked) const { return Printable(ranked.text); }
    std::string operator()(const Real& real) const { return real.text; }
    std::string operator()(ExitStatus status) const {
      return std::to_string(status.code) + ":" + std::to_string(status.signal);
    }
    std::string operator()(Absent absent) const { return std::string(absent.word); }
    std::string operator()(NotAvailable /*nothing*/) const { return "N/A"; }
  };
  return std::visit(Printer{}, cell);
}

std::string NamesOfThoseSet(std::initializer_list<std::pair<std::string_view, bool>> flags) {
  std::vector<std::string_view> names;
  for (const auto& [name, is_set] : flags) {
    if (is_set) names.push_back(name);
  }
  return Join(names);
}

bool& ShowsPlainMegabytes() {
  static bool plain = false;
  return plain;
}

std::string ShowTime(Time time) {
  static const std::string kFormat = GetVariable("SLURM_TIME_FORMAT").value_or("standard");
  return FormatTime(time, kFormat, Now());
}

}  // namespace sluice
