#include "model/reservation.h"

#include <fmt/core.h>

#include "model/text.h"

namespace sluice {
namespace {

using pb::Reservation;

struct FlagName {
  Reservation::Flag flag;
  std::string_view shown;
  std::string_view spellings;  // Empty for one that only the controller sets.
};

constexpr FlagName kFlags[] = {
    {Reservation::MAINT, "MAINT", "MAINTENANCE"},    {Reservation::FLEX, "FLEX", "FLEX"},
    {Reservation::OVERLAP, "OVERLAP", "OVERLAP"},    {Reservation::IGNORE_JOBS, "IGNORE_JOBS", "IGNORE_JOBS"},
    {Reservation::HOURLY, "HOURLY", "HOURLY"},       {Reservation::DAILY, "DAILY", "DAILY"},
    {Reservation::WEEKDAY, "WEEKDAY", "WEEKDAY"},    {Reservation::WEEKEND, "WEEKEND", "WEEKEND"},
    {Reservation::WEEKLY, "WEEKLY", "WEEKLY"},       {Reservation::SPEC_NODES, "SPEC_NODES", ""},
    {Reservation::ALL_NODES, "ALL_NODES", ""},       {Reservation::ANY_NODES, "ANY_NODES", "ANY_NODES,LICENSE_ONLY"},
    {Reservation::STATIC, "STATIC", "STATIC_ALLOC"}, {Reservation::PART_NODES, "PART_NODES", "PART_NODES"},
    {Reservation::MAGNETIC, "MAGNETIC", "MAGNETIC"}};

}  // namespace

Result<std::uint32_t> ParseReservationFlag(std::string_view word) {
  std::vector<std::string_view> names;
  std::vector<std::uint32_t> meant;
  for (const FlagName& row : kFlags) {
    if (EqualsIgnoreCase(word, row.shown) && row.spellings.empty()) return 0U;  // It was pasted from a listing.
    if (row.spellings.empty()) continue;
    names.push_back(row.shown);
    for (const std::string_view spelling : Split(row.spellings, ',')) {
      if (Abbreviates(word, spelling)) meant.push_back(static_cast<std::uint32_t>(row.flag));
    }
  }
  if (meant.size() == 1) return meant.front();
  return Error{fmt::format("the flag {} is {}", Excerpt(word), meant.empty() ? "not supported" : "ambiguous"),
               "the flags are " + Join(names, ", ")};
}

std::string FormatReservationFlags(std::uint32_t flags) {
  std::vector<std::string_view> names;
  for (const FlagName& row : kFlags) {
    if ((flags & static_cast<std::uint32_t>(row.flag)) != 0) names.push_back(row.shown);
  }
  return Join(names);
}

std::optional<Interval> TurnAfter(const Reservation& reservation, Time time) {
  using std::chrono::days;
  using std::chrono::hours;
  const Time first = FromUnix(reservation.start_time());
  const Seconds length{reservation.seconds()};
  if (first + length > time) return Interval{first, first + length};
  if (!HasFlag(reservation, kRepeatFlags)) return std::nullopt;
  const Seconds late = time - first - length;
  if (HasFlag(reservation, Reservation::HOURLY)) {
    const Time start = first + std::chrono::floor<hours>(late) + hours{1};
    return Interval{start, start + length};
  }
  const int stride = HasFlag(reservation, Reservation::WEEKLY) ? 7 : 1;
  for (int day = static_cast<int>(late / days{stride}) * stride;; day += stride) {
    const Time start = AddDays(first, day);
    if (HasFlag(reservation, IsWeekend(start) ? Reservation::WEEKDAY : Reservation::WEEKEND)) continue;
    if (start + length > time) return Interval{start, start + length};
  }
}

}  // namespace sluice
