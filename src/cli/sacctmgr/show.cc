#include <map>

#include "cli/sacctmgr/actions.h"
#include "cli/sacctmgr/clauses.h"
#include "model/text.h"

namespace sluice {
namespace {

using Names = std::vector<std::string>;

struct Selection {
  std::vector<Entry> entries;
  std::string format;
};

bool Allows(const Names& wanted, const std::string& name) { return wanted.empty() || Contains(wanted, name); }

// The associations that pass the conditions among `clauses`.
std::vector<Entry> SelectAssociations(const pb::DirectoryListing& listing, Clauses& clauses, const Names& accounts,
                                      const Names& users) {
  const bool beneath = clauses.TakeFlag("WithSubAccounts", 5);
  const bool only_defaults = clauses.TakeFlag("OnlyDefaults", 2);
  const Names parents = LowerEach(clauses.TakeList("Parents", 4));
  const Names partitions = clauses.TakeList("Partitions", 4);
  const Names qos = LowerEach(clauses.TakeList("QosLevel", 1));
  std::vector<Entry> entries = AssociationEntries(listing);
  std::erase_if(entries, [&](const Entry& entry) {
    const pb::Association& association = entry.association;
    const bool in_account = Allows(accounts, association.account()) ||
                            (beneath && std::ranges::any_of(entry.ancestors, [&](const std::string& above) {
                               return Contains(accounts, above);
                             }));
    return !(in_account && Allows(users, association.user()) && Allows(parents, association.parent()) &&
             Allows(partitions, association.partition()) &&
             (!only_defaults || entry.user.default_account() == association.account()) &&
             (qos.empty() || std::ranges::find_first_of(association.qos(), qos) != association.qos().end()));
  });
  return entries;
}

Selection ListAssociations(const pb::DirectoryListing& listing, Clauses& clauses, bool /*with_associations*/) {
  const Names accounts = LowerEach(clauses.TakeList("Accounts,Acct", 2));
  return {SelectAssociations(listing, clauses, accounts, clauses.TakeList("Users", 1)),
          "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES,"
          "MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins"};
}

Selection ListUsers(const pb::DirectoryListing& listing, Clauses& clauses, bool with_associations) {
  const Names defaults = LowerEach(clauses.TakeList("DefaultAccount", 8));
  const Names accounts = LowerEach(clauses.TakeList("Accounts,Acct", 2));
  Selection selection{SelectAssociations(listing, clauses, accounts, {}), "User,DefaultAccount,AdminLevel"};
  const Names names = clauses.TakeNames("Names,Users");
  std::erase_if(selection.entries, [&](const Entry& entry) {
    return entry.user.name().empty() || !Allows(names, entry.user.name()) ||
           !Allows(defaults, entry.user.default_account());
  });
  const auto name_of = [](const Entry& entry) { return entry.user.name(); };
  std::ranges::stable_sort(selection.entries, {}, name_of);
  if (with_associations) {
    selection.format +=
        ",Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,"
        "DefaultQOS";
  } else {
    const auto same = [&](const Entry& a, const Entry& b) { return name_of(a) == name_of(b); };
    selection.entries.erase(std::unique(selection.entries.begin(), selection.entries.end(), same),
                            selection.entries.end());
    for (Entry& entry : selection.entries) entry = {.user = entry.user};
  }
  return selection;
}

Selection ListAccounts(const pb::DirectoryListing& listing, Clauses& clauses, bool with_associations) {
  const Names descriptions = LowerEach(clauses.TakeList("Descriptions", 1));
  const Names organizations = LowerEach(clauses.TakeList("Organizations", 1));
  std::multimap<std::string, Entry> members;
  for (Entry& entry : SelectAssociations(listing, clauses, {}, clauses.TakeList("Users", 1)))
    members.emplace(entry.association.account(), entry);
  const Names names = LowerEach(clauses.TakeNames("Names,Accounts,Acct"));

  Selection selection{{}, "Account,Description,Organization"};
  for (const pb::Account& account : listing.directory().accounts()) {
    if (!Allows(names, account.name()) || !Allows(descriptions, account.description()) ||
        !Allows(organizations, account.organization()))
      continue;
    for (auto [member, end] = members.equal_range(account.name()); member != end; ++member) {
      selection.entries.emplace_back(with_associations ? member->second : Entry{}).account = account;
      if (!with_associations) break;
    }
  }
  std::ranges::stable_sort(selection.entries, {}, [](const Entry& entry) { return entry.account.name(); });
  if (with_associations) {
    selection.format +=
        ",Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,GrpCPUMins,MaxJobs,"
        "MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS";
  }
  return selection;
}

Selection ListQos(const pb::DirectoryListing& listing, Clauses& clauses, bool /*with_associations*/) {
  const Names names = LowerEach(clauses.TakeNames("Names,QosLevel"));
  Selection selection{
      {},
      "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags%40,UsageThreshold,UsageFactor,"
      "GrpTRES,GrpTRESMins,"
      "GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,MaxJobsPU,"
      "MaxSubmitPU,"
      "MaxTRESPA,MaxTRESRunMinsPA,MaxTRESRunMinsPU,MaxJobsPA,MaxSubmitPA,MinTRES"};
  for (const pb::Qos& qos : listing.directory().qos()) {
    if (Allows(names, qos.name())) selection.entries.push_back({.qos = qos});
  }
  std::ranges::sort(selection.entries, {}, [](const Entry& entry) { return entry.qos.id(); });
  return selection;
}

constexpr std::pair<std::string_view, Selection (*)(const pb::DirectoryListing&, Clauses&, bool)> kEntities[] = {
    {"Accounts,Acct", ListAccounts}, {"Associations", ListAssociations}, {"QOS", ListQos}, {"Users", ListUsers}};

}  // namespace

Status ShowEntities(const SacctmgrOptions& options, Words words) {
  const auto* entity = std::ranges::find_if(
      kEntities, [&](const auto& row) { return !words.empty() && NamesOneOf(words.front(), row.first, 1); });
  if (entity == std::end(kEntities))
    return Error{"No valid entity in list command", "what can be shown: account, association, qos, user"};
  pb::Request request;
  request.mutable_list_accounts();
  const pb::DirectoryListing listing = TRY(AskAboutAccounts(request));

  Clauses clauses(words.subspan(1));
  const bool tree = clauses.TakeFlag("Tree", 4);
  const bool with_associations = clauses.TakeFlag("WithAssoc", 5) || options.with_associations;
  const Names clusters = LowerEach(clauses.TakeList("Clusters", 1));
  const Names format = clauses.TakeList("Format", 1);
  Selection selection = entity->second(listing, clauses, with_associations);
  TRY(clauses.CheckAllTaken(" Unknown condition: "));
  if (!Allows(clusters, listing.cluster())) selection.entries.clear();
  for (Entry& entry : selection.entries) entry.indented = tree;
  return PrintEntries(selection.entries, format.empty() ? SplitList(selection.format) : format, options.style, tree);
}

}  // namespace sluice
