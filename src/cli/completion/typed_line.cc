#include "cli/completion/typed_line.h"

#include <cctype>
#include <utility>

#include "model/text.h"

namespace sluice {

TypedLine ReadTypedLine(std::string_view line) {
  TypedLine typed{.words = {""}};
  char quote = 0;
  bool escaped = false;
  bool in_word = false;
  for (const char c : line) {
    if (std::exchange(escaped, false)) {
      if (c != '\n') typed.words.back() += c;
    } else if (quote == 0 && IsBlank(c)) {
      if (std::exchange(in_word, false)) typed.words.emplace_back();
      continue;
    } else if (c == '\\' && quote != '\'') {
      escaped = true;
      continue;
    } else if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else {
      typed.words.back() += c;
    }
    in_word = in_word || c != '\n';
  }
  typed.in_quotes = quote != 0;
  return typed;
}

std::optional<std::string> QuoteForShell(std::string_view text, bool in_quotes) {
  constexpr std::string_view kPlain = "%+,-./:=@_";
  constexpr std::string_view kLiveInQuotes = "!\"$'\\`";
  if (Printable(text) != text) return std::nullopt;
  if (in_quotes) {
    if (text.find_first_of(kLiveInQuotes) != std::string_view::npos) return std::nullopt;
    return std::string(text);
  }
  std::string quoted;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if (byte < 0x80 && std::isalnum(byte) == 0 && !Contains(kPlain, c)) quoted += '\\';
    quoted += c;
  }
  return quoted;
}

}  // namespace sluice
