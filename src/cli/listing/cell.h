// One value in a listing. Its type says how it is printed and how it is sorted.
#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>

#include "model/sizes.h"
#include "model/times.h"

namespace sluice {

struct NotAvailable {
  auto operator<=>(const NotAvailable&) const = default;
};

struct Size {
  Megabytes megabytes;
  auto operator<=>(const Size&) const = default;
};

// Text that sorts by a number, such as a state.
struct Ranked {
  std::int64_t rank;
  std::string text;
  auto operator<=>(const Ranked&) const = default;
};

// What is not available sorts last.
using Cell = std::variant<std::int64_t, std::string, Seconds, TimeLimit, Time, Size, Ranked, NotAvailable>;

std::string TextOf(const Cell& cell);

// For --noconvert.
bool& ShowsPlainMegabytes();

// As SLURM_TIME_FORMAT says.
std::string ShowTime(Time time);

inline std::string OrNull(const std::string& text) { return text.empty() ? "(null)" : text; }
inline Cell OrNotAvailable(std::optional<Time> time) { return time ? Cell(*time) : NotAvailable{}; }
inline Cell OrNotAvailable(const std::string& text) { return text.empty() ? Cell(NotAvailable{}) : text; }

}  // namespace sluice
