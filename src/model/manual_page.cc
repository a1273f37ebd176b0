#include "model/manual_page.h"

#include <fmt/core.h>

#include <utility>

#include "model/text.h"
#include "model/usage.h"
#include "model/version.h"

namespace sluice {
namespace {

// So that it is shown as it would be typed, and a long list of choices can be broken.
std::string RoffText(std::string_view text) {
  constexpr std::pair<std::string_view, std::string_view> kEscapes[] = {{"\\", "\\e"},  {"-", "\\-"},    {"'", "\\(aq"},
                                                                        {"`", "\\(ga"}, {"\"", "\\(dq"}, {"~", "\\(ti"},
                                                                        {"^", "\\(ha"}, {"|", "|\\:"}};
  std::string escaped(text);
  for (const auto& [from, to] : kEscapes) escaped = ReplaceAll(escaped, from, to);
  return escaped.starts_with('.') ? "\\&" + escaped : escaped;
}

// What is typed as it stands is bold, and a word in capitals, which stands for something else, is italic.
std::string RoffSyntax(std::string_view syntax) {
  constexpr std::string_view kPunctuation = " []|=.,:@%";
  std::string marked;
  while (!syntax.empty()) {
    marked += RoffText(ConsumeAny(syntax, kPunctuation));
    const std::string_view word = syntax.substr(0, syntax.find_first_of(kPunctuation));
    syntax.remove_prefix(word.size());
    const bool stands_for = Upper(word) == word && !word.starts_with('-') && !syntax.starts_with('=');
    if (!word.empty()) marked += fmt::format("\\f{}{}\\fR", stands_for ? 'I' : 'B', RoffText(word));
  }
  return marked;
}

// The names flow with the width of the page. A field's letter stays with its name.
std::string RoffGrid(const UsageText::Paragraph& paragraph) {
  std::vector<std::string> cells;
  std::string letter;
  for (const UsageText::Entry& entry : paragraph.entries) {
    const std::string line = fmt::format("{} {}", entry.term, entry.help);
    for (const std::string_view word : TermsOf(line)) {
      if (word.starts_with('%')) {
        letter = fmt::format("\\ ({})", RoffText(word));
      } else {
        cells.push_back(fmt::format("\\fB{}\\fR{}", RoffText(word), std::exchange(letter, "")));
      }
    }
  }
  return Join(cells, ",\n") + "\n";
}

std::string RoffParagraph(const UsageText::Paragraph& paragraph, bool opens_section) {
  std::string_view prose = paragraph.prose;
  std::string text = opens_section ? "" : ".PP\n";
  if (!paragraph.entries.empty() && prose.ends_with(':')) {
    const std::string_view heading = prose.substr(0, prose.find_first_of(",:"));
    if (TermsOf(heading).size() == 1) {
      text = fmt::format(".SH {}\n", RoffText(Upper(heading)));
      if (heading.size() + 1 == prose.size()) prose = {};
    }
  }
  if (!prose.empty()) text += RoffText(prose) + "\n";
  if (paragraph.is_grid()) return text + (prose.empty() ? "" : ".PP\n") + RoffGrid(paragraph);
  for (const UsageText::Entry& entry : paragraph.entries) {
    text += fmt::format(".TP\n{}\n", RoffSyntax(entry.term));
    if (!entry.help.empty()) text += RoffText(entry.help) + "\n";
  }
  return text;
}

std::string RoffOption(const OptionSpec& option) {
  std::string syntax = fmt::format("--{}", option.name);
  if (option.letter != 0) syntax = fmt::format("-{}, {}", option.letter, syntax);
  if (option.takes_argument()) {
    syntax +=
        option.needs_argument() ? fmt::format("={}", option.argument) : fmt::format("[={}", option.argument.substr(1));
  }
  std::string text = fmt::format(".TP\n{}\n{}\n", RoffSyntax(syntax), RoffText(option.help));
  if (option.variable != nullptr) text += fmt::format("[{}]\n", ReplaceAll(option.variable, ",", ", "));
  return text;
}

// The first sentence, as a phrase.
std::string SummaryOf(const UsageText& usage) {
  if (usage.paragraphs.empty()) return "";
  const std::string text = usage.paragraphs.front().prose + " ";
  const std::string_view sentence = std::string_view(text).substr(0, text.find(". "));
  return Lower(sentence.substr(0, 1)).append(sentence.substr(1));
}

}  // namespace

std::string FormatManualPage(std::string_view page, std::string_view date, std::string_view usage,
                             std::span<const OptionSpec* const> options) {
  const UsageText parts = ParseUsage(usage);
  const auto [name, section] = Cut(page, '.');
  std::string text = fmt::format(".TH {} {} {} \"Sluice {}\" \"Sluice Manual\"\n.nh\n.ad l\n", RoffText(Upper(name)),
                                 section.value_or("1"), date, kVersion);
  text += fmt::format(".SH NAME\n{} \\- {}\n.SH SYNOPSIS\n", RoffText(name), RoffText(SummaryOf(parts)));
  std::vector<std::string> synopses;
  for (const std::string_view synopsis : parts.synopses) synopses.push_back(RoffSyntax(synopsis));
  text += Join(synopses, "\n.br\n") + "\n.SH DESCRIPTION\n";
  for (const UsageText::Paragraph& paragraph : parts.paragraphs)
    text += RoffParagraph(paragraph, &paragraph == &parts.paragraphs.front());
  if (!options.empty()) text += ".SH OPTIONS\n";
  if (std::ranges::any_of(
          options, [](const OptionSpec* option) { return !option->help.empty() && option->variable != nullptr; }))
    text += "An option can also be set by the environment variables in brackets after it.\n";
  for (const OptionSpec* option : options) {
    if (!option->help.empty()) text += RoffOption(*option);
  }
  return name == "sluice" ? text : text + ".SH SEE ALSO\n.BR sluice (1)\n";
}

}  // namespace sluice
