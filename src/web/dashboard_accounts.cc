// The dashboard's accounts: shares against usage, day by day, and budgets.
#include "cli/client.h"
#include "cli/reports/standings.h"
#include "model/accounts.h"
#include "model/text.h"
#include "os/process.h"
#include "web/dashboard.h"

namespace sluice {
namespace {

constexpr std::uint32_t kDaysShown = 14;
constexpr std::size_t kMostRowsShown = 100;
constexpr std::int64_t kSecondsInADay = 86'400;

using Days = std::array<double, kDaysShown>;  // In hours of billing.
using Member = std::pair<std::string, bool>;  // Its name, and whether it is a user.

// Of each account and user directly beneath `within`.
std::map<Member, Days> UsageBeneath(const std::string& within, const std::vector<AssociationStanding>& standings,
                                    const pb::UsageReport& report, std::int64_t first_day) {
  std::map<std::string, std::string> branch_of;
  for (const AssociationStanding& standing : standings) {
    const pb::Association& each = standing.entry.association;
    if (!each.user().empty()) continue;
    if (each.parent() == within) branch_of[each.account()] = each.account();
    if (branch_of.contains(each.parent())) branch_of[each.account()] = branch_of[each.parent()];
  }
  std::map<Member, Days> usage;
  for (const pb::RollUp& row : report.usage()) {
    const auto day = static_cast<std::size_t>((row.start_time() - first_day) / kSecondsInADay);
    if (row.tres() != "billing" || day >= kDaysShown || (row.account() != within && !branch_of.contains(row.account())))
      continue;
    const Member member = row.account() == within ? Member(row.user(), true) : Member(branch_of[row.account()], false);
    usage[member].at(day) += static_cast<double>(row.seconds()) / 3600;
  }
  return usage;
}

Json BudgetsIn(const std::string& within, const std::vector<AssociationStanding>& standings) {
  Json budgets = Json::array();
  std::map<std::string, std::optional<double>> left;
  for (const AssociationStanding& standing : standings) {
    const Budget budget = BudgetOf(standing, left[ParentNameOf(standing.entry.association)], 1);
    if (budget.user.empty()) left[budget.account] = budget.left;
    const bool is_within = budget.account == within || Contains(standing.entry.ancestors, within);
    if (!budget.granted || !is_within || budgets.size() == kMostRowsShown) continue;
    budgets.push_back({{"account", budget.account},
                       {"user", budget.user},
                       {"granted", *budget.granted},
                       {"used", budget.used},
                       {"held", budget.held},
                       {"left", *budget.left}});
  }
  return budgets;
}

}  // namespace

OrRefusal<Json> AccountsPage(const WebCall& call) {
  const std::string within = call.Parameter("within").empty() ? std::string(kRootAccount) : call.Parameter("within");
  const Result<std::vector<AssociationStanding>> standings = AskForStandings();
  if (!standings) return Refuse(Refusal::OUT_OF_REACH, standings.error());
  const auto own = std::ranges::find(*standings, AssociationKey("", within, ""),
                                     [](const AssociationStanding& each) { return KeyOf(each.entry.association); });
  if (own == standings->end()) return Refuse(Refusal::INVALID_ACCOUNT, "there is no account " + Excerpt(within));
  pb::Request request;
  request.set_report_days(kDaysShown);
  const pb::Reply days = TRY(Ask(request));
  const std::int64_t first_day = (ToUnix(Now()) / kSecondsInADay + 1 - kDaysShown) * kSecondsInADay;
  std::map<Member, Days> usage = UsageBeneath(within, *standings, days.accounts().report(), first_day);

  std::vector<const AssociationStanding*> members;
  Json mine = Json::array();
  for (const AssociationStanding& each : *standings) {
    const pb::Association& association = each.entry.association;
    if (ParentNameOf(association) == within) members.push_back(&each);
    if (association.user() == call.user.name)
      mine.push_back({{"account", association.account()}, {"factor", each.share.factor}});
  }
  std::ranges::stable_sort(members, std::greater{},
                           [](const auto* each) { return std::pair(each->share.usage, each->share.shares); });
  Json rows = Json::array();
  for (const AssociationStanding* each : std::span(members).first(std::min(members.size(), kMostRowsShown))) {
    const pb::Association& association = each->entry.association;
    const bool is_user = !association.user().empty();
    const Member member(is_user ? association.user() : association.account(), is_user);
    rows.push_back({{"name", member.first},
                    {"is_user", is_user},
                    {"share", each->share.shares},
                    {"usage", each->share.usage},
                    {"days", usage[member]}});
  }
  Days all{};
  for (const auto& [member, each] : usage) std::ranges::transform(all, each, all.begin(), std::plus{});
  return Json{{"within", within},       {"above", own->entry.ancestors},
              {"first_day", first_day}, {"days", all},
              {"members", rows},        {"left_out", members.size() - rows.size()},
              {"mine", mine},           {"budgets", BudgetsIn(within, *standings)}};
}

}  // namespace sluice
