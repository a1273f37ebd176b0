#include "model/usage.h"

#include <fmt/core.h>

#include <utility>

#include "model/text.h"

namespace sluice {
namespace {

constexpr std::string_view kColumnGap = "  ";
constexpr std::size_t kEntryHelpColumn = 34;

void AppendWords(std::string& text, std::string_view more) { text.append(text.empty() ? "" : " ").append(more); }

}  // namespace

bool UsageText::Paragraph::is_grid() const {
  return std::ranges::any_of(entries,
                             [](const Entry& entry) { return entry.help.find(kColumnGap) != std::string::npos; });
}

UsageText ParseUsage(std::string_view text) {
  constexpr std::size_t kDeepestTerm = 8;  // A line that is indented further goes on with the help above it.
  UsageText usage;
  Consume(text, "Usage:");
  bool after_gap = true;
  for (std::string_view line : Split(text, '\n')) {
    const std::size_t indent = ConsumeAny(line, " ").size();
    if (line.empty()) {
      after_gap = true;
    } else if (usage.paragraphs.empty() && indent > 0) {
      usage.synopses.push_back(line);
    } else {
      if (std::exchange(after_gap, false) || (indent == 0 && !usage.paragraphs.back().entries.empty()))
        usage.paragraphs.emplace_back();
      UsageText::Paragraph& paragraph = usage.paragraphs.back();
      if (indent == 0) {
        AppendWords(paragraph.prose, line);
      } else if (indent > kDeepestTerm && !paragraph.entries.empty()) {
        AppendWords(paragraph.entries.back().help, line);
      } else {
        const std::size_t gap = std::min(line.find(kColumnGap), line.size());
        paragraph.entries.push_back({line.substr(0, gap), std::string(Trim(line.substr(gap)))});
      }
    }
  }
  return usage;
}

std::string FormatUsageEntry(std::string_view term, std::string_view help) {
  const std::string start = fmt::format("  {}", Trim(term));
  if (start.size() + kColumnGap.size() <= kEntryHelpColumn)
    return fmt::format("\n{:{}}{}", start, kEntryHelpColumn, help);
  return fmt::format("\n{}\n{:{}}{}", start, "", kEntryHelpColumn, help);
}

std::vector<std::string_view> TermsOf(std::string_view line) {
  std::vector<std::string_view> terms = Split(line, ' ');
  std::erase(terms, std::string_view());
  return terms;
}

}  // namespace sluice
