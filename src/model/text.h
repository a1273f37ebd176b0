// Small operations on ASCII text.
#pragma once

#include <algorithm>
#include <charconv>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

inline constexpr std::string_view kDigits = "0123456789";
inline constexpr std::string_view kBlanks = " \t\r\n\v\f";
inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
inline constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

inline bool IsDigit(char c) { return c >= '0' && c <= '9'; }
inline bool IsBlank(char c) { return kBlanks.find(c) != std::string_view::npos; }

std::string_view Trim(std::string_view text);
std::string Lower(std::string_view text);
std::string Upper(std::string_view text);
bool EqualsIgnoreCase(std::string_view a, std::string_view b);
// Whether `word` is the start of `full`, in any case, and has at least `shortest` letters.
bool Abbreviates(std::string_view word, std::string_view full, std::size_t shortest = 1);
std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to);

// Removes `prefix` from the front of `text`, if it is there.
bool Consume(std::string_view& text, std::string_view prefix);
// Removes and returns the longest start of `text` that is made of `characters`.
std::string_view ConsumeAny(std::string_view& text, std::string_view characters);

// Every piece, empty ones too.
std::vector<std::string_view> Split(std::string_view text, char separator);
// The items of a comma list, trimmed, without the empty ones.
std::vector<std::string> SplitList(std::string_view text);

struct Halves {
  std::string_view before;
  std::optional<std::string_view> after;  // Unset if there was no separator.
};
Halves Cut(std::string_view text, char separator);

template <class Range>
std::string Join(const Range& items, std::string_view separator = ",") {
  std::string joined;
  bool first = true;
  for (const auto& item : items) {
    if (!first) joined += separator;
    first = false;
    if constexpr (std::is_arithmetic_v<std::remove_cvref_t<decltype(item)>>) {
      joined += std::to_string(item);
    } else {
      joined += item;
    }
  }
  return joined;
}

template <class Range, class Value>
bool Contains(const Range& items, const Value& value) {
  return std::find(std::begin(items), std::end(items), value) != std::end(items);
}

// The whole of `text` as a decimal number that fits T.
template <class T>
std::optional<T> ParseNumber(std::string_view text) {
  Consume(text, "+");
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

// The candidate that `word` is most likely a slip for, if any is close.
std::optional<std::string_view> Nearest(std::string_view word, const std::vector<std::string_view>& candidates);

// With control characters replaced, so that one user's text cannot drive another's terminal or forge a line.
std::string Printable(std::string_view text);
// Printable, and short enough to quote in a message.
std::string Excerpt(std::string_view text);

std::string Hex(std::string_view bytes);

}  // namespace sluice
