#include "model/options.h"

#include <fmt/core.h>

#include "model/text.h"

namespace sluice {
namespace {

constexpr std::string_view kTypographic[] = {"\u2010", "\u2011", "\u2012", "\u2013", "\u2014", "\u2015", "\u2212"};

}  // namespace

Result<std::optional<OptionUse>> OptionScanner::NextOption() {
  if (bundle_.empty()) {
    if (done() || options_ended_) return std::nullopt;
    const std::string word = MendDashes(words_[next_]);
    if (word == "--") {
      options_ended_ = true;
      ++next_;
      return std::nullopt;
    }
    if (word.starts_with("--")) return TRY(ReadLong(word));
    if (word.size() < 2 || word.front() != '-') return std::nullopt;
    bundle_ = word.substr(1);
  }
  return TRY(ReadShort());
}

Result<std::size_t> OptionScanner::FindLong(std::string_view name, std::string_view word) const {
  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < specs_.size(); ++row) {
    if (specs_[row]->name == name) return row;
    if (specs_[row]->name.starts_with(name)) rows.push_back(row);
  }
  if (rows.size() == 1) return rows.front();
  std::vector<std::string_view> names;
  if (!rows.empty()) {
    for (const std::size_t row : rows) names.push_back(specs_[row]->name);
    return Error{fmt::format("option '{}' is ambiguous", Excerpt(word)), "it could be --" + Join(names, ", --")};
  }
  for (const OptionSpec* spec : specs_) names.push_back(spec->name);
  const auto nearest = Nearest(name, names);
  return Error{fmt::format("unrecognized option '{}'", Excerpt(word)),
               nearest ? fmt::format("did you mean --{}?", *nearest) : "--help lists the options"};
}

Result<OptionUse> OptionScanner::ReadLong(std::string_view word) {
  const auto [name, value] = Cut(word.substr(2), '=');
  OptionUse use{
      .row = TRY(FindLong(PlainDashes(name), word)), .value = std::optional<std::string>(value), .word = next_++};
  const OptionSpec& spec = *specs_[use.row];
  if (value && !spec.takes_argument()) {
    return Error{fmt::format("option '--{}' doesn't allow an argument", spec.name),
                 fmt::format("write --{} alone", spec.name)};
  }
  if (!value && spec.needs_argument()) {
    use.value = TakeValueWord();
    if (!use.value) {
      return Error{fmt::format("option '--{}' requires an argument", spec.name),
                   fmt::format("write --{}={}", spec.name, spec.argument)};
    }
  }
  return use;
}

Result<OptionUse> OptionScanner::ReadShort() {
  const char letter = bundle_.front();
  bundle_.erase(0, 1);
  const auto found = std::ranges::find(specs_, letter, &OptionSpec::letter);
  if (found == specs_.end() || letter == 0) {
    return Error{fmt::format("invalid option -- '{}'", Printable({&letter, 1})), "--help lists the options"};
  }
  const OptionSpec& spec = **found;
  OptionUse use{.row = static_cast<std::size_t>(found - specs_.begin()), .value = std::nullopt, .word = next_};
  if (spec.takes_argument() && !bundle_.empty()) use.value = std::exchange(bundle_, "");
  if (bundle_.empty()) ++next_;
  if (!use.value && spec.needs_argument()) {
    use.value = TakeValueWord();
    if (!use.value) {
      return Error{fmt::format("option requires an argument -- '{}'", letter),
                   fmt::format("write -{} {}", letter, spec.argument)};
    }
  }
  return use;
}

std::optional<std::string> OptionScanner::TakeValueWord() {
  if (next_ + 1 < words_.size() && words_[next_] == "=") ++next_;  // --mem = 4G
  if (done()) return std::nullopt;
  return words_[next_++];
}

std::string PlainDashes(std::string_view text) {
  std::string plain(text);
  for (const std::string_view dash : kTypographic) plain = ReplaceAll(plain, dash, "-");
  return plain;
}

std::string MendDashes(std::string_view word) {
  std::string_view rest = word;
  bool typographic = false;
  for (ConsumeAny(rest, "-");
       std::ranges::any_of(kTypographic, [&](std::string_view dash) { return Consume(rest, dash); });
       ConsumeAny(rest, "-")) {
    typographic = true;
  }
  if (!typographic || rest.empty()) return std::string(word);
  // One long dash stands for one hyphen or for two, so the name has to tell: -N, -N2 and -t10 against --mem.
  const bool is_long = rest.size() > 1 && std::islower(static_cast<unsigned char>(rest[0])) != 0 &&
                       std::islower(static_cast<unsigned char>(rest[1])) != 0;
  const auto [name, value] = Cut(rest, '=');
  const std::string mended = PlainDashes(name);
  return fmt::format("{}{}{}{}", is_long ? "--" : "-", mended, value ? "=" : "", value.value_or(""));
}

std::string FormatOptionHelp(std::span<const OptionSpec* const> specs) {
  constexpr std::size_t kHelpColumn = 34;
  std::string text;
  for (const OptionSpec* spec : specs) {
    if (spec->help.empty()) continue;
    std::string usage = spec->letter != 0 ? fmt::format("  -{}, --", spec->letter) : "      --";
    usage += spec->name;
    if (spec->needs_argument()) {
      usage += fmt::format("={}", spec->argument);
    } else if (spec->takes_argument()) {
      usage += fmt::format("[={}", spec->argument.substr(1));
    }
    if (usage.size() >= kHelpColumn) text += std::exchange(usage, "") + "\n";
    text += fmt::format("{:{}}{}", usage, kHelpColumn, spec->help);
    text += spec->variable != nullptr ? fmt::format(" [{}]\n", spec->variable) : "\n";
  }
  return text;
}

}  // namespace sluice
