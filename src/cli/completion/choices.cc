#include "cli/completion/choices.h"

#include <fmt/core.h>

#include <utility>

#include "model/text.h"
#include "model/usage.h"

namespace sluice {
namespace {

using Kind = Choices::Kind;
using Form = std::vector<std::string_view>;  // show account|user [NAMES] [WithAssoc] [format=FIELD,...]

// The options, keys, keywords and placeholders that each kind of name follows or stands for.
constexpr std::pair<Kind, std::string_view> kNouns[] = {
    {Kind::kFiles, "destination,dir,file,files,folder,path,pattern,prefix,script,source"},
    {Kind::kAccounts, "account,accounts,allowaccounts,defaultaccount,denyaccounts,parent"},
    {Kind::kJobs, "dependency,job,jobid,jobs,step,steps"},
    {Kind::kLicences, "licenses"},
    {Kind::kNodes, "excnodelist,node,nodelist,nodename,nodes,reqnodelist"},
    {Kind::kPartitions, "partition,partitionname,partitions"},
    {Kind::kQos, "allowqos,defaultqos,denyqos,qos,qos+,qos-"},
    {Kind::kReservations, "reservation,reservationname"},
    {Kind::kUsers, "uid,user,users"},
};

Kind KindNamed(std::string_view noun) {
  const std::string lower = Lower(noun);
  for (const auto& [kind, nouns] : kNouns) {
    if (Contains(Split(nouns, ','), lower)) return kind;
  }
  return Kind::kNone;
}

// JOB, of [JOB[_TASKS][.STEP]...]
std::string_view Bare(std::string_view term) {
  ConsumeAny(term, "[");
  return term.substr(0, term.find_first_of("[]."));
}

bool IsLiteral(std::string_view word) { return Upper(word) != word; }
// It stands for a name of whatever the word before it says.
bool IsAnyName(std::string_view placeholder) { return Contains(Split("LIST,NAME,NAMES", ','), placeholder); }

// Of the last item of a list. The terms of a dependency are lists too.
Choices NamesOf(Kind kind, std::string_view typed) {
  return {.kind = kind, .stem = std::string(typed.substr(typed.find_last_of(kind == Kind::kJobs ? ",:?" : ",") + 1))};
}

Choices ValuesOf(const OptionSpec& option, std::string_view typed) {
  const std::string_view argument = Bare(option.argument);
  // One account is to be charged, where a list of them only picks what is shown.
  if (option.name == "account" && argument == "NAME") return NamesOf(Kind::kOwnAccounts, typed);
  if (IsAnyName(argument)) return NamesOf(KindNamed(option.name), typed);
  if (!Contains(argument, '|') && !IsLiteral(argument)) return NamesOf(KindNamed(argument), typed);
  Choices choices{.stem = std::string(typed)};
  if (!Contains(argument, ':')) choices.words = SplitList(ReplaceAll(argument, "|", ","));
  return choices;
}

Choices OptionNames(const Help& help, const std::string& typed) {
  Choices choices{.stem = typed};
  for (const OptionSpec* option : help.options) {
    if (!option->help.empty())
      choices.words.push_back(fmt::format("--{}{}", option->name, option->needs_argument() ? "=" : ""));
  }
  return choices;
}

// Those of the synopses, less the command's name and its options, and then those of its sub-commands.
std::vector<Form> FormsIn(std::string_view text) {
  const UsageText usage = ParseUsage(text);
  std::vector<Form> forms;
  for (std::string_view synopsis : usage.synopses) {
    Consume(synopsis, "sluice ");
    Form& form = forms.emplace_back(TermsOf(Cut(synopsis, ' ').after.value_or("")));
    std::erase_if(form, [](std::string_view term) { return Bare(term).starts_with('-') || Bare(term) == "OPTION"; });
  }
  for (const UsageText::Paragraph& paragraph : usage.paragraphs) {
    if (paragraph.is_grid()) continue;
    for (const UsageText::Entry& entry : paragraph.entries) forms.push_back(TermsOf(entry.term));
  }
  return forms;
}

bool IsKeyword(std::string_view term) { return IsLiteral(term) && !term.starts_with('[') && !Contains(term, '='); }

// The one of account|user that was typed, perhaps cut short or in the plural.
std::optional<std::string_view> KeywordTyped(std::string_view term, std::string_view typed) {
  for (const std::string_view keyword : Split(term, '|')) {
    if (Abbreviates(typed, keyword) || Abbreviates(typed, std::string(keyword) + "s")) return keyword;
  }
  return std::nullopt;
}

// A form begins with keywords, in their order. What follows them may come in any, but for a name, which is first.
void AddChoicesOf(const Form& form, std::span<const std::string> operands, Choices& choices) {
  std::string_view noun;
  std::size_t keywords = 0;
  for (; keywords < form.size() && IsKeyword(form[keywords]); ++keywords) {
    if (keywords == operands.size()) {
      for (const std::string_view keyword : Split(form[keywords], '|')) choices.words.emplace_back(keyword);
      return;
    }
    const std::optional<std::string_view> typed = KeywordTyped(form[keywords], operands[keywords]);
    if (!typed) return;
    noun = *typed;
  }
  for (std::size_t place = keywords; place < form.size(); ++place) {
    for (const std::string_view choice : Split(form[place], '|')) {
      const auto [word, value] = Cut(Bare(choice), '=');
      const bool is_due =
          place == operands.size() || (place < operands.size() && place + 1 == form.size() &&
                                       (word.ends_with('S') || choice.find("...") != std::string_view::npos));
      if (IsLiteral(word)) {
        choices.words.push_back(fmt::format("{}{}", word, value ? "=" : ""));
      } else if (!value && is_due && choices.kind == Kind::kNone) {
        choices.kind = KindNamed(IsAnyName(word) ? noun : word);
      }
    }
  }
}

// Its first operand is something to run, and all the words after that are that program's own.
bool RunsAProgram(const Form& form) { return form.size() == 2 && Bare(form.back()) == "ARGUMENT"; }

Choices OperandChoices(const std::vector<Form>& forms, std::span<const std::string> operands, std::string_view typed) {
  if (const auto [key, value] = Cut(typed, '='); value) return NamesOf(KindNamed(key), *value);
  Choices choices;
  for (const Form& form : forms) {
    AddChoicesOf(form, operands, choices);
    if (RunsAProgram(form) && choices.kind == Kind::kNone) choices.kind = Kind::kPrograms;
  }
  choices.stem = NamesOf(choices.kind, typed).stem;
  return choices;
}

}  // namespace

Choices ChoicesAtCursor(const Help& help, std::span<const std::string> words) {
  const std::string& typed = words.back();
  const bool is_option_name = typed == "-" || (typed.starts_with("--") && !Contains(typed, '='));
  const std::vector<Form> forms = FormsIn(help.usage);
  std::vector<std::string> operands;
  bool lists_jobs = false;  // As after squeue -j, whose list may be the next word.
  for (OptionScanner scanner(help.options, words);;) {
    if (is_option_name && scanner.position() + 1 == words.size()) return OptionNames(help, typed);
    const Result<std::optional<OptionUse>> next = scanner.NextOption();
    if (!next) return {};
    if (const std::optional<OptionUse>& use = *next) {
      const OptionSpec& option = *help.options[use->row];
      if (scanner.done()) return use->value ? ValuesOf(option, *use->value) : Choices();
      lists_jobs = option.takes_argument() && !use->value && KindNamed(option.name) == Kind::kJobs;
    } else if (scanner.position() + 1 >= words.size()) {
      return lists_jobs ? NamesOf(Kind::kJobs, typed) : OperandChoices(forms, operands, typed);
    } else if (std::ranges::any_of(forms, RunsAProgram)) {
      return {.kind = Kind::kFiles};
    } else {
      operands.push_back(scanner.TakeOperand());
      lists_jobs = false;
    }
  }
}

}  // namespace sluice
