#include <fmt/format.h>

#include <cmath>

#include "cli/clusters.h"
#include "cli/commands.h"
#include "cli/listing/field_table.h"
#include "cli/reports/standings.h"
#include "cli/sacctmgr/clauses.h"
#include "model/accounts.h"
#include "model/tres_list.h"

namespace sluice {
namespace {

constexpr std::string_view kSshareUsage = R"(Usage: sshare [OPTION...]
Shows the tree of accounts with each one's shares and usage. Of the users, it shows only you, unless told otherwise.)";

using ShareRow = const AssociationStanding&;

bool IsRoot(ShareRow e) { return e.entry.ancestors.empty(); }
bool IsUser(ShareRow e) { return !e.entry.association.user().empty(); }
bool Defers(ShareRow e) { return SharesOf(e.entry.association) == kParentShares; }
double UsageOf(ShareRow e) { return AmountIn(e.balance.used_seconds(), kUsageTres); }
std::string Fraction(double value) { return fmt::format("{:f}", value); }
std::string Whole(double value) { return fmt::format("{:.0f}", std::floor(value + 1e-3)); }

std::string Minutes(const google::protobuf::RepeatedPtrField<pb::TresAmount>& seconds) {
  std::vector<std::string> items;
  for (const std::string_view name : {"cpu", "mem", "energy", "node", "billing"})
    items.push_back(fmt::format("{}={}", name, Whole(AmountIn(seconds, name) / 60)));
  for (const pb::TresAmount& each : seconds) {
    if (Contains(each.name(), '/')) items.push_back(each.name() + "=" + Whole(each.amount() / 60));
  }
  return Join(items);
}

std::string Budgets(ShareRow e) {
  std::vector<std::string> items;
  for (const pb::Limit& limit : e.entry.association.limits()) {
    if (limit.kind() == pb::Limit::GRP_TRES_MINUTES) items.push_back(fmt::format("{}={}", limit.tres(), limit.value()));
  }
  return Join(items);
}

// An account is indented beneath those above it that are shown.
std::vector<TableField<AssociationStanding>> Fields(double all_usage,
                                                    const std::function<bool(const std::string&)>& is_shown) {
  return {{"Account",
           {"Account", -20},
           [=](ShareRow e) {
             return std::string(static_cast<std::size_t>(std::ranges::count_if(e.entry.ancestors, is_shown)), ' ') +
                    e.entry.account.name();
           }},
          {"Cluster", {"Cluster", 10}, [](ShareRow e) { return e.entry.cluster; }},
          {"EffectvUsage", {"EffectvUsage", 13}, [](ShareRow e) { return Fraction(e.share.usage); }},
          {"FairShare", {"FairShare", 10}, [](ShareRow e) { return IsUser(e) ? Fraction(e.share.factor) : ""; }},
          {"GrpTRESMins", {"GrpTRESMins", 30}, Budgets},
          {"GrpTRESRaw", {"GrpTRESRaw", 30}, [](ShareRow e) { return Minutes(e.balance.used_seconds()); }},
          {"ID", {"ID", 6}, [](ShareRow e) { return std::to_string(e.entry.association.id()); }},
          {"LevelFS",
           {"LevelFS", 10},
           [](ShareRow e) { return IsRoot(e) || Defers(e) ? "" : Fraction(e.share.level).substr(0, 10); }},
          {"NormShares", {"NormShares", 11}, [](ShareRow e) { return Fraction(e.share.shares); }},
          {"NormUsage",
           {"NormUsage", 11},
           [=](ShareRow e) { return IsRoot(e) ? "" : Fraction(all_usage > 0 ? UsageOf(e) / all_usage : 0); }},
          {"Partition", {"Partition", 12}, [](ShareRow e) { return e.entry.association.partition(); }},
          {"RawShares",
           {"RawShares", 10},
           [](ShareRow e) {
             return IsRoot(e) ? "" : Defers(e) ? "parent" : std::to_string(SharesOf(e.entry.association));
           }},
          {"RawUsage", {"RawUsage", 11}, [](ShareRow e) { return Whole(UsageOf(e)); }, true},
          {"TRESRunMins", {"TRESRunMins", 30}, [](ShareRow e) { return Minutes(e.balance.promised_seconds()); }},
          {"User", {"User", 10}, [](ShareRow e) { return e.entry.association.user(); }}};
}

Status Sshare(Words words) {
  TableStyle style;
  std::string account_list;
  std::string user_list;
  std::string format;
  std::string cluster;
  bool all = false;
  bool is_long = false;
  bool list_fields = false;
  bool only_users = false;
  bool partitions = false;
  std::vector<Option> options = {{{"accounts", 'A', "LIST", "Only these accounts."}, &account_list},
                                 {{"all", 'a', "", "Every user."}, &all},
                                 ClustersOption(cluster),
                                 {{"format", 'o', "FIELDS", "The columns, each as NAME[%[-]WIDTH]."}, &format},
                                 {{"helpformat", 'e', "", "List the fields."}, &list_fields},
                                 Unsupported({"json", 0, "[VERSION]"}),
                                 {{"long", 'l', "", "Show more columns."}, &is_long},
                                 {{"partition", 'm', "", "Show each association's partition."}, &partitions},
                                 {{"Users", 'U', "", "Leave out the accounts' own rows."}, &only_users},
                                 {{"users", 'u', "LIST", "These users."}, &user_list},
                                 Ignored({"verbose", 'v'})};
  std::ranges::move(style.Options(), std::back_inserter(options));
  TRY(ReadOptions({kSshareUsage, options}, words));
  if (list_fields) {
    for (const auto& field : Fields(0, {})) Print(field.names + "\n");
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
  std::erase_if(rows, [&](ShareRow e) {
    const pb::Association& of = e.entry.association;
    return !(IsUser(e) ? Allows(accounts, of.account()) && Allows(users, of.user()) : is_shown(of.account()));
  });
  return PrintTable(Fields(all_usage, is_shown), format, rows, style);
}

}  // namespace

int RunSshare(Words words) {
  const Status done = Sshare(words);
  return done ? 0 : Fail(done.error());
}

}  // namespace sluice
