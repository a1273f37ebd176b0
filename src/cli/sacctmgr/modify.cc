#include <fmt/format.h>

#include "cli/sacctmgr/draft.h"
#include "cli/sacctmgr/selection.h"
#include "cli/sacctmgr/settings.h"

namespace sluice {
namespace {

using Told = Result<std::string>;

Result<bool> TakeReset(Clauses& settings) {
  const std::optional<std::string> usage = settings.Take("RawUsage", 4);
  if (usage && usage != "0") return Error{" Raw usage can only be set to 0 (zero)"};
  return usage.has_value();
}

Status CheckRest(const Clauses& conditions, const Clauses& settings, const std::vector<Entry>& entries) {
  TRY(conditions.CheckAllTaken(" Unknown condition: ", "\n Use keyword 'set' to modify value"));
  TRY(settings.CheckAllTaken(" Unknown option: ", "\n Use keyword 'where' to modify condition"));
  if (entries.empty()) return Error{" Nothing modified", "no record meets those conditions"};
  return Ok{};
}

Told ModifyUsers(Draft& draft, Clauses& conditions, Clauses& settings) {
  const Edits<pb::User> of_user(settings);
  const Edits<pb::Association> of_association(settings);
  const bool resets = TRY(TakeReset(settings));
  const std::vector<Entry> entries = SelectUsers(AssociationEntries(draft.original), conditions);
  TRY(CheckRest(conditions, settings, entries));
  Names users;
  std::string lines;
  for (const Entry& entry : entries) {
    if (users.empty() || users.back() != entry.user.name())
      TRY(of_user.ApplyTo(draft.users[users.emplace_back(entry.user.name())]));
    pb::Association& association = draft.associations[KeyOf(entry.association)];
    TRY(of_association.ApplyTo(association));
    if (resets) *draft.cleared.add_associations() = association;
    lines += draft.LineFor(association);
  }
  return (of_user.empty() ? "" : " Modified users...\n" + Indented(users)) +
         (of_association.empty() && !resets ? "" : " Modified user associations...\n" + lines);
}

void ResetAllWithin(Draft& draft, const std::string& account) {
  for (const auto& [key, beneath] : draft.associations) {
    if (draft.IsWithin(beneath.account(), account)) *draft.cleared.add_associations() = beneath;
  }
}

Told ModifyAccounts(Draft& draft, Clauses& conditions, Clauses& settings) {
  const Edits<pb::Association> of_association(settings);
  const Edits<pb::Account> of_account(settings);
  const std::optional<std::string> parent = settings.Take("Parent", 3);
  const bool resets = TRY(TakeReset(settings));
  std::vector<Entry> entries = SelectAccounts(AssociationEntries(draft.original), conditions);
  std::erase_if(entries, [](const Entry& entry) { return !entry.association.user().empty(); });
  TRY(CheckRest(conditions, settings, entries));
  Names accounts;
  std::string lines;
  for (const Entry& entry : entries) {
    const std::string& name = accounts.emplace_back(entry.account.name());
    TRY(of_account.ApplyTo(draft.accounts[name]));
    pb::Association& association = draft.associations[KeyOf(entry.association)];
    lines += fmt::format("  C = {:10} A = {}{}\n", entry.cluster, name,
                         association.parent().empty() ? "" : " of " + association.parent());
    TRY(of_association.ApplyTo(association));
    if (parent) association.set_parent(Lower(*parent));
    if (resets) ResetAllWithin(draft, name);
  }
  return (of_account.empty() ? "" : " Modified accounts...\n" + Indented(accounts)) +
         (of_association.empty() && !parent && !resets ? "" : " Modified account associations...\n" + lines);
}

// The cluster's settings are those of the account root.
Told ModifyCluster(Draft& draft, Clauses& conditions, Clauses& settings) {
  const bool is_meant = Allows(LowerEach(conditions.TakeNames("Names")), draft.original.cluster());
  TRY(conditions.CheckAllTaken(" Unknown condition: "));
  Clauses root(Names{is_meant ? std::string(kRootAccount) : ""});
  return ModifyAccounts(draft, root, settings);
}

Told ModifyQos(Draft& draft, Clauses& conditions, Clauses& settings) {
  const Edits<pb::Qos> edits(settings);
  const bool resets = TRY(TakeReset(settings));
  const std::vector<Entry> entries = SelectQos(draft.original.directory(), conditions);
  TRY(CheckRest(conditions, settings, entries));
  Names names;
  for (const Entry& entry : entries) {
    TRY(edits.ApplyTo(draft.qos[names.emplace_back(entry.qos.name())]));
    if (resets) *draft.cleared.add_qos() = entry.qos;
  }
  return " Modified qos...\n" + Indented(names);
}

constexpr std::pair<std::string_view, Told (*)(Draft&, Clauses&, Clauses&)> kModifiers[] = {
    {"Accounts,Acct", ModifyAccounts}, {"Clusters", ModifyCluster}, {"QOS", ModifyQos}, {"Users", ModifyUsers}};

}  // namespace

Status ModifyEntities(const SacctmgrOptions& options, Words words) {
  const auto* entity = TRY(FindEntity(kModifiers, words, "modify"));
  return Commit(options, [&](Draft& draft) -> Told {
    auto [conditions, settings] = Clauses::WhereAndSet(words.subspan(1));
    if (settings.empty()) return Error{" You didn't give me anything to set", "add: set KEY=VALUE"};
    TRY(draft.TakeCluster(conditions));
    return entity->second(draft, conditions, settings);
  });
}

}  // namespace sluice
