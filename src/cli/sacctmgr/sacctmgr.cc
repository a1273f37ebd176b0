#include <fmt/format.h>
#include <unistd.h>

#include "cli/json_output.h"
#include "cli/sacctmgr/draft.h"

namespace sluice {
namespace {

constexpr std::string_view kUsage = R"(Usage: sacctmgr [OPTION...] [COMMAND]
Shows and changes accounts, users and QoS, with their limits.
Without a command, it reads one from each line of standard input.

Commands:
  add account NAMES [Parent=NAME] [Description=TEXT] [Organization=TEXT] [SETTING...]
  add user NAMES Account=NAMES [DefaultAccount=NAME] [Partition=NAMES] [AdminLevel=LEVEL] [SETTING...]
  add qos NAMES [Priority=N] [Flags=LIST] [UsageFactor=X] [LIMIT...]
  add|delete coordinator Account=NAMES Names=USERS
  modify account|user|qos|cluster NAMES [CONDITION...] set SETTING...
  delete account|user|qos NAMES [CONDITION...]
  show account|user [NAMES] [WithAssoc] [WithCoord] [format=FIELD[%WIDTH],...]
  show association [Account=NAMES] [User=NAMES] [Tree] [WOPLimits] [format=...]
  show qos|cluster|tres [NAMES] [format=...]
  show transactions|events [Start=TIME] [End=TIME] [format=...]
  show problems|runawayjobs
  dump [File=PATH]
  load PATH [clean]

A SETTING is Fairshare=N, Priority=N, QOS=NAMES, QOS+=NAMES, DefaultQOS=NAME, RawUsage=0 or a LIMIT, such as
MaxJobs=N, MaxWall=TIME or GrpTRES=cpu=N,gres/gpu=N. A value of -1 takes it away.)";

constexpr std::pair<std::string_view, Status (*)(const SacctmgrOptions&, Words)> kCommands[] = {
    {"add,create", AddEntities},       {"delete,remove", DeleteEntities}, {"dump", Dump}, {"load", Load},
    {"modify,update", ModifyEntities}, {"show,list", ShowEntities}};

int Obey(const SacctmgrOptions& options, Words words) {
  const std::string& keyword = words.front();
  for (const auto& [names, run] : kCommands) {
    if (!NamesOneOf(keyword, names, 3)) continue;
    const Status done = run(options, words.subspan(1));
    return done ? 0 : Complain(done.error());
  }
  const bool is_slurms = NamesOneOf(keyword, "archive,clear,ping,reconfigure,rollup,shutdown", 3);
  return Complain(
      {is_slurms ? fmt::format("sacctmgr {} is not supported", keyword) : "invalid keyword: " + Excerpt(keyword),
       "sacctmgr --help lists the commands"});
}

// At blanks that are outside quotation marks.
Names SplitWords(std::string_view line) {
  Names words;
  char quote = 0;
  for (bool in_word = false; const char c : line) {
    const bool is_gap = quote == 0 && IsBlank(c);
    if (!std::exchange(in_word, !is_gap) && !is_gap) words.emplace_back();
    if (c == quote || (quote == 0 && (c == '\'' || c == '"'))) {
      quote = c == quote ? '\0' : c;
    } else if (!is_gap) {
      words.back() += c;
    }
  }
  return words;
}

int Converse(const SacctmgrOptions& options) {
  for (int status = 0;;) {
    if (isatty(STDIN_FILENO) != 0) Print("sacctmgr: ");
    const Names words = SplitWords(ReadLine().value_or("quit"));
    if (words.empty() || words.front().starts_with('#')) continue;
    if (NamesOneOf(words.front(), "quit,exit", 4)) return status;
    NamesOneOf(words.front(), "help", 1) ? Print(std::string(kUsage) + "\n") : void(status |= Obey(options, words));
  }
}

}  // namespace

Error AsSacctmgrWordsIt(const Refusal& refusal) {
  if (refusal.detail().empty()) return {fmt::format("sacctmgr: error: {}", MessageOf(refusal)), refusal.hint()};
  return {" error: " + refusal.detail(), refusal.hint()};
}

Result<pb::DirectoryListing> AskForDirectory() {
  pb::Request request;
  request.mutable_list_accounts();
  OrRefusal<pb::Reply> reply = Ask(request);
  if (!reply) return AsSacctmgrWordsIt(reply.error());
  return std::move(*reply->mutable_accounts());
}

int RunSacctmgr(Words words) {
  SacctmgrOptions options;
  std::vector<Option> rows = {{{"associations", 's', "", "The same as WithAssoc."}, &options.with_associations},
                              {{"immediate", 'i', "", "Do not ask before a change."}, &options.immediate},
                              JsonOption(options.json),
                              {{"quiet", 'Q', "", "With -i, print only errors."}, &options.quiet},
                              {{"readonly", 'r', "", "Refuse to change anything."}, &options.read_only},
                              Ignored({"verbose", 'v'}),
                              YamlOption()};
  std::ranges::move(options.style.Options(), std::back_inserter(rows));
  const Result<Names> operands = ReadCommandLine({kUsage, rows}, words);
  if (!operands) return Complain(operands.error());
  return operands->empty() ? Converse(options) : Obey(options, *operands);
}

}  // namespace sluice
