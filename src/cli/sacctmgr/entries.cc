#include "cli/sacctmgr/entries.h"

#include <fmt/format.h>

#include <functional>
#include <map>

#include "cli/listing/field_table.h"
#include "cli/sacctmgr/limits.h"
#include "cli/sacctmgr/settings.h"
#include "model/accounts.h"

namespace sluice {
namespace {

using Row = const Entry&;

std::string Priority(Row e) {
  if (e.qos.id() != 0) return std::to_string(e.qos.priority());
  return e.association.has_priority() ? std::to_string(e.association.priority()) : "";
}

std::string Shares(Row e) {
  if (e.association.id() == 0) return "";
  return SharesOf(e.association) == kParentShares ? "parent" : std::to_string(SharesOf(e.association));
}

std::vector<TableField<Entry>> Fields(bool tree) {
  const auto of_qos = [](const std::string& name) { return [name](Row e) { return SettingsOf(e.qos)[name]; }; };
  const auto blank = [](Row) { return std::string(); };
  std::vector<TableField<Entry>> fields = {
      {"Account,Acct",
       {"Account", tree ? -20 : 10},
       [=](Row e) { return std::string(tree ? e.ancestors.size() : 0, ' ') + e.account.name(); }},
      {"AdminLevel", {"Admin", 9}, [](Row e) { return NameOf(e.user.level()); }},
      {"Clusters", {"Cluster", 10}, [](Row e) { return e.cluster; }},
      {"Comment", {"Comment", 20}, [](Row e) { return e.association.comment(); }},
      {"Coordinators", {"Coord Accounts", 20}, [](Row e) { return Join(e.coordination); }},
      {"DefaultAccount", {"Def Acct", 10}, [](Row e) { return e.user.default_account(); }},
      {"DefaultQOS,DefQOS", {"Def QOS", 9}, [](Row e) { return e.association.default_qos(); }},
      {"Description", {"Descr", 20}, [](Row e) { return e.account.description() + e.qos.description(); }},
      {"FairShare,Shares", {"Share", 9}, Shares},
      {"Flags", {"Flags", 20}, of_qos("Flags")},
      {"GraceTime",
       {"GraceTime", 10},
       [](Row e) { return FormatDuration(Seconds{e.qos.grace_seconds()}, DurationStyle::kPadded); }},
      {"ID", {"ID", 6}, [](Row e) { return std::to_string(e.association.id() + e.qos.id()); }},
      {"LimitFactor", {"LimitFactor", 11}, of_qos("LimitFactor")},
      {"Name", {"Name", 10}, [](Row e) { return e.qos.name(); }},
      {"Organization", {"Org", 20}, [](Row e) { return e.account.organization(); }},
      {"Partition", {"Partition", 10}, [](Row e) { return e.association.partition(); }},
      {"ParentName", {"ParentName", 10}, [](Row e) { return e.association.parent(); }},
      {"Priority", {"Priority", 10}, Priority},
      {"Preempt", {"Preempt", 10}, of_qos("Preempt")},
      {"PreemptExemptTime", {"PreemptExemptTime", 19}, of_qos("PreemptExemptTime")},
      {"PreemptMode",
       {"PreemptMode", 11},
       [](Row e) { return e.qos.preempt_mode().empty() ? "cluster" : e.qos.preempt_mode(); }},
      {"QOSLevel", {"QOS", 20}, [](Row e) { return Join(e.association.qos()); }},
      {"User", {"User", 10}, [](Row e) { return e.user.name(); }},
      {"UsageFactor", {"UsageFactor", 11}, [](Row e) { return fmt::format("{:f}", UsageFactorOf(e.qos)); }},
      {"UsageThreshold", {"UsageThres", 10}, of_qos("UsageThreshold")}};
  for (const LimitField& limit : LimitFields()) {
    fields.push_back(
        {fmt::format("{},{}", limit.header, limit.other_names), {limit.header, limit.width}, [&limit](Row e) {
           return limit.Show(e.qos.id() != 0 ? e.qos.limits() : e.association.limits());
         }});
  }
  // These say where Slurm's accounting daemon finds a controller.
  fields.insert(fields.end(), {{"ControlHost", {"ControlHost", 15}, blank},
                               {"ControlPort", {"ControlPort", 12}, blank},
                               {"RPC", {"RPC", 5}, blank}});
  return fields;
}

void Inherit(pb::Association& association, const pb::Association& parent) {
  const std::vector<std::string> qos = InheritQos({parent.qos().begin(), parent.qos().end()}, association);
  association.mutable_qos()->Assign(qos.begin(), qos.end());
  if (association.default_qos().empty()) association.set_default_qos(parent.default_qos());
  if (!association.has_priority() && parent.has_priority()) association.set_priority(parent.priority());
  for (const pb::Limit& limit : parent.limits()) {
    if (!IsGroupLimit(limit) && std::ranges::none_of(association.limits(), std::bind_front(AreAlike, limit)))
      *association.add_limits() = limit;
  }
}

}  // namespace

std::vector<Entry> AssociationEntries(const pb::DirectoryListing& listing, Inherited inherited) {
  std::map<std::string, pb::User> users;
  for (const pb::User& user : listing.directory().users()) users[user.name()] = user;
  std::map<std::string, pb::Account> accounts;
  for (const pb::Account& account : listing.directory().accounts()) accounts[account.name()] = account;
  std::map<std::string, std::vector<pb::Association>> children;
  for (const pb::Association& association : listing.directory().associations())
    children[ParentNameOf(association)].push_back(association);
  std::vector<Entry> entries;
  const std::function<void(const pb::Association&, std::vector<std::string>)> descend =
      [&](const pb::Association& parent, std::vector<std::string> ancestors) {
        if (!parent.account().empty()) ancestors.push_back(parent.account());
        std::vector<pb::Association> own = std::move(children[parent.account()]);
        std::ranges::sort(own, {},
                          [](const pb::Association& child) { return std::pair(child.user().empty(), KeyOf(child)); });
        for (pb::Association& child : own) {
          if (inherited == Inherited::kYes) Inherit(child, parent);
          entries.push_back({.cluster = listing.cluster(),
                             .account = accounts[child.account()],
                             .user = users[child.user()],
                             .association = child,
                             .ancestors = ancestors});
          if (child.user().empty()) descend(child, ancestors);
        }
      };
  descend({}, {});
  return entries;
}

Status PrintEntries(const std::vector<Entry>& entries, std::string_view format, const TableStyle& style, bool tree) {
  for (const std::string& item : SplitList(format)) TRY(CheckSupported(Cut(item, '%').before));
  return PrintTable(Fields(tree), format, entries, style);
}

}  // namespace sluice
