#include "cli/sacctmgr/entries.h"

#include <fmt/format.h>

#include <functional>
#include <map>

#include "cli/sacctmgr/limits.h"
#include "cli/sacctmgr/settings.h"
#include "model/accounts.h"

namespace sluice {
namespace {

using Row = const Entry&;
using enum JsonForm;

Cell Priority(Row e) {
  if (e.qos.id() != 0) return e.qos.priority();
  return e.association.has_priority() ? Cell(e.association.priority()) : "";
}

Cell Factor(bool is_set, double factor) { return is_set ? Cell(Real{factor, fmt::format("{:f}", factor)}) : ""; }

Cell Span(std::uint32_t seconds) { return Ranked{seconds, FormatDuration(Seconds{seconds}, DurationStyle::kPadded)}; }

Cell QosFlagsInJson(Row e) {
  const auto has = [&](std::string_view flag) { return Contains(e.qos.flags(), flag); };
  return NamesOfThoseSet({{"PARTITION_MINIMUM_NODE", has("PartitionMinNodes")},
                          {"PARTITION_MAXIMUM_NODE", has("PartitionMaxNodes")},
                          {"PARTITION_TIME_LIMIT", has("PartitionTimeLimit")},
                          {"ENFORCE_USAGE_THRESHOLD", has("EnforceUsageThreshold")},
                          {"NO_RESERVE", has("NoReserve")},
                          {"REQUIRED_RESERVATION", has("RequiresReservation")},
                          {"DENY_LIMIT", has("DenyOnLimit")},
                          {"OVERRIDE_PARTITION_QOS", has("OverPartQOS")},
                          {"NO_DECAY", has("NoDecay")},
                          {"USAGE_FACTOR_SAFE", has("UsageFactorSafe")},
                          {"RELATIVE", has("Relative")}});
}

Cell PreemptModesInJson(Row e) {
  const auto has = [&](std::string_view mode) { return Contains(SplitList(e.qos.preempt_mode()), mode); };
  const std::string modes = NamesOfThoseSet(
      {{"SUSPEND", has("suspend")}, {"REQUEUE", has("requeue")}, {"CANCEL", has("cancel")}, {"GANG", has("gang")}});
  return modes.empty() ? "DISABLED" : modes;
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

Cell SharesCell(const pb::Association& association) {
  return SharesOf(association) == kParentShares ? Cell(Ranked{kParentShares, "parent"}) : SharesOf(association);
}

std::vector<TableField<Entry>> EntryFields(bool tree) {
  const auto blank = [](Row) { return ""; };
  std::vector<TableField<Entry>> fields = {
      {"Account,Acct",
       {"Account", tree ? -20 : 10},
       [=](Row e) { return std::string(tree ? e.ancestors.size() : 0, ' ') + e.account.name(); },
       {"account.name,association.account,link.account"}},
      {"AdminLevel", {"Admin", 9}, [](Row e) { return NameOf(e.user.level()); }, {"user.administrator_level", kList}},
      {"Clusters", {"Cluster", 10}, [](Row e) { return e.cluster; }, {"association.cluster,cluster.name,link.cluster"}},
      {"Comment", {"Comment", 20}, [](Row e) { return e.association.comment(); }, {"association.comment"}},
      {"Coordinators", {"Coord Accounts", 20}, [](Row e) { return Join(e.coordination); }},
      {"DefaultAccount", {"Def Acct", 10}, [](Row e) { return e.user.default_account(); }, {"user.default.account"}},
      {"DefaultQOS,DefQOS",
       {"Def QOS", 9},
       [](Row e) { return e.association.default_qos(); },
       {"association.default.qos"}},
      {"Description",
       {"Descr", 20},
       [](Row e) { return e.account.description() + e.qos.description(); },
       {"account.description,qos.description"}},
      {"FairShare,Shares",
       {"Share", 9},
       [](Row e) { return e.association.id() == 0 ? "" : SharesCell(e.association); },
       {"association.shares_raw", kInteger}},
      {"Flags", {"Flags", 20}, [](Row e) { return Join(e.qos.flags()); }, {"qos.flags", kList, QosFlagsInJson}},
      {"GraceTime",
       {"GraceTime", 10},
       [](Row e) { return Span(e.qos.grace_seconds()); },
       {"qos.limits.grace_time", kInteger}},
      {"ID",
       {"ID", 6},
       [](Row e) { return e.association.id() + e.qos.id(); },
       {"association.id,link.id,qos.id", kInteger}},
      {"LimitFactor",
       {"LimitFactor", 11},
       [](Row e) { return Factor(e.qos.has_limit_factor(), e.qos.limit_factor()); },
       {"qos.limits.factor", kRealOrInfinite}},
      {"Name", {"Name", 10}, [](Row e) { return e.qos.name(); }, {"qos.name"}},
      {"Organization", {"Org", 20}, [](Row e) { return e.account.organization(); }, {"account.organization"}},
      {"Partition",
       {"Partition", 10},
       [](Row e) { return e.association.partition(); },
       {"association.partition,link.partition"}},
      {"ParentName", {"ParentName", 10}, [](Row e) { return e.association.parent(); }, {"association.parent_account"}},
      {"Priority", {"Priority", 10}, Priority, {"association.priority,qos.priority", kOrInfinite}},
      {"Preempt", {"Preempt", 10}, [](Row e) { return Join(e.qos.preempts()); }, {"qos.preempt.list", kList}},
      {"PreemptExemptTime",
       {"PreemptExemptTime", 19},
       [](Row e) { return e.qos.has_preempt_exempt_seconds() ? Span(e.qos.preempt_exempt_seconds()) : ""; },
       {"qos.preempt.exempt_time", kOrInfinite}},
      {"PreemptMode",
       {"PreemptMode", 11},
       [](Row e) { return e.qos.preempt_mode().empty() ? "cluster" : e.qos.preempt_mode(); },
       {"qos.preempt.mode", kList, PreemptModesInJson}},
      {"QOSLevel", {"QOS", 20}, [](Row e) { return Join(e.association.qos()); }, {"association.qos", kList}},
      {"User", {"User", 10}, [](Row e) { return e.user.name(); }, {"association.user,link.user,user.name"}},
      {"UsageFactor",
       {"UsageFactor", 11},
       [](Row e) { return Factor(true, UsageFactorOf(e.qos)); },
       {"qos.usage_factor", kRealOrInfinite}},
      {"UsageThreshold",
       {"UsageThres", 10},
       [](Row e) { return Factor(e.qos.has_usage_threshold(), e.qos.usage_threshold()); },
       {"qos.usage_threshold", kRealOrInfinite}}};
  for (const LimitField& limit : LimitFields()) {
    fields.push_back(
        {fmt::format("{},{}", limit.header, limit.other_names), {limit.header, limit.width}, [&limit](Row e) {
           return limit.Show(e.qos.id() != 0 ? e.qos.limits() : e.association.limits());
         }});
  }
  // These say where Slurm's accounting daemon finds a controller.
  fields.insert(fields.end(), {{"ControlHost", {"ControlHost", 15}, blank, {"cluster.controller.host"}},
                               {"ControlPort", {"ControlPort", 12}, blank, {"cluster.controller.port", kInteger}},
                               {"RPC", {"RPC", 5}, blank, {"cluster.rpc_version", kInteger}}});
  return fields;
}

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
  return PrintTable(EntryFields(tree), format, entries, style);
}

}  // namespace sluice
