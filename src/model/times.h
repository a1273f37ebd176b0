// Moments and lengths of time, and the ways they are written.
#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>

#include "model/result.h"

namespace sluice {

using Seconds = std::chrono::seconds;
using Time = std::chrono::sys_seconds;

constexpr Time FromUnix(std::int64_t seconds) { return Time{Seconds{seconds}}; }
constexpr std::int64_t ToUnix(Time time) { return time.time_since_epoch().count(); }

// It includes its beginning, and not its end.
struct Interval {
  bool Contains(Time time) const { return from <= time && time < until; }
  bool Overlaps(const Interval& other) const { return from < other.until && other.from < until; }

  Time from;
  Time until;
};

// Whole minutes, or no limit, which compares as longer than any other.
class TimeLimit {
 public:
  constexpr explicit TimeLimit(std::uint32_t minutes) : minutes_(minutes) {}
  static constexpr TimeLimit Unlimited() { return TimeLimit{std::numeric_limits<std::uint32_t>::max()}; }

  constexpr bool unlimited() const { return *this == Unlimited(); }
  constexpr std::uint32_t minutes() const { return minutes_; }
  constexpr Seconds duration() const { return std::chrono::minutes{minutes_}; }
  friend constexpr auto operator<=>(TimeLimit, TimeLimit) = default;

 private:
  std::uint32_t minutes_;
};

// M, M:S, H:M:S, D-H, D-H:M, D-H:M:S, or numbers with units such as 24h and 1h30m.
Result<Seconds> ParseDuration(std::string_view text);
// A duration rounded up to minutes, or UNLIMITED, INFINITE or 0.
Result<TimeLimit> ParseTimeLimit(std::string_view text);

enum class DurationStyle {
  kCompact,  // 5:00, 1:30:00, 2-00:00:00
  kPadded,   // 00:05:00, 01:30:00, 2-00:00:00
};
std::string FormatDuration(Seconds duration, DurationStyle style);
std::string FormatTimeLimit(TimeLimit limit, DurationStyle style);

// In the local zone: now+1hour, tomorrow, noon, 16:30, 4pm, 2040-03-04[T05:06[:07]], 03/04[/40][-05:06], 0304[40].
// A time of day that has passed means tomorrow's, and one that a clock change repeats means the first.
// Anywhere: 2040-03-04T05:06:07Z, 2040-03-04T05:06+01:00, and seconds since 1970, with or without an @.
Result<Time> ParseTime(std::string_view text, Time now);
// The same, for a look at the past: a time of day means today's.
Result<Time> ParsePastTime(std::string_view text, Time now);

enum class Period { kDay, kWeek, kMonth, kQuarter, kYear };
// The local midnight at which the period around `time`, or one so many later, begins. A week begins on Sunday.
Time StartOfPeriod(Period period, Time time, int later = 0);

// The same time by the local clock, so many days later.
Time AddDays(Time time, int days);
bool IsWeekend(Time time);

// In the local zone. `format` is as for SLURM_TIME_FORMAT: standard, relative, or a strftime pattern.
std::string FormatTime(Time time, std::string_view format = "standard", Time now = {});

}  // namespace sluice
