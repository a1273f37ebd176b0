// One value in a listing. Its type says how it is printed, sorted and written as JSON.
#pragma once

#include <compare>
#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "model/sizes.h"
#include "model/times.h"

namespace sluice {

struct NotAvailable {
  auto operator<=>(const NotAvailable&) const = default;
};

// No text at all, which a listing shows by a word.
struct Absent {
  std::string_view word = "(null)";
  auto operator<=>(const Absent&) const = default;
};

struct Size {
  Megabytes megabytes;
  auto operator<=>(const Size&) const = default;
};

// Text that stands for a number, by which it sorts.
struct Ranked {
  std::int64_t rank;
  std::string text;
  auto operator<=>(const Ranked&) const = default;
};

// A number that its text rounds.
struct Real {
  double number;
  std::string text;
  auto operator<=>(const Real&) const = default;
};

struct ExitStatus {
  std::uint32_t code = 0;
  std::uint32_t signal = 0;
  auto operator<=>(const ExitStatus&) const = default;
};

// What is not available sorts last.
using Cell = std::variant<std::int64_t, Absent, std::string, Seconds, TimeLimit, Time, Size, Ranked, Real, ExitStatus,
                          NotAvailable>;

std::string TextOf(const Cell& cell);

// For --noconvert.
bool& ShowsPlainMegabytes();

// As SLURM_TIME_FORMAT says.
std::string ShowTime(Time time);

// As a comma list.
std::string NamesOfThoseSet(std::initializer_list<std::pair<std::string_view, bool>> flags);

inline std::string OrNull(const std::string& text) { return text.empty() ? "(null)" : text; }
inline Cell OrAbsent(const std::string& text) { return text.empty() ? Cell(Absent{}) : text; }
inline Cell NumberCell(std::integral auto number) { return static_cast<std::int64_t>(number); }
inline Cell TruthCell(bool truth) { return truth ? 1 : 0; }
inline Cell UnlessZero(std::int64_t number) { return number != 0 ? Cell(number) : NotAvailable{}; }
inline Cell OrNotAvailable(std::optional<Time> time) { return time ? Cell(*time) : NotAvailable{}; }
inline Cell OrNotAvailable(const std::string& text) { return text.empty() ? Cell(NotAvailable{}) : text; }

}  // namespace sluice
