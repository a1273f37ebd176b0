#include "model/text.h"

#include <numeric>

namespace sluice {
namespace {

char LowerLetter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
char UpperLetter(char c) { return c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c; }

// Counts insertions, deletions, replacements and swaps of neighbours.
std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> above(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

std::string_view Trim(std::string_view text) {
  ConsumeAny(text, kBlanks);
  return text.substr(0, text.find_last_not_of(kBlanks) + 1);
}

std::string Lower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(lower, lower.begin(), LowerLetter);
  return lower;
}

std::string Upper(std::string_view text) {
  std::string upper(text);
  std::ranges::transform(upper, upper.begin(), UpperLetter);
  return upper;
}

bool EqualsIgnoreCase(std::string_view a, std::string_view b) {
  return std::ranges::equal(a, b, {}, LowerLetter, LowerLetter);
}

bool Abbreviates(std::string_view word, std::string_view full, std::size_t shortest) {
  return word.size() >= shortest && EqualsIgnoreCase(word, full.substr(0, word.size()));
}

std::string ReplaceAll(std::string_view text, std::string_view from, std::string_view to) {
  std::string replaced;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    replaced.append(text.substr(0, at)).append(to);
    text.remove_prefix(at + from.size());
  }
  return replaced.append(text);
}

bool Consume(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

std::string_view ConsumeAny(std::string_view& text, std::string_view characters) {
  const std::string_view taken = text.substr(0, text.find_first_not_of(characters));
  text.remove_prefix(taken.size());
  return taken;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (Halves halves{.after = text}; halves.after;) {
    halves = Cut(*halves.after, separator);
    pieces.push_back(halves.before);
  }
  return pieces;
}

std::vector<std::string> SplitList(std::string_view text) {
  std::vector<std::string> items;
  for (const std::string_view piece : Split(text, ',')) {
    if (!Trim(piece).empty()) items.emplace_back(Trim(piece));
  }
  return items;
}

Halves Cut(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  if (at == std::string_view::npos) return {text, std::nullopt};
  return {text.substr(0, at), text.substr(at + 1)};
}

std::optional<std::string_view> Nearest(std::string_view word, const std::vector<std::string_view>& candidates) {
  constexpr std::size_t kLongestSlip = 64;
  if (word.size() > kLongestSlip) return std::nullopt;
  const std::string lower = Lower(word);
  std::optional<std::string_view> nearest;
  std::size_t too_far = 2 + word.size() / 4;
  for (const std::string_view candidate : candidates) {
    if (std::max(lower.size(), candidate.size()) - std::min(lower.size(), candidate.size()) >= too_far) continue;
    const std::size_t distance = EditDistance(lower, Lower(candidate));
    if (distance < too_far) {
      nearest = candidate;
      too_far = distance;
    }
  }
  return nearest;
}

std::string Printable(std::string_view text) {
  std::string printable(text);
  for (std::size_t at = 0; at < text.size(); ++at) {
    const auto byte = static_cast<unsigned char>(text[at]);
    if (byte >= ' ' && byte < 0x7F) continue;
    if (byte <= 0x7F && byte != '\t') printable[at] = '?';
    // U+0080 to U+009F are controls too: a terminal takes U+009B for "ESC [".
    if (byte >= 0x80 && byte <= 0x9F && text.substr(0, at).ends_with('\xC2')) printable.replace(at - 1, 2, "??");
  }
  return printable;
}

std::string Excerpt(std::string_view text) {
  constexpr std::size_t kLongest = 100;
  return Printable(text.substr(0, kLongest)) + (text.size() > kLongest ? "..." : "");
}

std::string Hex(std::string_view bytes) {
  constexpr std::string_view kHexDigits = "0123456789abcdef";
  std::string hex;
  for (const char byte : bytes) {
    hex += kHexDigits[static_cast<unsigned char>(byte) >> 4];
    hex += kHexDigits[static_cast<unsigned char>(byte) & 15];
  }
  return hex;
}

}  // namespace sluice
