#include "model/hostlist.h"

#include <fmt/core.h>

#include <tuple>

#include "model/limits.h"
#include "model/text.h"

namespace sluice {
namespace {

constexpr std::string_view kSeparators = ", \t\r\n";

struct Range {
  std::uint64_t first;
  std::uint64_t last;
  std::size_t width;
};

struct Ranges {
  std::vector<Range> ranges;
  std::size_t count = 0;
};

Error TooManyHosts() { return Error{fmt::format("a host list may name at most {} hosts", kMaxHosts)}; }

Result<Ranges> ParseRanges(std::string_view text) {
  Ranges parsed;
  for (const std::string_view piece : Split(text, ',')) {
    const auto [low, high] = Cut(Trim(piece), '-');
    const auto first = ParseNumber<std::uint64_t>(low);
    const auto last = ParseNumber<std::uint64_t>(high.value_or(low));
    if (!first || !last || *last < *first) return Error{fmt::format("'{}' is not a range of numbers", Excerpt(piece))};
    if (*last - *first >= kMaxHosts - parsed.count) return TooManyHosts();
    parsed.ranges.push_back({*first, *last, low.size()});
    parsed.count += *last - *first + 1;
  }
  return parsed;
}

// Every name in `stems` followed by every number in `numbers`.
std::vector<std::string> Multiply(const std::vector<std::string>& stems, const Ranges& numbers) {
  std::vector<std::string> names;
  for (const std::string& stem : stems) {
    for (const Range& range : numbers.ranges) {
      for (std::uint64_t step = 0; step <= range.last - range.first; ++step) {
        names.push_back(fmt::format("{}{:0{}}", stem, range.first + step, range.width));
      }
    }
  }
  return names;
}

// Expands the item at the front of `list`, to at most `room` names.
Result<std::vector<std::string>> ExpandItem(std::string_view& list, std::size_t room) {
  const Error too_long{fmt::format("a host name may have at most {} characters", kMaxHostNameBytes)};
  if (room == 0) return TooManyHosts();
  std::vector<std::string> names(1);
  while (true) {
    const std::string_view literal = list.substr(0, list.find_first_of(", \t\r\n[]"));
    list.remove_prefix(literal.size());
    if (names.back().size() + literal.size() > kMaxHostNameBytes) return too_long;
    for (std::string& name : names) name += literal;
    if (list.starts_with(']')) return Error{"a host list has a ']' with no '['"};
    if (!Consume(list, "[")) return names;
    const auto [inside, rest] = Cut(list, ']');
    if (!rest) return Error{"a host list has a '[' with no ']'"};
    const Ranges numbers = TRY(ParseRanges(inside));
    if (numbers.count > room / names.size()) return TooManyHosts();
    if (std::ranges::max(numbers.ranges, {}, &Range::width).width > kMaxHostNameBytes) return too_long;
    names = Multiply(names, numbers);
    list = *rest;
  }
}

struct NumberedName {
  std::string_view stem;
  std::string_view digits;  // Empty if the name does not end in a number.
  std::uint64_t number = 0;
};

NumberedName SplitNumber(std::string_view name) {
  const std::size_t stem_size = name.find_last_not_of(kDigits) + 1;
  const auto number = ParseNumber<std::uint64_t>(name.substr(stem_size));
  if (!number) return {name, {}};
  return {name.substr(0, stem_size), name.substr(stem_size), *number};
}

// The ranges between the brackets, for names with one stem.
std::string FoldNumbered(std::span<const NumberedName> names) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < names.size(); first = ++last) {
    const std::size_t width = names[first].digits.size();
    while (last + 1 < names.size() && names[last + 1].digits == fmt::format("{:0{}}", names[last].number + 1, width)) {
      ++last;
    }
    ranges.emplace_back(names[first].digits);
    if (last > first) ranges.back().append("-").append(names[last].digits);
  }
  return Join(ranges);
}

}  // namespace

Result<std::vector<std::string>> ExpandHostList(std::string_view list) {
  std::vector<std::string> hosts;
  for (ConsumeAny(list, kSeparators); !list.empty(); ConsumeAny(list, kSeparators)) {
    std::vector<std::string> names = TRY(ExpandItem(list, kMaxHosts - hosts.size()));
    std::ranges::move(names, std::back_inserter(hosts));
  }
  return hosts;
}

std::string FoldHostList(std::span<const std::string> hosts) {
  std::vector<std::string> items;
  for (std::size_t first = 0; first < hosts.size();) {
    std::vector<NumberedName> alike{SplitNumber(hosts[first])};
    while (first + alike.size() < hosts.size() && !alike.front().digits.empty()) {
      const NumberedName next = SplitNumber(hosts[first + alike.size()]);
      if (next.digits.empty() || next.stem != alike.front().stem) break;
      alike.push_back(next);
    }
    items.push_back(alike.size() == 1 ? hosts[first] : fmt::format("{}[{}]", alike.front().stem, FoldNumbered(alike)));
    first += alike.size();
  }
  return Join(items);
}

std::string FoldSortedHostList(std::vector<std::string> hosts) {
  std::ranges::sort(hosts, HostLess);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  return FoldHostList(hosts);
}

bool IsNodeName(std::string_view name) {
  const auto allowed = [](unsigned char c) { return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.'; };
  return !name.empty() && !name.starts_with('.') && name.size() <= kMaxHostNameBytes &&
         std::ranges::all_of(name, allowed);
}

bool HostLess(std::string_view a, std::string_view b) {
  const auto key = [](std::string_view name) {
    const NumberedName split = SplitNumber(name);
    return std::tuple{split.stem, split.digits.size(), split.number};
  };
  return key(a) < key(b);
}

std::string FoldNumbers(std::span<const std::uint32_t> ascending) {
  std::vector<std::string> ranges;
  for (std::size_t first = 0, last = 0; first < ascending.size(); first = ++last) {
    while (last + 1 < ascending.size() && ascending[last + 1] == ascending[last] + 1) ++last;
    ranges.push_back(last > first ? fmt::format("{}-{}", ascending[first], ascending[last])
                                  : std::to_string(ascending[first]));
  }
  return Join(ranges);
}

Result<std::vector<std::uint32_t>> ExpandNumbers(std::string_view ranges) {
  std::vector<std::uint32_t> numbers;
  const Ranges parsed = TRY(ParseRanges(ranges));
  for (const Range& range : parsed.ranges) {
    if (range.last > kMaxCount) return Error{fmt::format("{} is too large", range.last)};
    for (std::uint64_t number = range.first; number <= range.last; ++number) {
      numbers.push_back(static_cast<std::uint32_t>(number));
    }
  }
  return numbers;
}

std::string FoldRepeats(std::span<const std::uint32_t> counts) {
  std::vector<std::string> runs;
  for (std::size_t first = 0, end = 0; first < counts.size(); first = end) {
    while (end < counts.size() && counts[end] == counts[first]) ++end;
    runs.push_back(end - first > 1 ? fmt::format("{}(x{})", counts[first], end - first)
                                   : std::to_string(counts[first]));
  }
  return Join(runs);
}

}  // namespace sluice
