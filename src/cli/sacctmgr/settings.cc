#include "cli/sacctmgr/settings.h"

#include <fmt/format.h>

#include "cli/sacctmgr/limits.h"
#include "model/accounts.h"

namespace sluice {
namespace {

using Text = const std::string&;
using Strings = google::protobuf::RepeatedPtrField<std::string>;
using pb::Association;
using pb::Qos;

template <class Record>
struct Setting {
  std::string_view names;
  std::size_t shortest;
  Status (*set)(Record& record, Text value);
  std::string (*show)(const Record& record);  // Empty if it is not set.
  bool is_list = false;
};

// -1 means none.
template <class Number>
Result<std::optional<Number>> ParseOrClear(Text text) {
  if (text == "-1") return std::nullopt;
  const std::optional<Number> number = ParseNumber<Number>(text);
  if (!number || text.starts_with('-'))
    return Error{Excerpt(text),
                 std::is_integral_v<Number> ? "write a whole number, or -1" : "write a number such as 0.5, or -1"};
  return number;
}

template <class Number, auto set, auto clear>
Status SetNumber(auto& record, Text text) {
  const std::optional<Number> number = TRY(ParseOrClear<Number>(text));
  number ? (record.*set)(*number) : (record.*clear)();
  return Ok{};
}

template <auto set, auto clear>
Status SetSeconds(Qos& qos, Text text) {
  const Result<Seconds> time =
      Contains(text, ':') ? ParseDuration(text) : Seconds{TRY(ParseOrClear<std::uint32_t>(text)).value_or(0)};
  if (!time) return time.error();
  text == "-1" ? (qos.*clear)() : (qos.*set)(static_cast<std::uint32_t>(time->count()));
  return Ok{};
}

// The normal QoS begins with capitals in its description, which loading a dump must not change.
template <auto field>
Status SetLower(auto& record, Text text) {
  if (std::string& value = *(record.*field)(); value != text || text == "-1") value = text == "-1" ? "" : Lower(text);
  return Ok{};
}

std::string IfSet(bool is_set, std::uint32_t number) { return is_set ? std::to_string(number) : ""; }
std::string IfSet(bool is_set, double factor) { return is_set ? fmt::format("{:f}", factor) : ""; }

// Whether the items adjust the list rather than replace it.
Result<bool> AreAdjustments(const Names& items) {
  const auto signs = std::ranges::count_if(items, Adjusts);
  if (signs > 0 && signs < std::ssize(items))
    return Error{Excerpt(Join(items)), "give all of the names a + or -, or none"};
  return signs > 0;
}

void Remove(Strings& list, Text name) { list.erase(std::remove(list.begin(), list.end(), name), list.end()); }

Status EditList(Strings& list, const Names& items) {
  if (!TRY(AreAdjustments(items))) list.Clear();
  for (const std::string& item : items) {
    Remove(list, QosNamedBy(item));
    if (!item.starts_with('-')) list.Add(QosNamedBy(item));
  }
  std::sort(list.begin(), list.end());
  return Ok{};
}

Names ItemsOf(Text list) { return SplitList(list == "-1" ? "" : Lower(list)); }

Status SetShares(Association& association, Text text) {
  if (!EqualsIgnoreCase(text, "parent"))
    return SetNumber<std::uint32_t, &Association::set_shares, &Association::clear_shares>(association, text);
  association.set_shares(kParentShares);
  return Ok{};
}

Status SetFlags(Qos& qos, Text text) {
  const std::vector<std::string_view> known = Split(
      "DenyOnLimit,EnforceUsageThreshold,NoDecay,NoReserve,OverPartQOS,PartitionMaxNodes,PartitionMinNodes,"
      "PartitionTimeLimit,Relative,RequiresReservation,UsageFactorSafe",
      ',');
  Names items = ItemsOf(text);
  for (std::string& item : items) {
    const auto flag =
        std::ranges::find_if(known, [&](std::string_view name) { return EqualsIgnoreCase(QosNamedBy(item), name); });
    if (flag == known.end()) return Error{Excerpt(item), "the flags are " + Join(known, ", ")};
    item.replace(Adjusts(item) ? 1 : 0, std::string::npos, *flag);
  }
  return EditList(*qos.mutable_flags(), items);
}

Status SetPreemptMode(Qos& qos, Text text) {
  constexpr std::string_view kModes = "cancel,cluster,gang,off,requeue,suspend,within";
  for (const std::string& mode : ItemsOf(text)) {
    if (!Contains(Split(kModes, ','), mode))
      return Error{Excerpt(mode), "the modes are " + ReplaceAll(kModes, ",", ", ")};
  }
  return SetLower<&Qos::mutable_preempt_mode>(qos, text);
}

constexpr Setting<pb::Account> kAccountSettings[] = {
    {"Description", 1, SetLower<&pb::Account::mutable_description>,
     [](const pb::Account& of) { return of.description(); }},
    {"Organization", 1, SetLower<&pb::Account::mutable_organization>,
     [](const pb::Account& of) { return of.organization(); }},
};

constexpr Setting<pb::User> kUserSettings[] = {
    {"AdminLevel", 2,
     [](pb::User& user, Text text) -> Status {
       user.set_level(TRY(ParseLevel(text)));
       return Ok{};
     },
     [](const pb::User& of) { return of.level() == pb::User::NONE ? "" : NameOf(of.level()); }},
    {"DefaultAccount", 8, SetLower<&pb::User::mutable_default_account>,
     [](const pb::User& of) { return of.default_account(); }},
};

constexpr Setting<Association> kAssociationSettings[] = {
    {"Comment", 3,
     [](Association& association, Text text) -> Status {
       association.set_comment(text);
       return Ok{};
     },
     [](const Association& of) { return of.comment(); }},
    {"DefaultQOS", 8, SetLower<&Association::mutable_default_qos>,
     [](const Association& of) { return of.default_qos(); }},
    {"Fairshare,Shares", 4, SetShares,
     [](const Association& of) {
       return of.shares() == kParentShares ? "parent" : IfSet(of.has_shares(), of.shares());
     }},
    {"Priority", 4, SetNumber<std::uint32_t, &Association::set_priority, &Association::clear_priority>,
     [](const Association& of) { return IfSet(of.has_priority(), of.priority()); }},
    {"QOS,QosLevel", 1, EditQosList, [](const Association& of) { return Join(of.qos()); }, true},
};

constexpr Setting<Qos> kQosSettings[] = {
    {"Description", 1, SetLower<&Qos::mutable_description>, [](const Qos& of) { return of.description(); }},
    {"Flags", 2, SetFlags, [](const Qos& of) { return Join(of.flags()); }, true},
    {"GraceTime", 3, SetSeconds<&Qos::set_grace_seconds, &Qos::clear_grace_seconds>,
     [](const Qos& of) { return IfSet(of.has_grace_seconds(), of.grace_seconds()); }},
    {"LimitFactor", 6, SetNumber<double, &Qos::set_limit_factor, &Qos::clear_limit_factor>,
     [](const Qos& of) { return IfSet(of.has_limit_factor(), of.limit_factor()); }},
    {"Preempt", 7, [](Qos& qos, Text text) { return EditList(*qos.mutable_preempts(), ItemsOf(text)); },
     [](const Qos& of) { return Join(of.preempts()); }, true},
    {"PreemptExemptTime", 8, SetSeconds<&Qos::set_preempt_exempt_seconds, &Qos::clear_preempt_exempt_seconds>,
     [](const Qos& of) {
       return of.has_preempt_exempt_seconds()
                  ? FormatDuration(Seconds{of.preempt_exempt_seconds()}, DurationStyle::kPadded)
                  : "";
     }},
    {"PreemptMode", 8, SetPreemptMode, [](const Qos& of) { return of.preempt_mode(); }},
    {"Priority", 3, SetNumber<std::uint32_t, &Qos::set_priority, &Qos::clear_priority>,
     [](const Qos& of) { return IfSet(of.has_priority(), of.priority()); }},
    {"UsageFactor", 6, SetNumber<double, &Qos::set_usage_factor, &Qos::clear_usage_factor>,
     [](const Qos& of) { return IfSet(of.has_usage_factor(), of.usage_factor()); }},
    {"UsageThreshold", 6, SetNumber<double, &Qos::set_usage_threshold, &Qos::clear_usage_threshold>,
     [](const Qos& of) { return IfSet(of.has_usage_threshold(), of.usage_threshold()); }},
};

template <class Record>
std::span<const Setting<Record>> TableOf() {
  return std::get<std::span<const Setting<Record>>>(
      std::tuple<std::span<const Setting<pb::Account>>, std::span<const Setting<pb::User>>,
                 std::span<const Setting<Association>>, std::span<const Setting<Qos>>>(
          kAccountSettings, kUserSettings, kAssociationSettings, kQosSettings));
}

template <class Record>
constexpr bool kHasLimits = std::is_same_v<Record, Association> || std::is_same_v<Record, Qos>;

}  // namespace

template <class Record>
Edits<Record>::Edits(Clauses& clauses) {
  constexpr std::size_t kShortestLimit = 5;
  for (const Setting<Record>& row : TableOf<Record>()) {
    if (const auto text =
            row.is_list ? clauses.TakeSigned(row.names, row.shortest) : clauses.Take(row.names, row.shortest))
      edits_.push_back(
          {Cut(row.names, ',').before, [set = row.set, text](Record& record) { return set(record, *text); }});
  }
  if constexpr (kHasLimits<Record>) {
    for (const std::size_t shortest : {std::string_view::npos, kShortestLimit}) {
      for (const LimitField& field : LimitFields()) {
        if (field.only_for_qos && !std::is_same_v<Record, Qos>) continue;
        const std::string names = fmt::format("{},{}", field.header, field.other_names);
        if (const auto text = field.form == LimitField::Form::kTres ? clauses.TakeSigned(names, shortest)
                                                                    : clauses.Take(names, shortest))
          edits_.push_back(
              {field.header, [&field, text](Record& record) { return field.Set(*record.mutable_limits(), *text); }});
      }
    }
  }
}

template <class Record>
Status Edits<Record>::ApplyTo(Record& record) const {
  for (const Edit& edit : edits_) {
    if (const Status done = edit.apply(record); !done)
      return Error{fmt::format(" Invalid value for {}: {}", edit.name, done.error().message), done.error().hint};
  }
  return Ok{};
}

template <class Record>
Settings SettingsOf(const Record& record) {
  Settings settings;
  for (const Setting<Record>& row : TableOf<Record>())
    settings[std::string(Cut(row.names, ',').before)] = row.show(record);
  if constexpr (kHasLimits<Record>) {
    std::map<pb::Limit::Kind, const LimitField*> proper;  // A QoS has names of its own for some, which come later.
    for (const LimitField& field : LimitFields()) {
      if (field.tres.empty() && (!field.only_for_qos || std::is_same_v<Record, Qos>)) proper[field.kind] = &field;
    }
    for (const auto& [kind, field] : proper)
      settings[std::string(Cut(field->other_names, ',').before)] = field->Show(record.limits());
  }
  std::erase_if(settings, [](const auto& entry) { return entry.second.empty(); });
  return settings;
}

template class Edits<pb::Account>;
template class Edits<pb::User>;
template class Edits<Association>;
template class Edits<Qos>;
template Settings SettingsOf(const pb::Account&);
template Settings SettingsOf(const pb::User&);
template Settings SettingsOf(const Association&);
template Settings SettingsOf(const Qos&);

Status EditQosList(Association& association, const std::string& list) {
  const Names items = ItemsOf(list);
  Strings& own = *association.mutable_qos();
  if (TRY(AreAdjustments(items)) && std::ranges::all_of(own, Adjusts)) {
    for (const std::string& item : items) {
      Remove(own, "+" + QosNamedBy(item));
      Remove(own, "-" + QosNamedBy(item));
      own.Add(std::string(item));
    }
    return Ok{};
  }
  Remove(own, "");
  TRY(EditList(own, items));
  if (own.empty() && (!items.empty() || list == ",")) own.Add();  // It has none, rather than its parent's.
  return Ok{};
}

Result<pb::User::Level> ParseLevel(const std::string& text) {
  for (const pb::User::Level level : {pb::User::NONE, pb::User::OPERATOR, pb::User::ADMINISTRATOR}) {
    if (Abbreviates(text, NameOf(level))) return level;
  }
  return Error{Excerpt(text), "write None, Operator or Admin"};
}

std::string NameOf(pb::User::Level level) {
  return level == pb::User::NONE ? "None" : level == pb::User::OPERATOR ? "Operator" : "Administrator";
}

}  // namespace sluice
