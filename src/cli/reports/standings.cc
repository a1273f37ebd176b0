#include "cli/reports/standings.h"

#include <unistd.h>

#include <map>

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
    standings.push_back({std::move(entries[at]), std::move(balances[id]), shares[at]});
  }
  return standings;
}

std::string OwnUserName() {
  const std::optional<SystemUser> user = FindUser(getuid());
  return user ? user->name : std::to_string(getuid());
}

}  // namespace sluice
