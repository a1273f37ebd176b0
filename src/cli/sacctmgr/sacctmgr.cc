#include <fmt/format.h>

#include "cli/client.h"
#include "cli/sacctmgr/actions.h"
#include "cli/sacctmgr/clauses.h"
#include "model/text.h"
#include "os/command_line.h"

namespace sluice {
namespace {

constexpr std::string_view kUsage = R"(Usage: sacctmgr [OPTION...] COMMAND

Commands:
  add account NAMES [Parent=NAME] [Description=TEXT] [Organization=TEXT] [SETTING...]
  add user NAMES Account=NAMES [DefaultAccount=NAME] [Partition=NAMES] [AdminLevel=LEVEL] [SETTING...]
  add qos NAMES [Priority=N] [Flags=LIST] [Preempt=NAMES] [UsageFactor=X] [LIMIT...]
  show account|user [NAMES] [WithAssoc] [format=FIELD[%WIDTH],...]
  show association [Account=NAMES] [User=NAMES] [Tree] [format=...]
  show qos [NAMES] [format=...]

A SETTING is Fairshare=N, QOS=NAMES, DefaultQOS=NAME or a LIMIT, such as MaxJobs=N or GrpTRES=cpu=N.
Limits and shares are stored and shown, but not enforced.)";

Status Run(Words words) {
  SacctmgrOptions options;
  std::vector<Option> rows = {{{"associations", 's', "", "The same as WithAssoc."}, &options.with_associations},
                              {{"immediate", 'i', "", "Do not ask before a change."}, &options.immediate},
                              Unsupported({"json", 0, "[VERSION]"}),
                              {{"quiet", 'Q', "", "With -i, print only errors."}, &options.quiet},
                              Ignored({"verbose", 'v'})};
  std::ranges::move(options.style.Options(), std::back_inserter(rows));
  const std::vector<std::string> operands = TRY(ReadCommandLine({kUsage, rows}, words));
  if (operands.empty()) return Error{"no command is given", "sacctmgr --help lists them; there is no prompt"};
  const std::string& keyword = operands.front();
  if (NamesOneOf(keyword, "add,create", 3)) return AddEntities(options, Words(operands).subspan(1));
  if (NamesOneOf(keyword, "show,list", 3)) return ShowEntities(options, Words(operands).subspan(1));
  const bool is_slurms =
      NamesOneOf(keyword, "archive,clear,delete,dump,load,modify,ping,reconfigure,remove,shutdown,update", 3);
  return Error{
      is_slurms ? fmt::format("sacctmgr {} is not supported", keyword) : "invalid keyword: " + Excerpt(keyword),
      "sacctmgr --help lists the commands"};
}

}  // namespace

Result<pb::DirectoryListing> AskAboutAccounts(const pb::Request& request) {
  OrRefusal<pb::Reply> reply = Ask(request);
  if (reply) return std::move(*reply->mutable_accounts());
  const Refusal& refusal = reply.error();
  if (refusal.detail().empty()) return Error{fmt::format("sacctmgr: error: {}", MessageOf(refusal)), refusal.hint()};
  return Error{" error: " + refusal.detail(), refusal.hint()};
}

int RunSacctmgr(Words words) {
  const Status outcome = Run(words);
  return outcome ? 0 : Complain(outcome.error());
}

}  // namespace sluice
