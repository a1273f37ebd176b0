#include <fmt/format.h>

#include "cli/sacctmgr/draft.h"
#include "cli/sacctmgr/settings.h"

namespace sluice {
namespace {

using Told = Result<std::string>;

std::string Listed(std::string_view title, const Settings& settings, int width) {
  std::string text(settings.empty() ? "" : title);
  for (const auto& [name, value] : settings)
    text += fmt::format("  {:{}} = {}\n", name == "DefaultQOS" ? "DefQOS" : name, width, value);
  return text;
}

Told AddAccounts(Draft& draft, Clauses& clauses) {
  pb::Association association;
  pb::Account given;
  TRY(Edits<pb::Association>(clauses).ApplyTo(association));
  TRY(Edits<pb::Account>(clauses).ApplyTo(given));
  Settings settings = SettingsOf(association);
  const std::optional<std::string> parent = clauses.Take("Parent", 3);
  association.set_parent(Lower(parent.value_or(std::string(kRootAccount))));
  if (parent) settings["Parent"] = association.parent();
  const Names names = LowerEach(clauses.TakeNames("Names,Accounts,Acct"));
  TRY(clauses.CheckAllTaken(" Unknown option: "));
  if (names.empty()) return Error{" Need name of account to add.", "write sacctmgr add account NAME"};

  Names added;
  std::string lines;
  for (const std::string& name : names) {
    if (draft.accounts.contains(name)) continue;
    pb::Account& account = draft.accounts[added.emplace_back(name)] = given;
    account.set_name(name);
    if (account.description().empty()) account.set_description(name);
    if (account.organization().empty())
      account.set_organization(association.parent() == kRootAccount ? name : association.parent());
    association.set_account(name);
    lines += draft.LineFor(draft.associations[KeyOf(association)] = association);
  }
  if (added.empty())
    return Error{fmt::format(" Already existing account {} on cluster {}", names.front(), draft.original.cluster())};
  return fmt::format(
      " Adding Account(s)\n{} Settings\n  Description     = {}\n  Organization    = {}\n Associations =\n{}{}",
      Indented(added), given.description().empty() ? "Account Name" : given.description(),
      given.organization().empty() ? "Parent/Account Name" : given.organization(), lines,
      Listed(" Settings\n", settings, 13));
}

Told AddUsers(Draft& draft, Clauses& clauses) {
  pb::Association association;
  pb::User given;
  TRY(Edits<pb::Association>(clauses).ApplyTo(association));
  const Edits<pb::User> user_edits(clauses);
  TRY(user_edits.ApplyTo(given));
  Names accounts = LowerEach(clauses.TakeList("Accounts,Acct", 2));
  Names partitions = clauses.TakeList("Partitions", 3);
  const Names names = clauses.TakeNames("Names,Users");
  TRY(clauses.CheckAllTaken(" Unknown option: "));
  if (accounts.empty()) accounts.push_back(given.default_account());
  if (accounts.front().empty()) return Error{" Need name of account or wckey to add.", "write Account=NAME"};
  if (names.empty()) return Error{" Need name of user to add.", "write sacctmgr add user NAME Account=NAME"};
  if (partitions.empty()) partitions.emplace_back();

  Names added;
  std::string lines;
  for (const std::string& name : names) {
    const auto [user, is_new] = draft.users.try_emplace(name);
    if (is_new) {
      user->second.set_name(added.emplace_back(name));
      user->second.set_default_account(accounts.front());
    }
    TRY(user_edits.ApplyTo(user->second));
    association.set_user(name);
    for (const std::string& account : accounts) {
      association.set_account(account);
      for (const std::string& partition : partitions) {
        association.set_partition(partition);
        if (draft.associations.emplace(KeyOf(association), association).second) lines += draft.LineFor(association);
      }
    }
  }
  if (lines.empty()) return Error{" Nothing new added."};
  const std::string of_users = added.empty()
                                   ? ""
                                   : fmt::format(" Adding User(s)\n{} Settings\n  Default Account = {}\n",
                                                 Indented(added), draft.users[added.front()].default_account());
  return of_users + " Associations =\n" + lines + Listed(" Non Default Settings\n", SettingsOf(association), 13);
}

Told AddQos(Draft& draft, Clauses& clauses) {
  pb::Qos given;
  TRY(Edits<pb::Qos>(clauses).ApplyTo(given));
  const Names names = LowerEach(clauses.TakeNames("Names"));
  TRY(clauses.CheckAllTaken(" Unknown option: "));
  if (names.empty()) return Error{" Need name of QOS to add.", "write sacctmgr add qos NAME"};
  Names added;
  for (const std::string& name : names) {
    if (draft.qos.contains(name)) continue;
    pb::Qos& qos = draft.qos[added.emplace_back(name)] = given;
    qos.set_name(name);
    if (qos.description().empty()) qos.set_description(name);
  }
  if (added.empty()) return Error{" Nothing new added."};
  given.clear_description();
  return fmt::format(" Adding QOS(s)\n{} Settings\n  Description    = {}\n{}", Indented(added),
                     draft.qos[added.front()].description(), Listed("", SettingsOf(given), 24));
}

Told AddCoordinators(Draft& draft, Clauses& clauses) {
  const Names accounts = LowerEach(clauses.TakeList("Accounts,Acct", 2));
  const Names names = clauses.TakeNames("Names,Users");
  TRY(clauses.CheckAllTaken(" Unknown option: "));
  if (accounts.empty() || names.empty())
    return Error{" You need to specify conditions to add the coordinator.", "write Account=NAMES Names=USERS"};
  for (const std::string& account : accounts) {
    if (!draft.accounts.contains(account))
      return Error{fmt::format(" This account '{}' doesn't exist.", Excerpt(account))};
    for (const std::string& name : names) {
      if (!Contains(draft.accounts[account].coordinators(), name)) draft.accounts[account].add_coordinators(name);
    }
  }
  return fmt::format(" Adding Coordinator User(s)\n{} To Account(s) and all sub-accounts\n{}", Indented(names),
                     Indented(accounts));
}

Told AddCluster(Draft& draft, Clauses& clauses) {
  const std::string& own = draft.original.cluster();
  if (Contains(LowerEach(clauses.TakeNames("Names")), own))
    return Error{fmt::format(" This cluster {} already exists.  Not adding.", own)};
  return Error{" Only one cluster is supported.", "slurm.conf's ClusterName names it, and it is " + own};
}

constexpr std::pair<std::string_view, Told (*)(Draft&, Clauses&)> kAdders[] = {{"Accounts,Acct", AddAccounts},
                                                                               {"Clusters", AddCluster},
                                                                               {"Coordinators", AddCoordinators},
                                                                               {"QOS", AddQos},
                                                                               {"Users", AddUsers}};

}  // namespace

Status AddEntities(const SacctmgrOptions& options, Words words) {
  const auto* entity = TRY(FindEntity(kAdders, words, "add"));
  return Commit(options, [&](Draft& draft) -> Told {
    Clauses clauses(words.subspan(1));
    TRY(draft.TakeCluster(clauses));
    return entity->second(draft, clauses);
  });
}

}  // namespace sluice
