#include <fmt/format.h>

#include <set>

#include "cli/sacctmgr/draft.h"
#include "cli/sacctmgr/selection.h"
#include "cli/sacctmgr/settings.h"

namespace sluice {
namespace {

using Told = Result<std::string>;

Status CheckRest(const Clauses& conditions, const std::vector<Entry>& entries) {
  TRY(conditions.CheckAllTaken(" Unknown condition: "));
  if (entries.empty()) return Error{" Nothing deleted", "no record meets those conditions"};
  return Ok{};
}

bool RemoveName(google::protobuf::RepeatedPtrField<std::string>& names, const std::string& name) {
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return false;
  names.erase(found);
  return true;
}

// Returns their names.
Names DropUsersWithoutAccount(Draft& draft) {
  Names dropped;
  for (const auto& [name, user] : draft.users) {
    const auto first = draft.associations.lower_bound({name, "", ""});
    if (first == draft.associations.end() || first->second.user() != name) dropped.push_back(name);
  }
  for (const std::string& name : dropped) {
    draft.users.erase(name);
    for (auto& [key, account] : draft.accounts) RemoveName(*account.mutable_coordinators(), name);
  }
  return dropped;
}

Told DeleteUsers(Draft& draft, Clauses& conditions) {
  const std::vector<Entry> entries = SelectUsers(AssociationEntries(draft.original), conditions);
  TRY(CheckRest(conditions, entries));
  for (const Entry& entry : entries) draft.associations.erase(KeyOf(entry.association));
  const Names dropped = DropUsersWithoutAccount(draft);
  std::string lines;
  for (const Entry& entry : entries)
    lines += draft.users.contains(entry.user.name()) ? draft.LineFor(entry.association, 10) : "";
  return (lines.empty() ? "" : " Deleting user associations...\n" + lines) +
         (dropped.empty() ? "" : " Deleting users...\n" + Indented(dropped));
}

// With all that is beneath them.
Told DeleteAccounts(Draft& draft, Clauses& conditions) {
  const std::vector<Entry> all = AssociationEntries(draft.original);
  std::vector<Entry> entries = SelectAccounts(all, conditions);
  std::erase_if(entries, [](const Entry& entry) { return !entry.association.user().empty(); });
  TRY(CheckRest(conditions, entries));
  std::set<std::string> accounts;
  for (const Entry& entry : entries) accounts.insert(entry.account.name());
  for (const Entry& entry : all) {
    if (accounts.contains(ParentNameOf(entry.association))) accounts.insert(entry.account.name());
    if (accounts.contains(entry.account.name())) draft.associations.erase(KeyOf(entry.association));
  }
  for (const std::string& name : accounts) draft.accounts.erase(name);
  const Names dropped = DropUsersWithoutAccount(draft);
  return " Deleting accounts...\n" + Indented({accounts.begin(), accounts.end()}) +
         (dropped.empty() ? "" : " Deleting users (No Associations)...\n" + Indented(dropped));
}

Told DeleteQos(Draft& draft, Clauses& conditions) {
  const std::vector<Entry> entries = SelectQos(draft.original.directory(), conditions);
  TRY(CheckRest(conditions, entries));
  Names names;
  for (const Entry& entry : entries) {
    const std::string& name = names.emplace_back(entry.qos.name());
    draft.qos.erase(name);
    for (auto& [key, other] : draft.qos) RemoveName(*other.mutable_preempts(), name);
    for (auto& [key, association] : draft.associations) {
      if (Contains(association.qos(), name)) TRY(EditQosList(association, "-" + name));
      RemoveName(*association.mutable_qos(), "+" + name);
      RemoveName(*association.mutable_qos(), "-" + name);
    }
  }
  return " Deleting QOS(s)...\n" + Indented(names);
}

Told DeleteCoordinators(Draft& draft, Clauses& conditions) {
  const Names accounts = LowerEach(conditions.TakeList("Accounts,Acct", 2));
  const Names users = conditions.TakeNames("Names,Users");
  TRY(conditions.CheckAllTaken(" Unknown condition: "));
  std::string lines;
  for (auto& [name, account] : draft.accounts) {
    for (const std::string& user : Names(account.coordinators().begin(), account.coordinators().end())) {
      if (Allows(accounts, name) && Allows(users, user) && RemoveName(*account.mutable_coordinators(), user))
        lines += fmt::format("  U = {:9} A = {:10}\n", user, name);
    }
  }
  if (lines.empty()) return Error{" Nothing removed", "no coordinator meets those conditions"};
  return (users.empty() ? " Removing all users\n" : " Removing Coordinators with user name\n" + Indented(users)) +
         (accounts.empty() ? " From all accounts\n" : " From Account(s)\n" + Indented(accounts)) +
         " Removed Coordinators (sub accounts not listed)...\n" + lines;
}

constexpr std::pair<std::string_view, Told (*)(Draft&, Clauses&)> kDeleters[] = {{"Accounts,Acct", DeleteAccounts},
                                                                                 {"Coordinators", DeleteCoordinators},
                                                                                 {"QOS", DeleteQos},
                                                                                 {"Users", DeleteUsers}};

}  // namespace

Status DeleteEntities(const SacctmgrOptions& options, Words words) {
  const auto* entity = TRY(FindEntity(kDeleters, words, "delete"));
  return Commit(options, [&](Draft& draft) -> Told {
    Clauses conditions(words.subspan(1));
    TRY(draft.TakeCluster(conditions));
    if (conditions.empty()) return Error{" No conditions given to remove, not executing."};
    return entity->second(draft, conditions);
  });
}

}  // namespace sluice
