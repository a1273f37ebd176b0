#include "cli/sacctmgr/selection.h"

#include "cli/sacctmgr/settings.h"

namespace sluice {
namespace {

std::vector<Entry> Filter(std::vector<Entry> entries, Clauses& clauses, const std::function<Names()>& take_accounts,
                          const std::function<Names()>& take_users) {
  const bool beneath = clauses.TakeFlag("WithSubAccounts", 5);
  const bool only_defaults = clauses.TakeFlag("OnlyDefaults", 2);
  const Names parents = LowerEach(clauses.TakeList("Parents", 4));
  const Names partitions = clauses.TakeList("Partitions", 4);
  const Names qos = LowerEach(clauses.TakeList("QosLevel", 1));
  const Names default_qos = LowerEach(clauses.TakeList("DefaultQOS", 8));
  const Names ids = clauses.TakeList("IDs", 2);
  const Names accounts = LowerEach(take_accounts());
  const Names users = take_users();
  std::erase_if(entries, [&](const Entry& entry) {
    const pb::Association& association = entry.association;
    const bool in_account = Allows(accounts, association.account()) ||
                            (beneath && std::ranges::find_first_of(entry.ancestors, accounts) != entry.ancestors.end());
    return !(in_account && Allows(users, association.user()) && Allows(parents, association.parent()) &&
             Allows(partitions, association.partition()) && Allows(default_qos, association.default_qos()) &&
             Allows(ids, std::to_string(association.id())) &&
             (!only_defaults || entry.user.default_account() == association.account()) &&
             (qos.empty() || std::ranges::find_first_of(association.qos(), qos) != association.qos().end()));
  });
  return entries;
}

}  // namespace

std::vector<Entry> SelectAssociations(std::vector<Entry> entries, Clauses& clauses) {
  return Filter(
      std::move(entries), clauses, [&] { return clauses.TakeList("Accounts,Acct", 2); },
      [&] { return clauses.TakeList("Users", 1); });
}

std::vector<Entry> SelectUsers(std::vector<Entry> entries, Clauses& clauses) {
  const Names defaults = LowerEach(clauses.TakeList("DefaultAccount", 8));
  const std::optional<std::string> level = clauses.Take("AdminLevel", 2);
  std::erase_if(entries, [&](const Entry& entry) {
    return entry.user.name().empty() || !Allows(defaults, entry.user.default_account()) ||
           (level && !Abbreviates(*level, NameOf(entry.user.level())));
  });
  entries = Filter(
      std::move(entries), clauses, [&] { return clauses.TakeList("Accounts,Acct", 2); },
      [&] { return clauses.TakeNames("Names,Users"); });
  std::ranges::stable_sort(
      entries, {}, [](const Entry& entry) -> const auto& { return entry.user.name(); });
  return entries;
}

std::vector<Entry> SelectAccounts(std::vector<Entry> entries, Clauses& clauses) {
  const Names descriptions = LowerEach(clauses.TakeList("Descriptions", 1));
  const Names organizations = LowerEach(clauses.TakeList("Organizations", 1));
  std::erase_if(entries, [&](const Entry& entry) {
    return !Allows(descriptions, entry.account.description()) || !Allows(organizations, entry.account.organization());
  });
  entries = Filter(
      std::move(entries), clauses, [&] { return clauses.TakeNames("Names,Accounts,Acct"); },
      [&] { return clauses.TakeList("Users", 1); });
  std::ranges::stable_sort(
      entries, {}, [](const Entry& entry) -> const auto& { return entry.account.name(); });
  return entries;
}

std::vector<Entry> SelectQos(const pb::Directory& directory, Clauses& clauses) {
  const Names descriptions = LowerEach(clauses.TakeList("Descriptions", 1));
  const Names ids = clauses.TakeList("IDs", 2);
  const Names names = LowerEach(clauses.TakeNames("Names,QosLevel"));
  std::vector<Entry> entries;
  for (const pb::Qos& qos : directory.qos()) {
    if (Allows(names, qos.name()) && Allows(descriptions, qos.description()) && Allows(ids, std::to_string(qos.id())))
      entries.push_back({.qos = qos});
  }
  std::ranges::sort(entries, {}, [](const Entry& entry) { return entry.qos.id(); });
  return entries;
}

}  // namespace sluice
