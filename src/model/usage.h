// The text that --help prints ahead of the options, taken apart for the manual pages and for completion:
//
//   Usage: scontrol [OPTION...] COMMAND          a synopsis; more of them are indented
//   Shows and changes jobs.                      a paragraph; its first sentence sums the program up
//
//   Commands:                                    a paragraph that heads a list
//     hold JOBS       Keep jobs from starting.   an entry: a term, and after two blanks or more its help
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace sluice {

struct UsageText {
  struct Entry {
    std::string_view term;
    std::string help;
  };
  struct Paragraph {
    std::string prose;
    std::vector<Entry> entries;

    // Whether its lines are rows of names, as those of fields are, and so not terms with their help.
    bool is_grid() const;
  };

  std::vector<std::string_view> synopses;
  std::vector<Paragraph> paragraphs;
};

UsageText ParseUsage(std::string_view text);

// An entry as ParseUsage reads it, after a new line. A term that is too long has its help on the next.
std::string FormatUsageEntry(std::string_view term, std::string_view help);

// The pieces between blanks.
std::vector<std::string_view> TermsOf(std::string_view line);

}  // namespace sluice
