#include "cli/sacctmgr/directory_json.h"

#include <map>
#include <set>

#include "cli/listing/tres_fields.h"
#include "cli/sacctmgr/limits.h"
#include "model/accounts.h"
#include "model/hostlist.h"
#include "model/tres_list.h"

namespace sluice {
namespace {

using enum JsonForm;
using Row = const Entry&;

// "/science/physics/0-ada/"
Cell Lineage(Row e) {
  std::string path = "/";
  for (const std::string& account : e.ancestors) path += account == kRootAccount ? "" : account + "/";
  if (e.association.user().empty()) return e.ancestors.empty() ? path : path + e.association.account() + "/";
  path += "0-" + e.association.user() + "/";
  return e.association.partition().empty() ? path : path + e.association.partition() + "/";
}

// Those that sacctmgr can print are in its tables. A `link` is how one record names an association.
constexpr JsonField<Entry> kOnlyInJson[] = {
    {"association.is_default", kBoolean,
     [](Row e) { return TruthCell(e.user.default_account() == e.association.account()); }},
    {"association.lineage", kText, Lineage},
    {"user.default.wckey,user.old_name"},
    {"account.flags,association.accounting,association.flags,association.max.tres.minutes.total,cluster.flags,user."
     "flags,"
     "user.wckeys",
     kList},
    {"user.default.qos", kInteger},
    {"association.max.jobs.accruing,association.max.jobs.per.accruing,association.min.priority_threshold,"
     "qos.limits.max.accruing.per.account,qos.limits.max.accruing.per.user,qos.limits.max.active_jobs.accruing,"
     "qos.limits.min.priority_threshold",
     kOrInfinite},
};

JsonShape<Entry> ShapeOfEntry(std::string_view kind) { return {EntryFields(false), kOnlyInJson, kind}; }

void WriteLimit(const LimitField& field, const Limits& limits, const TrackedGres& tracked, JsonWriter& json) {
  std::vector<TresCount> counts;
  for (const pb::Limit& limit : limits) {
    if (limit.kind() == field.kind) counts.push_back(TresCount::Of(limit.tres(), limit.value(), tracked));
  }
  if (field.form != LimitField::Form::kTres)
    return WriteCell(counts.empty() ? NotAvailable{} : NumberCell(counts.front().count), kOrInfinite, json);
  std::ranges::stable_sort(counts, {}, &TresCount::id);
  WriteTres(counts, json);
}

template <class Record>
JsonShape<Entry> ShapeWithLimits(std::string_view kind, Record Entry::*record, const TrackedGres& tracked) {
  JsonShape<Entry> shape = ShapeOfEntry(kind);
  for (const LimitField& field : LimitFields()) {
    shape.AddWriter(field.json_paths, [&field, &tracked, record](Row e, JsonWriter& json) {
      WriteLimit(field, (e.*record).limits(), tracked, json);
    });
  }
  return shape;
}

// Each account or user once, with its associations and whom or what it coordinates.
template <class Record>
void WriteWithLinks(std::string_view kind, Record Entry::*record, const pb::DirectoryListing& listing,
                    const std::vector<Entry>& entries, JsonWriter& json) {
  std::set<std::pair<std::string, std::string>> appointments;  // Not those that an account has from above.
  for (const pb::Account& account : listing.directory().accounts()) {
    for (const std::string& user : account.coordinators()) appointments.emplace(account.name(), user);
  }
  const auto write_coordination = [&](const std::string& own, const std::string& other) {
    json.Object([&] {
      json.Key("name").Text(other);
      json.Key("direct").Boolean(
          appointments.contains(std::is_same_v<Record, pb::Account> ? std::pair(own, other) : std::pair(other, own)));
    });
  };
  const JsonShape<Entry> shape = ShapeOfEntry(kind);
  const JsonShape<Entry> link = ShapeOfEntry("link.");
  json.List([&] {
    for (auto first = entries.begin(), end = first; first != entries.end(); first = end) {
      const std::string& name = ((*first).*record).name();
      end = std::find_if(first, entries.end(), [&](Row e) { return (e.*record).name() != name; });
      json.Object([&] {
        shape.WriteMembers(*first, json);
        link.WriteList(std::span(first, end), json.Key("associations"));
        json.Key("coordinators").List([&] {
          for (const std::string& other : first->coordination) write_coordination(name, other);
        });
      });
    }
  });
}

std::vector<TresCount> TresOfCluster(const pb::ClusterListing& cluster, const TrackedGres& tracked) {
  std::map<std::string_view, std::uint64_t> sums = {{"node", cluster.nodes_size()}};
  for (const pb::NodeInfo& node : cluster.nodes()) {
    for (const auto& [name, count] : ParseTresList(node.tres())) sums[name] += count;
  }
  std::vector<TresCount> counts;
  for (const auto& [name, count] : sums) counts.push_back(TresCount::Of(name, count, tracked));
  std::ranges::stable_sort(counts, {}, &TresCount::id);
  return counts;
}

}  // namespace

void WriteAccounts(const pb::DirectoryListing& listing, const std::vector<Entry>& entries, JsonWriter& json) {
  WriteWithLinks("account.", &Entry::account, listing, entries, json.Key("accounts"));
}

void WriteUsers(const pb::DirectoryListing& listing, const std::vector<Entry>& entries, JsonWriter& json) {
  WriteWithLinks("user.", &Entry::user, listing, entries, json.Key("users"));
}

void WriteAssociations(const pb::DirectoryListing& listing, const std::vector<Entry>& entries, JsonWriter& json) {
  ShapeWithLimits("association.", &Entry::association, listing.tres()).WriteList(entries, json.Key("associations"));
}

void WriteQos(const pb::DirectoryListing& listing, const std::vector<Entry>& entries, JsonWriter& json) {
  ShapeWithLimits("qos.", &Entry::qos, listing.tres()).WriteList(entries, json.Key("qos"));
}

void WriteClusters(const pb::DirectoryListing& listing, const pb::ClusterListing& cluster,
                   const std::vector<Entry>& entries, JsonWriter& json) {
  std::vector<std::string> names;
  for (const pb::NodeInfo& node : cluster.nodes()) names.push_back(node.record().name());
  JsonShape<Entry> shape = ShapeOfEntry("cluster.");
  shape.AddWriter("cluster.associations.root", [](Row e, JsonWriter& to) { ShapeOfEntry("link.").Write(e, to); });
  shape.AddWriter("cluster.nodes", [&](Row, JsonWriter& to) { to.Text(FoldHostList(names)); });
  shape.AddWriter("cluster.tres", [&](Row, JsonWriter& to) { WriteTres(TresOfCluster(cluster, listing.tres()), to); });
  shape.WriteList(entries, json.Key("clusters"));
}

}  // namespace sluice
