#include <map>
#include <set>

#include "cli/json_output.h"
#include "cli/listing/tres_fields.h"
#include "cli/sacctmgr/actions.h"
#include "cli/sacctmgr/directory_json.h"
#include "cli/sacctmgr/selection.h"
#include "model/accounts.h"
#include "os/users.h"

namespace sluice {
namespace {

struct Listing {
  std::vector<Entry> entries;
  std::string format;
};

// What a kind of record is listed from.
struct Source {
  const pb::Directory& directory;
  std::vector<Entry> associations;
  bool with_associations;
  bool with_coordinators;
};

// Of an account, with those of the accounts above it.
std::map<std::string, std::set<std::string>> CoordinatorsIn(const std::vector<Entry>& tree) {
  std::map<std::string, std::set<std::string>> coordinators;
  for (const Entry& entry : tree) {
    if (!entry.association.user().empty()) continue;
    std::set<std::string>& own = coordinators[entry.account.name()] = coordinators[entry.association.parent()];
    own.insert(entry.account.coordinators().begin(), entry.account.coordinators().end());
  }
  return coordinators;
}

template <class Record>
void KeepOneForEach(std::vector<Entry>& entries, Record Entry::*record) {
  const auto are_one = [&](const Entry& a, const Entry& b) { return (a.*record).name() == (b.*record).name(); };
  entries.erase(std::unique(entries.begin(), entries.end(), are_one), entries.end());
  for (Entry& entry : entries) {
    Entry bare;
    bare.*record = entry.*record;
    entry = std::move(bare);
  }
}

Listing ListAssociations(const Source& source, Clauses& clauses) {
  return {SelectAssociations(source.associations, clauses),
          "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins,MaxJobs,MaxTRES,"
          "MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins"};
}

Listing ListUsers(const Source& source, Clauses& clauses) {
  Listing listing{SelectUsers(source.associations, clauses), "User,DefaultAccount,AdminLevel"};
  if (source.with_associations) {
    listing.format +=
        ",Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,"
        "DefaultQOS";
  } else {
    KeepOneForEach(listing.entries, &Entry::user);
  }
  if (source.with_coordinators) listing.format += ",Coordinators";
  std::map<std::string, Names> coordinated;
  for (const auto& [account, users] : CoordinatorsIn(source.associations)) {
    for (const std::string& user : users) coordinated[user].push_back(account);
  }
  for (Entry& entry : listing.entries) entry.coordination = coordinated[entry.user.name()];
  return listing;
}

Listing ListAccounts(const Source& source, Clauses& clauses) {
  Listing listing{SelectAccounts(source.associations, clauses), "Account,Description,Organization"};
  if (source.with_associations) {
    listing.format +=
        ",Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,GrpCPUMins,MaxJobs,"
        "MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS";
  } else {
    KeepOneForEach(listing.entries, &Entry::account);
  }
  if (source.with_coordinators) listing.format += ",Coordinators";
  auto coordinators = CoordinatorsIn(source.associations);
  for (Entry& entry : listing.entries)
    std::ranges::copy(coordinators[entry.account.name()], std::back_inserter(entry.coordination));
  return listing;
}

Listing ListCluster(const Source& source, Clauses& clauses) {
  const Entry& root = source.associations.front();
  return {Allows(LowerEach(clauses.TakeNames("Names")), root.cluster) ? std::vector{root} : std::vector<Entry>(),
          "Cluster,ControlHost,ControlPort,RPC,Share,GrpJobs,GrpTRES,GrpSubmit,MaxJobs,MaxTRES,MaxSubmit,MaxWall,QOS,"
          "DefaultQOS"};
}

Listing ListQos(const Source& source, Clauses& clauses) {
  return {SelectQos(source.directory, clauses),
          "Name,Priority,GraceTime,Preempt,PreemptExemptTime,PreemptMode,Flags%40,UsageThreshold,UsageFactor,GrpTRES,"
          "GrpTRESMins,"
          "GrpTRESRunMins,GrpJobs,GrpSubmit,GrpWall,MaxTRES,MaxTRESPerNode,MaxTRESMins,MaxWall,MaxTRESPU,MaxJobsPU,"
          "MaxSubmitPU,"
          "MaxTRESPA,MaxTRESRunMinsPA,MaxTRESRunMinsPU,MaxJobsPA,MaxSubmitPA,MinTRES"};
}

template <void (*write)(const pb::DirectoryListing&, const std::vector<Entry>&, JsonWriter&)>
Status PrintAsJson(const SacctmgrOptions& options, const pb::DirectoryListing& found,
                   const std::vector<Entry>& entries) {
  options.put_json(found.cluster(), [&](JsonWriter& json) { write(found, entries, json); });
  return Ok{};
}

Status PrintClusterAsJson(const SacctmgrOptions& options, const pb::DirectoryListing& found,
                          const std::vector<Entry>& entries) {
  const OrRefusal<pb::ClusterListing> cluster = AskForCluster();
  if (!cluster) return AsSacctmgrWordsIt(cluster.error());
  options.put_json(found.cluster(), [&](JsonWriter& json) { WriteClusters(found, *cluster, entries, json); });
  return Ok{};
}

template <Listing (*list)(const Source&, Clauses&), auto print_as_json>
Status ShowRecords(const SacctmgrOptions& options, Clauses& clauses) {
  const pb::DirectoryListing found = TRY(AskForDirectory());
  const bool tree = clauses.TakeFlag("Tree", 4);
  const bool raw_qos = clauses.TakeFlag("WithRawQOSLevel", 5);
  const bool only_own = clauses.TakeFlag("WOPLimits", 4) || raw_qos;
  clauses.TakeFlag("WithDeleted", 5);  // What is deleted is only in the log of transactions.
  const Source source{found.directory(), AssociationEntries(found, only_own ? Inherited::kNo : Inherited::kYes),
                      clauses.TakeFlag("WithAssoc", 5) || options.with_associations || options.json,
                      clauses.TakeFlag("WithCoordinators", 5)};
  const std::optional<std::string> format = clauses.Take("Format", 1);
  const bool is_here = Allows(LowerEach(clauses.TakeList("Clusters", 1)), found.cluster());
  Listing listing = list(source, clauses);
  if (!is_here) listing.entries.clear();
  TRY(clauses.CheckAllTaken(" Unknown condition: "));
  if (options.json) return print_as_json(options, found, listing.entries);
  return PrintEntries(listing.entries, format.value_or(listing.format), options.style, tree);
}

Status ShowTres(const SacctmgrOptions& options, Clauses& clauses) {
  const Names types = LowerEach(clauses.TakeList("Types", 1));
  const Names ids = clauses.TakeList("IDs", 1);
  const std::string format = clauses.Take("Format", 1).value_or("Type,Name%15,ID");
  const Names names = clauses.TakeNames("Names");
  TRY(clauses.CheckAllTaken(" Unknown condition: "));
  const pb::DirectoryListing found = TRY(AskForDirectory());
  std::vector<TresCount> rows = EveryTres(found.tres());
  std::erase_if(rows, [&](const TresCount& row) {
    return !Allows(types, row.type) || !Allows(names, row.name) || !Allows(ids, std::to_string(row.id));
  });
  if (!options.json) return PrintTable(TresFields(), format, rows, options.style);
  options.put_json(found.cluster(), [&](JsonWriter& json) { WriteTres(rows, json.Key("TRES")); });
  return Ok{};
}

Status ShowProblems(const SacctmgrOptions& options, Clauses& clauses) {
  struct Problem {
    std::string account;
    std::string user;
    std::string text;
  };
  const std::string format = clauses.Take("Format", 1).value_or("Cluster,Account,User,Problem");
  clauses.Take("Clusters", 1);
  TRY(clauses.CheckAllTaken(" Unknown condition: "));
  const pb::DirectoryListing found = TRY(AskForDirectory());
  std::set<std::string> parents;
  for (const pb::Association& association : found.directory().associations()) parents.insert(ParentNameOf(association));
  std::vector<Problem> rows;
  for (const pb::Account& account : found.directory().accounts()) {
    if (!parents.contains(account.name())) rows.push_back({account.name(), "", "Account has no users"});
  }
  for (const pb::User& user : found.directory().users()) {
    if (!FindUser(user.name())) rows.push_back({"", user.name(), "User does not have a uid"});
  }
  return PrintTable<Problem>({{"Account,Acct", {"Account", 10}, [](const Problem& row) { return row.account; }},
                              {"Cluster", {"Cluster", 10}, [&](const Problem&) { return found.cluster(); }},
                              {"Problem", {"Problem", 40}, [](const Problem& row) { return row.text; }},
                              {"User", {"User", 10}, [](const Problem& row) { return row.user; }}},
                             format, rows, options.style);
}

// A job leaves the queue and enters the history in one commit, so the two cannot disagree.
Status ShowRunawayJobs(const SacctmgrOptions& options, Clauses& /*clauses*/) {
  const pb::DirectoryListing found = TRY(AskForDirectory());
  if (!options.style.no_header) Print("Runaway Jobs: No runaway jobs found on cluster " + found.cluster() + "\n");
  return Ok{};
}

template <Status (*show)(const SacctmgrOptions&, Clauses&)>
Status OnlyAsText(const SacctmgrOptions& options, Clauses& clauses) {
  if (!options.json) return show(options, clauses);
  return Error{"sacctmgr: error: --json is not supported for this listing",
               "it is for accounts, associations, clusters, qos, tres and users; -P prints the others for a program"};
}

constexpr std::pair<std::string_view, Status (*)(const SacctmgrOptions&, Clauses&)> kListers[] = {
    {"Accounts,Acct", ShowRecords<ListAccounts, PrintAsJson<WriteAccounts>>},
    {"Associations", ShowRecords<ListAssociations, PrintAsJson<WriteAssociations>>},
    {"Clusters", ShowRecords<ListCluster, PrintClusterAsJson>},
    {"Events", OnlyAsText<ShowEvents>},
    {"Problems", OnlyAsText<ShowProblems>},
    {"QOS", ShowRecords<ListQos, PrintAsJson<WriteQos>>},
    {"RunawayJobs,OrphanJobs", OnlyAsText<ShowRunawayJobs>},
    {"Transactions,Txn", OnlyAsText<ShowTransactions>},
    {"TRES", ShowTres},
    {"Users", ShowRecords<ListUsers, PrintAsJson<WriteUsers>>}};

}  // namespace

Status ShowEntities(const SacctmgrOptions& options, Words words) {
  const auto* entity = TRY(FindEntity(kListers, words, "list"));
  Clauses clauses(words.subspan(1));
  return entity->second(options, clauses);
}

}  // namespace sluice
