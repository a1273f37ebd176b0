#include "model/times.h"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <ctime>

#include "model/text.h"

namespace sluice {
namespace {

constexpr std::int64_t kMinute = 60;
constexpr std::int64_t kHour = 60 * kMinute;
constexpr std::int64_t kDay = 24 * kHour;
constexpr std::int64_t kLongestDuration = 36'500 * kDay;
constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz";

std::optional<std::int64_t> UnitSeconds(std::string_view unit) {
  static constexpr std::pair<std::string_view, std::int64_t> kUnits[] = {
      {"seconds", 1},   {"secs", 1},    {"minutes", kMinute}, {"mins", kMinute},
      {"hours", kHour}, {"hrs", kHour}, {"days", kDay},       {"weeks", 7 * kDay}};
  for (const auto& [name, seconds] : kUnits) {
    if (Abbreviates(unit, name)) return seconds;
  }
  return std::nullopt;
}

// 24h, 1.5days, 1h30m
std::optional<std::int64_t> ParseWithUnits(std::string_view text) {
  double total = 0;
  while (!text.empty()) {
    const auto count = ParseNumber<double>(ConsumeAny(text, "0123456789."));
    ConsumeAny(text, " ");
    const auto unit = UnitSeconds(ConsumeAny(text, kLetters));
    ConsumeAny(text, " ");
    if (!count || !unit) return std::nullopt;
    total += *count * static_cast<double>(*unit);
  }
  if (total > kLongestDuration) return std::nullopt;
  return std::llround(total);
}

std::optional<std::int64_t> ParseWithColons(std::string_view text) {
  const auto [before, after] = Cut(text, '-');
  const std::vector<std::string_view> fields = Split(after.value_or(before), ':');
  const auto days = ParseNumber<std::uint32_t>(after ? before : "0");
  if (!days || fields.size() > 3) return std::nullopt;
  std::int64_t total = *days * kDay;
  std::int64_t unit = after || fields.size() == 3 ? kHour : kMinute;
  for (const std::string_view field : fields) {
    const auto count = ParseNumber<std::uint32_t>(field);
    if (!count) return std::nullopt;
    total += *count * unit;
    unit /= 60;
  }
  return total;
}

std::tm ToLocal(Time time) {
  const std::time_t seconds = ToUnix(time);
  std::tm local{};
  localtime_r(&seconds, &local);
  return local;
}

// Left to itself, mktime settles a repeated hour by whichever time it was last asked about.
Time FromLocal(const std::tm& local) {
  const auto convert = [&](int summer) {
    std::tm copy = local;
    copy.tm_isdst = summer;
    const Time time = FromUnix(std::mktime(&copy));
    return std::pair(time, copy.tm_hour == local.tm_hour && copy.tm_min == local.tm_min);
  };
  const auto [in_summer, is_real] = convert(1);
  return is_real ? in_summer : convert(-1).first;
}

// Reads the start of `text` by the first of `patterns` that fits it.
bool ConsumeByPattern(std::string_view& text, std::initializer_list<const char*> patterns, std::tm& into) {
  const std::string terminated(text);
  for (const char* pattern : patterns) {
    std::tm trial = into;
    if (const char* end = strptime(terminated.c_str(), pattern, &trial)) {
      text.remove_prefix(static_cast<std::size_t>(end - terminated.c_str()));
      into = trial;
      return true;
    }
  }
  return false;
}

// MMDD or MMDDYY. The digits are counted, since strptime would also take a month or a day of one.
bool ConsumeBareDate(std::string_view& text, std::tm& into) {
  std::string_view digits = ConsumeAny(text, "0123456789");
  return (digits.size() == 4 || digits.size() == 6) &&
         ConsumeByPattern(digits, {digits.size() == 4 ? "%m%d" : "%m%d%y"}, into) && digits.empty();
}

bool ConsumeDate(std::string_view& text, std::tm& into) {
  if (Consume(text, "today")) return true;
  if (Consume(text, "tomorrow")) {
    ++into.tm_mday;
    return true;
  }
  std::string_view rest = text;
  std::tm date = into;
  if (!ConsumeByPattern(rest, {"%Y-%m-%d", "%m/%d/%y", "%m.%d.%y", "%m/%d", "%m.%d"}, date) &&
      !ConsumeBareDate(rest, date))
    return false;
  using namespace std::chrono;
  const auto exact = year{date.tm_year + 1900} / (date.tm_mon + 1) / date.tm_mday;
  if (!exact.ok()) return false;
  text = rest;
  into = date;
  return true;
}

bool ConsumeTimeOfDay(std::string_view& text, std::tm& into) {
  static constexpr std::pair<std::string_view, int> kNamedHours[] = {
      {"midnight", 0}, {"elevenses", 11}, {"noon", 12}, {"fika", 15}, {"teatime", 16}};
  for (const auto& [name, hour] : kNamedHours) {
    if (Consume(text, name)) {
      into.tm_hour = hour;
      return true;
    }
  }
  return ConsumeByPattern(text, {"%I:%M:%S %p", "%I:%M %p", "%I %p", "%H:%M:%S", "%H:%M"}, into);
}

std::optional<Time> ParseCalendarTime(std::string_view text, Time now) {
  std::tm local = ToLocal(now);
  local.tm_hour = local.tm_min = local.tm_sec = 0;
  bool dated = ConsumeDate(text, local);
  if (dated && !text.starts_with("teatime")) ConsumeAny(text, "t- ");
  const bool timed = ConsumeTimeOfDay(text, local);
  ConsumeAny(text, " ");
  if (std::tm zone{};
      dated && timed && ConsumeByPattern(text = text == "z" || text == "utc" ? "Z" : text, {"%z"}, zone))
    return text.empty() ? std::optional(FromUnix(timegm(&local) - zone.tm_gmtoff)) : std::nullopt;
  dated = dated || ConsumeDate(text, local);
  if (!text.empty() || !(dated || timed)) return std::nullopt;
  if (!dated && FromLocal(local) < now) ++local.tm_mday;
  return FromLocal(local);
}

// Without a mark, only a number that could not be a date such as 20400304 or 0304.
std::optional<Time> ParseEpochSeconds(std::string_view text) {
  constexpr std::int64_t kEndOfYear9999 = 253'402'300'799;
  constexpr std::size_t kLeastDigits = 9;
  const bool marked = Consume(text, "@") || Consume(text, "uts");
  const auto seconds = ParseNumber<std::int64_t>(text);
  if (!seconds || *seconds < 0 || *seconds > kEndOfYear9999 || (!marked && text.size() < kLeastDigits)) return {};
  return FromUnix(*seconds);
}

const char* RelativePattern(Time time, Time now) {
  const auto day_of = [](Time moment) { return (ToUnix(moment) + ToLocal(moment).tm_gmtoff) / kDay; };
  const std::int64_t days_ahead = day_of(time) - day_of(now);
  if (days_ahead == 0) return "%H:%M:%S";
  if (days_ahead == -1) return "Ystday %H:%M";
  if (days_ahead == 1) return "Tomorr %H:%M";
  if (days_ahead > 1 && days_ahead < 7) return "%a %H:%M";
  return std::abs(days_ahead) > 365 ? "%-d %b %Y" : "%-d %b %H:%M";
}

}  // namespace

Result<Seconds> ParseDuration(std::string_view text) {
  const std::string lower = Lower(Trim(text));
  const bool has_units = lower.find_first_of(kLetters) != std::string::npos;
  const auto seconds = has_units ? ParseWithUnits(lower) : ParseWithColons(lower);
  if (!seconds || *seconds > kLongestDuration) {
    return Error{fmt::format("'{}' is not a length of time", Excerpt(text)),
                 "write minutes (90), HH:MM:SS (1:30:00), DAYS-HH:MM:SS (1-00:00:00), or a unit (24h, 1.5h)"};
  }
  return Seconds{*seconds};
}

Result<TimeLimit> ParseTimeLimit(std::string_view text) {
  if (EqualsIgnoreCase(text, "unlimited") || EqualsIgnoreCase(text, "infinite") || text == "-1") {
    return TimeLimit::Unlimited();
  }
  const auto minutes = std::chrono::ceil<std::chrono::minutes>(TRY(ParseDuration(text))).count();
  return minutes == 0 ? TimeLimit::Unlimited() : TimeLimit{static_cast<std::uint32_t>(minutes)};
}

std::string FormatDuration(Seconds duration, DurationStyle style) {
  const std::int64_t total = std::max<std::int64_t>(duration.count(), 0);
  const std::int64_t hours = total % kDay / kHour;
  const std::int64_t minutes = total % kHour / kMinute;
  const std::int64_t seconds = total % kMinute;
  if (total >= kDay) return fmt::format("{}-{:02}:{:02}:{:02}", total / kDay, hours, minutes, seconds);
  if (style == DurationStyle::kPadded) return fmt::format("{:02}:{:02}:{:02}", hours, minutes, seconds);
  if (hours > 0) return fmt::format("{}:{:02}:{:02}", hours, minutes, seconds);
  return fmt::format("{}:{:02}", minutes, seconds);
}

std::string FormatTimeLimit(TimeLimit limit, DurationStyle style) {
  return limit.unlimited() ? "UNLIMITED" : FormatDuration(limit.duration(), style);
}

Result<Time> ParseTime(std::string_view text, Time now) {
  const std::string lower = Lower(Trim(text));
  std::string_view rest = lower;
  if (rest == "now") return now;
  if (const bool ahead = Consume(rest, "now+"); ahead || Consume(rest, "now-")) {
    std::optional<std::int64_t> offset = ParseNumber<std::uint32_t>(rest);
    if (!offset && !rest.empty()) offset = ParseWithUnits(rest);
    if (offset) return now + Seconds{ahead ? *offset : -*offset};
  } else if (const auto exact = ParseEpochSeconds(rest)) {
    return *exact;
  } else if (const auto time = ParseCalendarTime(rest, now)) {
    return *time;
  }
  return Error{fmt::format("'{}' is not a time", Excerpt(text)),
               "write 2030-01-31T16:00, 16:00, tomorrow, or now+2hours"};
}

Result<Time> ParsePastTime(std::string_view text, Time now) {
  return ParseTime(text, Lower(Trim(text)).starts_with("now") ? now : StartOfPeriod(Period::kDay, now));
}

Time StartOfPeriod(Period period, Time time, int later) {
  std::tm local = ToLocal(time);
  local.tm_hour = local.tm_min = local.tm_sec = 0;
  if (period == Period::kDay) {
    local.tm_mday += later;
  } else if (period == Period::kWeek) {
    local.tm_mday += 7 * later - local.tm_wday;
  } else {
    const int months = period == Period::kMonth ? 1 : period == Period::kQuarter ? 3 : 12;
    local.tm_mday = 1;
    local.tm_mon = (local.tm_mon / months + later) * months;
  }
  return FromLocal(local);
}

Time AddDays(Time time, int days) {
  std::tm local = ToLocal(time);
  local.tm_mday += days;
  return days == 0 ? time : FromLocal(local);
}

bool IsWeekend(Time time) { return ToLocal(time).tm_wday % 6 == 0; }

std::string FormatTime(Time time, std::string_view format, Time now) {
  std::string pattern(format);
  if (format == "relative") {
    pattern = RelativePattern(time, now);
  } else if (format.find('%') == std::string_view::npos) {
    pattern = "%Y-%m-%dT%H:%M:%S";
  }
  const std::tm local = ToLocal(time);
  std::array<char, 256> text{};
  return {text.data(), std::strftime(text.data(), text.size(), pattern.c_str(), &local)};
}

}  // namespace sluice
