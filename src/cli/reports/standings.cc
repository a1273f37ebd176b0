#include "cli/reports/standings.h"

#include <unistd.h>

#include <map>

#include <cmath>
#include "cli/client.h"
#include "model/tres_list.h"
#include "os/users.h"

namespace sluice {
namespace {

// The controller leaves out what is 0.
void ListTracked(const pb::DirectoryListing& listing, google::protobuf::RepeatedPtrField<pb::TresAmount>& amounts) {
  for (const std::string& gres : listing.tres()) {
    if (AmountIn(amounts, gres) == 0) AddAmount(amounts, gres, 0);
  }
}

}  // namespace

Result<std::vector<AssociationStanding>> AskForStandings() {
  pb::Request request;
  request.mutable_list_balances();
  const OrRefusal<pb::Reply> reply = Ask(request);
  if (!reply) return ToError(reply.error());
  std::map<std::uint32_t, pb::Balance> balances;
  for (const pb::Balance& balance : reply->accounts().association_balances()) balances[balance.id()] = balance;
  std::vector<Entry> entries = AssociationEntries(reply->accounts());
  std::vector<const pb::Association*> associations;
  associations.reserve(entries.size());
  for (const Entry& entry : entries) associations.push_back(&entry.association);
  const std::vector<FairShare> shares = RankByFairTree(associations, [&](const pb::Association& association) {
    return AmountIn(balances[association.id()].used_seconds(), kUsageTres);
  });
  std::vector<AssociationStanding> standings;
  for (std::size_t at = 0; at < entries.size(); ++at) {
    const std::uint32_t id = entries[at].association.id();
    ListTracked(reply->accounts(), *balances[id].mutable_used_seconds());
    ListTracked(reply->accounts(), *balances[id].mutable_promised_seconds());
    const pb::TreePlace& told = balances[id].place();
    const FairShare share =
        balances[id].has_place() ? FairShare{told.shares(), told.usage(), told.level(), told.factor()} : shares[at];
    standings.push_back({std::move(entries[at]), std::move(balances[id]), share});
  }
  return standings;
}

std::string OwnUserName() {
  const std::optional<SystemUser> user = FindUser(getuid());
  return user ? user->name : std::to_string(getuid());
}

Budget BudgetOf(const AssociationStanding& standing, std::optional<double> left_above, double step) {
  const auto rounded = [&](double minutes) { return std::round(minutes / step) * step; };
  const pb::Association& association = standing.entry.association;
  Budget budget{association.account(),
                association.user(),
                std::nullopt,
                rounded(AmountIn(standing.balance.used_seconds(), "billing") / 60),
                rounded(AmountIn(standing.balance.promised_seconds(), "billing") / 60),
                left_above};
  for (const pb::Limit& limit : association.limits()) {
    if (limit.kind() != pb::Limit::GRP_TRES_MINUTES || limit.tres() != "billing") continue;
    budget.granted = rounded(static_cast<double>(limit.value()));
    budget.left = std::clamp(*budget.granted - budget.used - budget.held, 0.0, left_above.value_or(*budget.granted));
  }
  return budget;
}

}  // namespace sluice
