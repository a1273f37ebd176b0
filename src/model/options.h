// Command lines, read against a table of options. The rules are getopt_long's, and so are the messages.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"

namespace sluice {

// What a row of any option table says about how the option is written and documented.
struct OptionSpec {
  std::string_view name;
  char letter = 0;
  std::string_view argument = {};  // "" for none, "NAME" for one, "[NAME]" for one that may be left out.
  std::string_view help = {};      // An option without help is left out of --help.
  const char* variable = nullptr;  // Sets it from the environment. A job option may have a comma list.

  bool takes_argument() const { return !argument.empty(); }
  bool needs_argument() const { return takes_argument() && !argument.starts_with('['); }
};

// One use of an option.
struct OptionUse {
  std::size_t row;  // In the table.
  std::optional<std::string> value;
  std::size_t word;  // The position of the word that named it.
};

// Reads words one option or operand at a time, so that the caller decides what an operand means.
class OptionScanner {
 public:
  OptionScanner(std::vector<const OptionSpec*> specs, std::span<const std::string> words)
      : specs_(std::move(specs)), words_(words) {}

  bool done() const { return next_ == words_.size(); }
  std::size_t position() const { return next_; }

  // The next option. If the next word is an operand, or there is none, nothing is returned or consumed.
  Result<std::optional<OptionUse>> NextOption();
  const std::string& TakeOperand() { return words_[next_++]; }

 private:
  Result<std::size_t> FindLong(std::string_view name, std::string_view word) const;
  Result<OptionUse> ReadLong(std::string_view word);
  Result<OptionUse> ReadShort();
  std::optional<std::string> TakeValueWord();

  std::vector<const OptionSpec*> specs_;
  std::span<const std::string> words_;
  std::size_t next_ = 0;
  std::string bundle_;  // The letters still to read in a word such as -HJname.
  bool options_ended_ = false;
};

std::string PlainDashes(std::string_view text);
// Undoes what a word processor does to an option's hyphens.
std::string MendDashes(std::string_view word);

std::string FormatOptionHelp(std::span<const OptionSpec* const> specs);

template <class Row>
std::vector<const OptionSpec*> SpecsOf(std::span<const Row> table) {
  std::vector<const OptionSpec*> specs;
  specs.reserve(table.size());
  for (const Row& row : table) specs.push_back(&row.spec);
  return specs;
}

}  // namespace sluice
