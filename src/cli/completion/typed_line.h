// A command line up to the cursor, as the shell would cut it into words. Nothing in it is expanded or run.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace sluice {

struct TypedLine {
  std::vector<std::string> words;  // The last is at the cursor, and may be empty.
  bool in_quotes = false;          // The cursor is.
};

TypedLine ReadTypedLine(std::string_view line);

// What to type so that the shell takes `text` as it stands. Nothing, if that cannot safely be done at the cursor.
std::optional<std::string> QuoteForShell(std::string_view text, bool in_quotes);

}  // namespace sluice
