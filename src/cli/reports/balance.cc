#include <fmt/format.h>

#include <cmath>
#include <set>

#include "cli/commands.h"
#include "cli/listing/field_table.h"
#include "cli/reports/standings.h"
#include "cli/sacctmgr/clauses.h"
#include "model/accounts.h"
#include "model/tres_list.h"

namespace sluice {
namespace {

constexpr std::string_view kBalanceUsage = R"(Usage: sluice balance [OPTION...]
Shows each of your accounts in service units, with any budget above it or of your own. A unit is one minute of billing.
Held is what running jobs will add if they reach their time limits. Left is the least that any budget over it leaves.)";

using BalanceRow = const Budget&;

Status Balance(Words words) {
  TableStyle style;
  std::string account_list;
  std::string user = OwnUserName();
  bool all = false;
  bool in_hours = false;
  std::vector<Option> options = {{{"accounts", 'A', "LIST", "These accounts, yours or not."}, &account_list},
                                 {{"all", 'a', "", "Every account, and every user's own budget."}, &all},
                                 {{"hours", 0, "", "Count in hours of billing."}, &in_hours},
                                 {{"user", 'u', "NAME", "This user's accounts."}, &user}};
  std::ranges::move(style.Options(), std::back_inserter(options));
  TRY(ReadOptions({.usage = kBalanceUsage, .options = options, .speaks_as_slurm = false}, words));

  const std::vector<AssociationStanding> standings = TRY(AskForStandings());
  const Names named = SplitList(Lower(account_list));
  std::set<std::string> wanted;
  std::set<std::string> above;
  for (const AssociationStanding& standing : standings) {
    const Entry& entry = standing.entry;
    if (!(named.empty() ? all || entry.user.name() == user : Contains(named, entry.account.name()))) continue;
    wanted.insert(entry.account.name());
    above.insert(entry.ancestors.begin(), entry.ancestors.end());
  }
  for (const std::string& name : named) {
    if (!wanted.contains(name))
      return Error{"there is no account " + Excerpt(name), "sacctmgr show account lists them"};
  }
  if (wanted.empty()) return Error{Excerpt(user) + " has no account", "--all shows every account"};

  std::map<std::string, std::optional<double>> left;
  std::vector<Budget> rows;
  for (const AssociationStanding& standing : standings) {
    const Budget budget = BudgetOf(standing, left[ParentNameOf(standing.entry.association)], in_hours ? 6 : 1);
    if (budget.user.empty()) left[budget.account] = budget.left;
    if (budget.user.empty() ? wanted.contains(budget.account) || (budget.granted && above.contains(budget.account))
                            : wanted.contains(budget.account) && budget.granted && (all || budget.user == user))
      rows.push_back(budget);
  }
  const auto units = [&](std::optional<double> minutes) {
    return !minutes ? "unlimited" : in_hours ? fmt::format("{:.1f}", *minutes / 60) : fmt::format("{:.0f}", *minutes);
  };
  return PrintTable<Budget>({{"Account", {"Account", -12}, [](BalanceRow e) { return e.account; }, {}, true},
                             {"User", {"User", -8}, [](BalanceRow e) { return e.user; }, {}, true},
                             {"Granted", {"Granted", 10}, [&](BalanceRow e) { return units(e.granted); }, {}, true},
                             {"Used", {"Used", 10}, [&](BalanceRow e) { return units(e.used); }, {}, true},
                             {"Held", {"Held", 10}, [&](BalanceRow e) { return units(e.held); }, {}, true},
                             {"Left", {"Left", 10}, [&](BalanceRow e) { return units(e.left); }, {}, true}},
                            "Account,User,Granted,Used,Held,Left", rows, style);
}

}  // namespace

int RunBalance(Words words) {
  const Status done = Balance(words);
  return done ? 0 : Fail(done.error());
}

}  // namespace sluice
