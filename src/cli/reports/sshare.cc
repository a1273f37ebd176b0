#include <fmt/format.h>

#include "cli/clusters.h"
#include "cli/commands.h"
#include "cli/json_output.h"
#include "cli/reports/share_fields.h"
#include "cli/sacctmgr/clauses.h"

namespace sluice {
namespace {

constexpr std::string_view kSshareUsage = R"(Usage: sshare [OPTION...]
Shows the tree of accounts with each one's shares and usage. Of the users, it shows only you, unless told otherwise.)";

Status Sshare(Words words) {
  TableStyle style;
  std::string account_list;
  std::string user_list;
  std::string format;
  std::string cluster;
  bool all = false;
  bool is_long = false;
  bool as_json = false;
  bool list_fields = false;
  bool only_users = false;
  bool partitions = false;
  std::vector<Option> options = {{{"accounts", 'A', "LIST", "Only these accounts."}, &account_list},
                                 {{"all", 'a', "", "Every user."}, &all},
                                 ClustersOption(cluster),
                                 {{"format", 'o', "FIELDS", "The columns, each as NAME[%[-]WIDTH]."}, &format},
                                 {{"helpformat", 'e', "", "List the fields."}, &list_fields},
                                 JsonOption(as_json),
                                 {{"long", 'l', "", "Show more columns."}, &is_long},
                                 {{"partition", 'm', "", "Show each association's partition."}, &partitions},
                                 {{"Users", 'U', "", "Leave out the accounts' own rows."}, &only_users},
                                 {{"users", 'u', "LIST", "These users."}, &user_list},
                                 Ignored({"verbose", 'v'}),
                                 YamlOption()};
  std::ranges::move(style.Options(), std::back_inserter(options));
  TRY(ReadOptions({kSshareUsage, options}, words));
  if (list_fields) {
    for (const auto& field : ShareFields(0, {})) Print(field.names + "\n");
    return Ok{};
  }
  if (format.empty()) {
    format = fmt::format(
        "Account,User,{}RawShares,NormShares,RawUsage,{}", partitions ? "Partition," : "",
        is_long ? "NormUsage,EffectvUsage,FairShare,LevelFS,GrpTRESMins,TRESRunMins" : "EffectvUsage,FairShare");
  }
  const Names accounts = SplitList(Lower(account_list));
  const Names users = SplitList(all ? "" : user_list.empty() ? OwnUserName() : user_list);
  const auto is_shown = [&](const std::string& account) { return !only_users && Allows(accounts, account); };
  std::vector<AssociationStanding> rows = TRY(AskForStandings());
  const double all_usage = UsageOf(rows.front());
  cluster = rows.front().entry.cluster;
  std::erase_if(rows, [&](const AssociationStanding& row) {
    const pb::Association& of = row.entry.association;
    return !(of.user().empty() ? is_shown(of.account()) : Allows(accounts, of.account()) && Allows(users, of.user()));
  });
  if (!as_json) return PrintTable(ShareFields(all_usage, is_shown), format, rows, style);
  PrintJsonListing(cluster, [&](JsonWriter& json) { WriteShares(rows, all_usage, json); });
  return Ok{};
}

}  // namespace

int RunSshare(Words words) {
  const Status done = Sshare(words);
  return done ? 0 : Fail(done.error());
}

}  // namespace sluice
