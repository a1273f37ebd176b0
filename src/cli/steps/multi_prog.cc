#include "cli/steps/multi_prog.h"

#include <fmt/format.h>

#include <set>

#include "model/hostlist.h"
#include "model/options.h"
#include "model/text.h"

namespace sluice {
namespace {

Result<std::vector<std::string>> SplitQuoted(std::string_view line) {
  std::vector<std::string> words;
  char quote = 0;
  bool in_word = false;
  for (std::size_t index = 0; index < line.size(); ++index) {
    const char c = line[index];
    const bool separates = quote == 0 && IsBlank(c);
    if (!separates && !in_word) words.emplace_back();
    in_word = !separates;
    if (c == '\\' && quote != '\'' && index + 1 < line.size()) {
      words.back() += line[++index];
    } else if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
      quote = quote == 0 ? c : '\0';
    } else if (in_word) {
      words.back() += c;
    }
  }
  if (quote != 0) return Error{fmt::format("a {} is not closed", quote)};
  return words;
}

Result<pb::Program> ParseLine(std::string_view line, std::set<std::uint32_t>& taken) {
  const std::vector<std::string> words = TRY(SplitQuoted(line));
  if (words.size() < 2) return Error{"write the ranks, and then a program"};
  pb::Program program;
  program.mutable_arguments()->Assign(words.begin() + 1, words.end());
  if (words.front() == "*") return program;
  for (const std::uint32_t rank : TRY(ExpandNumbers(PlainDashes(words.front())))) {
    if (!taken.insert(rank).second) return Error{fmt::format("task {} has a program already", rank)};
    program.add_ranks(rank);
  }
  if (program.ranks().empty()) return Error{"no rank is named"};
  return program;
}

}  // namespace

Result<std::vector<pb::Program>> ParseMultiProg(std::string_view text, const std::string& name) {
  Consume(text, kByteOrderMark);
  const std::string plain =
      ReplaceAll(ReplaceAll(ReplaceAll(text, "\r\n", "\n"), "\r", "\n"), kNoBreakSpace, " ") + "\n";
  std::vector<pb::Program> programs;
  std::set<std::uint32_t> taken;
  std::string line;
  for (std::size_t number = 0; const std::string_view piece : Split(plain, '\n')) {
    ++number;
    line += piece;
    if (line.ends_with('\\')) {
      line.pop_back();
      continue;
    }
    const std::string whole(Trim(std::exchange(line, {})));
    if (whole.empty() || whole.starts_with('#')) continue;
    Result<pb::Program> program = ParseLine(whole, taken);
    if (!program)
      return Error{fmt::format("Line {} of configuration file {} invalid", number, name), program.error().message};
    programs.push_back(*std::move(program));
  }
  std::stable_partition(programs.begin(), programs.end(),
                        [](const pb::Program& program) { return !program.ranks().empty(); });
  return programs;
}

Status CheckEveryRankHasProgram(const std::vector<pb::Program>& programs, std::uint32_t tasks,
                                const std::string& name) {
  std::vector<bool> covered(tasks);
  for (const pb::Program& program : programs) {
    if (program.ranks().empty()) return Ok{};
    for (const std::uint32_t rank : program.ranks()) {
      if (rank < tasks) covered[rank] = true;
    }
  }
  const auto missing = std::find(covered.begin(), covered.end(), false);
  if (missing == covered.end()) return Ok{};
  return Error{fmt::format("Configuration file {} invalid, no record for task id {}", name, missing - covered.begin()),
               "a line for * covers all other ranks"};
}

}  // namespace sluice
