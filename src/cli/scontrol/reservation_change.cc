#include "cli/scontrol/reservation_change.h"

#include <fmt/core.h>

#include "model/gres.h"
#include "model/limits.h"
#include "model/refusal.h"
#include "model/text.h"

namespace sluice {
namespace {

using Change = pb::ChangeReservation;
using Edit = Change::Edit;

// KEY=VALUE, KEY+=VALUE or KEY-=VALUE.
struct Pair {
  std::string value;
  Edit::How how;
  Time now;
};

bool IsEntity(std::string_view word) { return Abbreviates(word, "ReservationName", 3); }

template <auto Field>
Status Text(Change& change, const Pair& pair) {
  *(change.*Field)() = pair.value;
  return Ok{};
}

template <auto Set>
Status Moment(Change& change, const Pair& pair) {
  (change.*Set)(ToUnix(TRY(ParseTime(pair.value, pair.now))));
  return Ok{};
}

Status Duration(Change& change, const Pair& pair) {
  std::string_view text = pair.value;
  const bool shortens = pair.how == Edit::REMOVE || (text != "-1" && Consume(text, "-"));
  const bool lengthens = pair.how == Edit::ADD || Consume(text, "+");
  const TimeLimit length = TRY(ParseTimeLimit(text));
  if (length.unlimited() && ParseDuration(text)) return Error{"it must last at least a minute"};
  const std::int64_t seconds = (length.unlimited() ? std::chrono::days{365} : length.duration()).count();
  shortens || lengthens ? change.set_more_seconds(shortens ? -seconds : seconds) : change.set_seconds(seconds);
  return Ok{};
}

// In an update, a sign ahead of a name adds or removes that one.
template <Edit::List List>
Status Names(Change& change, const Pair& pair) {
  const bool ignores_case = List == Edit::ACCOUNTS || List == Edit::QOS;
  const std::vector<std::string> items =
      List == Edit::NODES ? std::vector{pair.value} : SplitList(ignores_case ? Lower(pair.value) : pair.value);
  const auto add_edit = [&](Edit::How how) -> Edit& {
    Edit& edit = *change.add_edits();
    edit.set_list(List);
    edit.set_how(how);
    return edit;
  };
  const auto is_signed = [](const std::string& item) { return item.starts_with('+') || item.starts_with('-'); };
  if (change.action() == Change::CREATE || items.empty() || !std::ranges::all_of(items, is_signed)) {
    add_edit(pair.how).mutable_items()->Assign(items.begin(), items.end());
    return Ok{};
  }
  for (const std::string& item : items)
    add_edit(item.starts_with('+') ? Edit::ADD : Edit::REMOVE).add_items(item.substr(1));
  return Ok{};
}

Status Flags(Change& change, const Pair& pair) {
  for (const std::string& item : SplitList(pair.value)) {
    std::string_view word = item;
    const bool clears = Consume(word, "-") || pair.how == Edit::REMOVE;
    Consume(word, "+");
    const std::uint32_t flag = TRY(ParseReservationFlag(word));
    clears ? change.set_flags_off(change.flags_off() | flag) : change.set_flags_on(change.flags_on() | flag);
  }
  return Ok{};
}

Result<std::uint32_t> CountOf(std::string_view text) {
  const std::uint64_t count = TRY(ParseGresCount(text));
  if (count == 0 || count > kMaxCount) return Error{fmt::format("a count must be from 1 to {}", kMaxCount)};
  return static_cast<std::uint32_t>(count);
}

Status NodeCount(Change& change, const Pair& pair) {
  change.set_node_count(TRY(CountOf(pair.value)));
  return Ok{};
}

Status CoreCounts(Change& change, const Pair& pair) {
  for (const std::string& item : SplitList(pair.value)) change.add_core_counts(TRY(CountOf(item)));
  return Ok{};
}

Status Tres(Change& change, const Pair& pair) {
  for (const std::string& item : SplitList(pair.value)) {
    auto [name, count] = Cut(item, '=');
    const Pair part{std::string(count.value_or("")), pair.how, pair.now};
    if (Consume(name, "license/")) {
      change.set_licences(Join(SplitList(fmt::format("{},{}:{}", change.licences(), name, part.value))));
    } else if (EqualsIgnoreCase(name, "node") || EqualsIgnoreCase(name, "cpu")) {
      TRY(EqualsIgnoreCase(name, "node") ? NodeCount(change, part) : CoreCounts(change, part));
    } else {
      return Error{"only cpu, node and license/NAME can be reserved"};
    }
  }
  return Ok{};
}

struct ReservationKey {
  std::string_view name;
  std::size_t shortest;
  Status (*read)(Change& change, const Pair& pair);
  bool takes_sign = false;
};

constexpr ReservationKey kReservationKeys[] = {
    {"Accounts", 1, Names<Edit::ACCOUNTS>, true},
    {"AllowedPartitions", 2, Names<Edit::ALLOWED_PARTITIONS>, true},
    {"Comment", 3, Text<&Change::mutable_comment>},
    {"CoreCnt", 5, CoreCounts},
    {"CoreCount", 5, CoreCounts},
    {"Duration", 1, Duration, true},
    {"EndTime", 1, Moment<&Change::set_end_time>},
    {"Features", 2, Text<&Change::mutable_features>},
    {"Flags", 2, Flags, true},
    {"Groups", 1, Names<Edit::GROUPS>, true},
    {"Licenses", 1, Text<&Change::mutable_licences>},
    {"NodeCnt", 5, NodeCount},
    {"NodeCount", 5, NodeCount},
    {"Nodes", 4, Names<Edit::NODES>, true},
    {"PartitionName", 1, Text<&Change::mutable_partition>},
    {"QOS", 1, Names<Edit::QOS>, true},
    {"ReservationName", 3, Text<&Change::mutable_name>},
    {"StartTime", 1, Moment<&Change::set_start_time>},
    {"TRES", 1, Tres},
    {"Users", 1, Names<Edit::USERS>, true},
};

Status ReadPair(const std::string& word, Time now, Change& change) {
  auto [name, value] = Cut(word, '=');
  const Edit::How how = name.ends_with('+') ? Edit::ADD : (name.ends_with('-') ? Edit::REMOVE : Edit::SET);
  if (how != Edit::SET) name.remove_suffix(1);
  const auto* key = std::ranges::find_if(kReservationKeys, [&, given = name](const ReservationKey& row) {
    return Abbreviates(given, row.name, row.shortest);
  });
  if (key == std::end(kReservationKeys) || !value) {
    std::vector<std::string_view> names;
    for (const ReservationKey& row : kReservationKeys) names.push_back(row.name);
    return Error{fmt::format("Unknown parameter '{}'", Excerpt(word)),
                 "write KEY=VALUE, with one of " + Join(names, ", ")};
  }
  const Status read = how == Edit::SET || key->takes_sign ? key->read(change, {std::string(*value), how, now})
                                                          : Error{"it takes only a plain ="};
  if (!read) return Error{fmt::format("Invalid {} {}", key->name, Excerpt(*value)), Explain(read.error())};
  return Ok{};
}

Status CheckWhole(const Change& change) {
  const auto lacks = [](std::string_view what) { return Error{fmt::format("{}.  No reservation created.", what)}; };
  const auto names_nodes = [](const Edit& edit) { return edit.list() == Edit::NODES; };
  if (!change.has_start_time()) return lacks("A start time must be given");
  if (!change.has_end_time() && !change.has_seconds()) return lacks("An end time or duration must be given");
  if (change.has_end_time() && change.has_seconds() && change.start_time() + change.seconds() != change.end_time())
    return lacks("StartTime + Duration does not equal EndTime");
  if (std::ranges::none_of(change.edits(), names_nodes) && !change.has_node_count() && change.core_counts().empty() &&
      change.licences().empty() && change.partition().empty())
    return lacks("CoreCnt, Nodes, NodeCnt, Licenses or PartitionName must be specified");
  if (std::ranges::all_of(change.edits(), names_nodes))
    return lacks("Either Users/Groups, AllowedPartitions, QOS and/or Accounts must be specified");
  return Ok{};
}

}  // namespace

bool NamesReservation(Words words) {
  return std::ranges::any_of(words, [](const std::string& word) {
    const std::string_view key = Cut(word, '=').before;
    return IsEntity(key) || EqualsIgnoreCase(key, "resv");
  });
}

Result<Change> ReadReservationChange(Change::Action action, Words words, Time now) {
  Change change;
  change.set_action(action);
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (!NamesReservation(words.subspan(index, 1)) || Contains(words[index], '=')) {
      TRY(ReadPair(words[index], now, change));
    } else if (index + 1 < words.size() && !Contains(words[index + 1], '=')) {
      change.set_name(words[++index]);
    }
  }
  if (action == Change::CREATE) TRY(CheckWhole(change));
  if (action != Change::CREATE && change.name().empty())
    return Error{"Reservation must be given", "add ReservationName=NAME"};
  return change;
}

}  // namespace sluice
