#include "cli/reports/share_fields.h"

#include <fmt/format.h>

#include <cmath>

#include "model/accounts.h"
#include "model/tres_list.h"

namespace sluice {
namespace {

using enum JsonForm;
using ShareRow = const AssociationStanding&;
using Amounts = google::protobuf::RepeatedPtrField<pb::TresAmount>;

bool IsRoot(ShareRow e) { return e.entry.ancestors.empty(); }
bool IsUser(ShareRow e) { return !e.entry.association.user().empty(); }
bool Defers(ShareRow e) { return SharesOf(e.entry.association) == kParentShares; }

Cell Fraction(double value, std::size_t longest = std::string::npos) {
  return Real{value, fmt::format("{:f}", value).substr(0, longest)};
}

Ranked Whole(double value) {
  const double whole = std::floor(value + 1e-3);
  return {static_cast<std::int64_t>(std::min(whole, 9e18)), fmt::format("{:.0f}", whole)};
}

std::vector<std::string> NamesIn(const Amounts& seconds) {
  std::vector<std::string> names = {"cpu", "mem", "energy", "node", "billing"};
  for (const pb::TresAmount& each : seconds) {
    if (Contains(each.name(), '/')) names.push_back(each.name());
  }
  return names;
}

std::string Minutes(const Amounts& seconds) {
  std::vector<std::string> items = NamesIn(seconds);
  for (std::string& item : items) item += "=" + Whole(AmountIn(seconds, item) / 60).text;
  return Join(items);
}

std::string Budgets(ShareRow e) {
  std::vector<std::string> items;
  for (const pb::Limit& limit : e.entry.association.limits()) {
    if (limit.kind() == pb::Limit::GRP_TRES_MINUTES) items.push_back(fmt::format("{}={}", limit.tres(), limit.value()));
  }
  return Join(items);
}

void WriteByName(const Amounts& seconds, JsonWriter& json, const std::function<void(const std::string&)>& write_value) {
  json.List([&] {
    for (const std::string& name : NamesIn(seconds)) {
      json.Object([&] {
        json.Key("name").Text(name);
        json.Key("value");
        write_value(name);
      });
    }
  });
}

void WriteUsed(ShareRow e, JsonWriter& json) {
  const Amounts& used = e.balance.used_seconds();
  WriteByName(used, json, [&](const std::string& name) { json.Real(AmountIn(used, name)); });
}

void WritePromised(ShareRow e, JsonWriter& json) {
  const Amounts& promised = e.balance.promised_seconds();
  WriteByName(promised, json,
              [&](const std::string& name) { WriteCell(Whole(AmountIn(promised, name)), kOrZero, json); });
}

void WriteBudgets(ShareRow e, JsonWriter& json) {
  WriteByName(e.balance.used_seconds(), json, [&](const std::string& name) {
    Cell minutes = NotAvailable{};
    for (const pb::Limit& limit : e.entry.association.limits()) {
      if (limit.kind() == pb::Limit::GRP_TRES_MINUTES && EqualsIgnoreCase(limit.tres(), name))
        minutes = NumberCell(limit.value());
    }
    WriteCell(minutes, kOrInfinite, json);
  });
}

constexpr JsonField<AssociationStanding> kShareJson[] = {
    {"name", kText, [](ShareRow e) -> Cell { return IsUser(e) ? e.entry.association.user() : e.entry.account.name(); }},
    {"parent", kText, [](ShareRow e) -> Cell { return ParentNameOf(e.entry.association); }},
    {"type", kList, [](ShareRow e) -> Cell { return IsUser(e) ? "USER" : "ASSOCIATION"; }},
};

}  // namespace

double UsageOf(const AssociationStanding& standing) { return AmountIn(standing.balance.used_seconds(), kUsageTres); }

std::vector<TableField<AssociationStanding>> ShareFields(double all_usage,
                                                         const std::function<bool(const std::string&)>& is_shown) {
  return {{"Account",
           {"Account", -20},
           [=](ShareRow e) {
             return std::string(static_cast<std::size_t>(std::ranges::count_if(e.entry.ancestors, is_shown)), ' ') +
                    e.entry.account.name();
           }},
          {"Cluster", {"Cluster", 10}, [](ShareRow e) { return e.entry.cluster; }, {"cluster"}},
          {"EffectvUsage",
           {"EffectvUsage", 13},
           [](ShareRow e) { return Fraction(e.share.usage); },
           {"effective_usage", kRealOrUnset}},
          {"FairShare",
           {"FairShare", 10},
           [](ShareRow e) { return IsUser(e) ? Fraction(e.share.factor) : ""; },
           {"fairshare.factor", kRealOrUnset}},
          {"GrpTRESMins", {"GrpTRESMins", 30}, Budgets, {"tres.group_minutes", WriteBudgets}},
          {"GrpTRESRaw",
           {"GrpTRESRaw", 30},
           [](ShareRow e) { return Minutes(e.balance.used_seconds()); },
           {"tres.usage", WriteUsed}},
          {"ID", {"ID", 6}, [](ShareRow e) { return e.entry.association.id(); }, {"id", kInteger}},
          {"LevelFS",
           {"LevelFS", 10},
           [](ShareRow e) { return IsRoot(e) || Defers(e) ? "" : Fraction(e.share.level, 10); },
           {"fairshare.level", kRealOrUnset}},
          {"NormShares",
           {"NormShares", 11},
           [](ShareRow e) { return Fraction(e.share.shares); },
           {"shares_normalized", kRealOrUnset}},
          {"NormUsage",
           {"NormUsage", 11},
           [=](ShareRow e) { return IsRoot(e) ? "" : Fraction(all_usage > 0 ? UsageOf(e) / all_usage : 0); },
           {"usage_normalized", kRealOrUnset}},
          {"Partition", {"Partition", 12}, [](ShareRow e) { return e.entry.association.partition(); }, {"partition"}},
          {"RawShares",
           {"RawShares", 10},
           [](ShareRow e) { return IsRoot(e) ? "" : SharesCell(e.entry.association); },
           {"shares", kOrUnset}},
          {"RawUsage", {"RawUsage", 11}, [](ShareRow e) { return Whole(UsageOf(e)); }, {"usage", kInteger}, true},
          {"TRESRunMins",
           {"TRESRunMins", 30},
           [](ShareRow e) { return Minutes(e.balance.promised_seconds()); },
           {"tres.run_seconds", WritePromised}},
          {"User", {"User", 10}, [](ShareRow e) { return e.entry.association.user(); }}};
}

void WriteShares(const std::vector<AssociationStanding>& standings, double all_usage, JsonWriter& json) {
  std::uint64_t total = 0;
  for (ShareRow e : standings) total += IsRoot(e) || Defers(e) ? 0 : SharesOf(e.entry.association);
  json.Key("shares").Object([&] {
    JsonShape<AssociationStanding>(ShareFields(all_usage, {}), kShareJson).WriteList(standings, json.Key("shares"));
    json.Key("total_shares").Integer(total);
  });
}

}  // namespace sluice
