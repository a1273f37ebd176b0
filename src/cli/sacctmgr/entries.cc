#include "cli/sacctmgr/entries.h"

#include <fmt/format.h>

#include <functional>
#include <map>

#include "cli/sacctmgr/clauses.h"
#include "cli/sacctmgr/limits.h"
#include "model/accounts.h"
#include "model/limits.h"
#include "model/text.h"
#include "model/times.h"
#include "os/command_line.h"

namespace sluice {
namespace {

using Row = const Entry&;

struct Field {
  std::string_view names;
  std::string_view header;
  int width;
  std::string (*get)(Row entry);
};

std::string AccountName(Row e) {
  return std::string(e.indented ? e.ancestors.size() : 0, ' ') +
         (e.account.name().empty() ? e.association.account() : e.account.name());
}

std::string Priority(Row e) {
  if (e.qos.id() != 0) return std::to_string(e.qos.priority());
  return e.association.has_priority() ? std::to_string(e.association.priority()) : "";
}

std::string Shares(Row e) {
  if (e.association.id() == 0) return "";
  return std::to_string(e.association.has_shares() ? e.association.shares() : 1);
}

std::string Blank(Row /*entry*/) { return ""; }

// An abbreviation means the first that it fits.
constexpr Field kFields[] = {
    {"Account,Acct", "Account", 10, AccountName},
    {"AdminLevel", "Admin", 9,
     [](Row e) -> std::string {
       return e.user.level() == pb::User::NONE       ? "None"
              : e.user.level() == pb::User::OPERATOR ? "Operator"
                                                     : "Administrator";
     }},
    {"Clusters", "Cluster", 10, [](Row e) { return e.cluster; }},
    {"DefaultAccount", "Def Acct", 10, [](Row e) { return e.user.default_account(); }},
    {"DefaultQOS", "Def QOS", 9, [](Row e) { return e.association.default_qos(); }},
    {"Description", "Descr", 20, [](Row e) { return e.account.description() + e.qos.description(); }},
    {"FairShare,Shares", "Share", 9, Shares},
    {"Flags", "Flags", 20, [](Row e) { return Join(e.qos.flags()); }},
    {"GraceTime", "GraceTime", 10,
     [](Row e) { return FormatDuration(Seconds{e.qos.grace_seconds()}, DurationStyle::kPadded); }},
    {"ID", "ID", 6, [](Row e) { return std::to_string(e.association.id() + e.qos.id()); }},
    {"Name", "Name", 10, [](Row e) { return e.qos.name(); }},
    {"Organization", "Org", 20, [](Row e) { return e.account.organization(); }},
    {"Partition", "Partition", 10, [](Row e) { return e.association.partition(); }},
    {"ParentName", "ParentName", 10, [](Row e) { return e.association.parent(); }},
    {"Priority", "Priority", 10, Priority},
    {"Preempt", "Preempt", 10, [](Row e) { return Join(e.qos.preempts()); }},
    {"PreemptExemptTime", "PreemptExemptTime", 19, Blank},
    {"PreemptMode", "PreemptMode", 11,
     [](Row e) { return e.qos.preempt_mode().empty() ? "cluster" : e.qos.preempt_mode(); }},
    {"QOSLevel", "QOS", 20, [](Row e) { return Join(e.association.qos()); }},
    {"User", "User", 10, [](Row e) { return e.user.name(); }},
    {"UsageFactor", "UsageFactor", 11,
     [](Row e) { return fmt::format("{:f}", e.qos.has_usage_factor() ? e.qos.usage_factor() : 1); }},
    {"UsageThreshold", "UsageThres", 10, Blank},
};

struct Column {
  TableColumn shape;
  std::function<std::string(Row)> get;
};

std::optional<Column> FindColumn(std::string_view name) {
  for (const Field& field : kFields) {
    if (NamesOneOf(name, field.names, 1)) return Column{{field.header, field.width}, field.get};
  }
  for (const std::size_t shortest : {std::string_view::npos, std::size_t{4}}) {
    for (const LimitField& limit : LimitFields()) {
      if (!NamesOneOf(name, limit.header, shortest) && !NamesOneOf(name, limit.other_names, shortest)) continue;
      return Column{{limit.header, limit.width},
                    [&limit](Row e) { return limit.Show(e.qos.id() != 0 ? e.qos.limits() : e.association.limits()); }};
    }
  }
  return std::nullopt;
}

Result<Column> ParseColumn(const std::string& item, bool tree) {
  const auto [name, width] = Cut(item, '%');
  std::optional<Column> column = FindColumn(name);
  if (!column) return Error{fmt::format("Unknown field '{}'", Excerpt(name))};
  if (tree && column->shape.header == "Account") column->shape.width = -20;
  TRY(column->shape.ChooseWidth(width));
  return *column;
}

void Inherit(pb::Association& association, const pb::Association& parent) {
  const std::vector<std::string> qos = InheritQos({parent.qos().begin(), parent.qos().end()}, association);
  association.mutable_qos()->Assign(qos.begin(), qos.end());
  if (association.default_qos().empty()) association.set_default_qos(parent.default_qos());
  for (const pb::Limit& limit : parent.limits()) {
    const auto same = [&](const pb::Limit& own) { return own.kind() == limit.kind() && own.tres() == limit.tres(); };
    // A group limit binds the account as a whole, and is not each member's.
    if (limit.kind() >= pb::Limit::MAX_JOBS && std::ranges::none_of(association.limits(), same))
      *association.add_limits() = limit;
  }
}

}  // namespace

std::vector<Entry> AssociationEntries(const pb::DirectoryListing& listing) {
  std::map<std::string, pb::User> users;
  for (const pb::User& user : listing.directory().users()) users[user.name()] = user;
  std::map<std::string, std::vector<pb::Association>> children;
  for (const pb::Association& association : listing.directory().associations()) {
    children[association.user().empty() ? association.parent() : association.account()].push_back(association);
  }
  std::vector<Entry> entries;
  const std::function<void(const pb::Association&, std::vector<std::string>)> descend =
      [&](const pb::Association& parent, std::vector<std::string> ancestors) {
        if (!parent.account().empty()) ancestors.push_back(parent.account());
        std::vector<pb::Association> own = std::move(children[parent.account()]);
        std::ranges::sort(own, {}, [](const pb::Association& child) {
          return std::tuple(child.user().empty(), child.user(), child.account(), child.partition());
        });
        for (pb::Association& child : own) {
          Inherit(child, parent);
          entries.push_back({.cluster = listing.cluster(),
                             .user = users[child.user()],
                             .association = child,
                             .ancestors = ancestors});
          if (child.user().empty()) descend(child, ancestors);
        }
      };
  descend({}, {});
  return entries;
}

Status PrintEntries(const std::vector<Entry>& entries, const std::vector<std::string>& format, const TableStyle& style,
                    bool tree) {
  std::vector<Column> columns;
  std::vector<TableColumn> shapes;
  for (const std::string& item : format) shapes.push_back(columns.emplace_back(TRY(ParseColumn(item, tree))).shape);
  Table table(std::move(shapes), style);
  for (const Entry& entry : entries) table.PrintRow([&](std::size_t column) { return columns[column].get(entry); });
  return Ok{};
}

}  // namespace sluice
