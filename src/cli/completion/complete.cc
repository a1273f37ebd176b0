#include "cli/completion/complete.h"

#include <set>

#include "cli/completion/choices.h"
#include "cli/completion/cluster_names.h"
#include "cli/completion/typed_line.h"
#include "model/text.h"
#include "os/command_line.h"

namespace sluice {
namespace {

using Kind = Choices::Kind;

constexpr std::string_view kOfEndedJobsToo[] = {"sacct", "seff", "why"};

// The shell keeps the first `kept` characters of the word at the cursor.
void PrintChoices(Choices choices, std::string_view command, const TypedLine& typed, std::size_t kept) {
  Print(choices.kind == Kind::kFiles ? "files\n" : choices.kind == Kind::kPrograms ? "programs\n" : "words\n");
  std::ranges::move(AskForNames(choices.kind, Contains(kOfEndedJobsToo, command)), std::back_inserter(choices.words));
  const std::string& word = typed.words.back();
  if (!word.ends_with(choices.stem)) return;
  const std::string head = word.substr(0, word.size() - choices.stem.size());
  for (const std::string& choice : std::set(choices.words.begin(), choices.words.end())) {
    if (!choices.stem.empty() && !Abbreviates(choices.stem, choice)) continue;
    if (const auto quoted = QuoteForShell((head + choice).substr(kept), typed.in_quotes)) Print(*quoted + "\n");
  }
}

}  // namespace

void Complete(std::string_view line, std::string_view replaced,
              const std::function<void(std::string_view command)>& show_help) {
  const TypedLine typed = ReadTypedLine(line);
  std::span<const std::string> words = typed.words;
  if (words.size() < 2 || !line.ends_with(replaced)) return;
  const std::string_view before = line.substr(0, line.size() - replaced.size());
  if (Trim(before).ends_with('>') || Trim(before).ends_with('<')) return Print("files\n");
  const std::size_t kept = std::min(ReadTypedLine(before).words.back().size(), words.back().size());

  std::string_view command = Split(words.front(), '/').back();
  words = words.subspan(1);
  if (command == "sluice" && words.size() > 1) {
    command = words.front();
    words = words.subspan(1);
  }
  RedirectHelp([&](const Help& help) { PrintChoices(ChoicesAtCursor(help, words), command, typed, kept); });
  show_help(command);
}

}  // namespace sluice
