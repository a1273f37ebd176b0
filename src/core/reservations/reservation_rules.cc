#include "core/reservations/reservation_rules.h"

#include <fmt/core.h>

#include <bit>

#include "config/node_lines.h"
#include "model/constraint.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/text.h"

namespace sluice {
namespace {

using Change = pb::ChangeReservation;
using Edit = Change::Edit;
using Names = google::protobuf::RepeatedPtrField<std::string>;
using Record = pb::Reservation;
using Around = const Circumstances&;

OrRefusal<> SettleFlags(const Change& change, Record& record) {
  if ((change.flags_on() & kRepeatFlags) != 0) record.set_flags(record.flags() & ~kRepeatFlags);
  record.set_flags((record.flags() | change.flags_on()) & ~change.flags_off());
  if (std::popcount(record.flags() & kRepeatFlags) <= 1) return Ok{};
  return Refuse(Refusal::NOT_SUPPORTED, "a reservation can repeat in only one way");
}

OrRefusal<> SettleTimes(Around around, const Change& change, Record& record) {
  constexpr std::int64_t kDay = 24 * 3600;
  constexpr std::int64_t kLongest = 36'500 * kDay;
  constexpr std::int64_t kLatest = 253'402'300'799 - kLongest;
  constexpr std::int64_t kSlack = 600;  // "now" was read from another host's clock.
  const auto invalid = [](std::string why) { return Refuse(Refusal::INVALID_TIME, std::move(why)); };
  const std::int64_t now = ToUnix(around.now);
  if (const Reservation* old = around.book.Find(record.id())) {
    if (change.has_start_time() && old->IsActive(around.now) && change.start_time() > now + kSlack)
      return invalid("it has begun, so its start cannot be put off");
    record.set_start_time(ToUnix(old->turns.front().from));
  } else {
    record.set_start_time(now);
  }
  if (change.has_start_time() && change.start_time() != record.start_time()) {
    if (change.start_time() < now - kSlack || change.start_time() > kLatest) return invalid("the start has passed");
    record.set_start_time(change.start_time());
  }
  if (change.has_seconds()) record.set_seconds(change.seconds());
  if (change.has_end_time())
    record.set_seconds(std::clamp<std::int64_t>(change.end_time(), 0, kLatest) - record.start_time());
  if (record.seconds() > kLongest) return invalid("it may last at most a hundred years");
  record.set_seconds(record.seconds() + std::clamp(change.more_seconds(), -kLongest, kLongest));
  const bool may_end_now = change.action() == Change::UPDATE;
  if (record.seconds() <= 0 || (!may_end_now && record.start_time() + record.seconds() <= now))
    return invalid("it must end after it starts, and in the future");
  const std::int64_t period = HasFlag(record, Record::HOURLY)   ? 3600
                              : HasFlag(record, Record::WEEKLY) ? 7 * kDay
                                                                : kDay;
  if (HasFlag(record, kRepeatFlags) && record.seconds() > period) return invalid("it would last into its next turn");
  return Ok{};
}

void Apply(const Edit& edit, Names& list) {
  if (edit.how() == Edit::SET) list.Clear();
  std::set<std::string> items(edit.items().begin(), edit.items().end());
  list.erase(std::remove_if(list.begin(), list.end(), [&](const std::string& name) { return items.contains(name); }),
             list.end());
  for (const std::string& item : edit.items()) {
    if (edit.how() != Edit::REMOVE && items.erase(item) > 0) *list.Add() = item;
  }
}

OrRefusal<> CheckAccess(Around around, const Record& record) {
  const Directory& directory = around.directory;
  const auto bare = [](const std::string& name) { return name.substr(name.starts_with('-') ? 1 : 0); };
  if (record.users().empty() && record.groups().empty() && record.accounts().empty() && record.qos().empty() &&
      record.allowed_partitions().empty())
    return Refuse(Refusal::INVALID_RESERVATION, "it would be for no one; name Users, Groups, Accounts or a QOS");
  if (!record.users().empty() && !record.groups().empty())
    return Refuse(Refusal::INVALID_RESERVATION, "it can be for Users or for Groups, but not both");
  for (const std::string& qos : record.qos()) {
    if (directory.FindQos(bare(qos)) == nullptr) return Refuse(Refusal::INVALID_QOS);
  }
  for (const std::string& partition : record.allowed_partitions()) {
    if (!around.config.FindPartition(bare(partition))) return Refuse(Refusal::INVALID_PARTITION);
  }
  if (!around.config.require_association) return Ok{};
  for (const std::string& account : record.accounts()) {
    if (directory.FindAccount(bare(account)) == nullptr) return Refuse(Refusal::INVALID_ACCOUNT);
    const auto is_within = [&](const pb::Association* theirs) {
      return directory.IsWithin(theirs->account(), account);
    };
    for (const std::string& user : record.users()) {
      if (account.starts_with('-') || user.starts_with('-')) continue;
      if (std::ranges::none_of(directory.AssociationsOf(user), is_within)) return Refuse(Refusal::INVALID_ACCOUNT);
    }
  }
  return Ok{};
}

OrRefusal<> SettleAccess(Around around, const Change& change, Record& record) {
  Names* const lists[] = {record.mutable_users(), record.mutable_accounts(), record.mutable_qos(),
                          record.mutable_allowed_partitions(), record.mutable_groups()};
  for (const Edit& edit : change.edits()) {
    if (edit.list() >= Edit::USERS && edit.list() < Edit::NODES) Apply(edit, *lists[edit.list()]);
  }
  std::map<std::string, pb::GroupMembers> known;
  for (const auto* members : {&record.members(), &change.members()}) {
    for (const pb::GroupMembers& each : *members) known[each.group()] = each;
  }
  record.clear_members();
  for (const std::string& group : record.groups()) *record.add_members() = known[group];
  return CheckAccess(around, record);
}

// A year covers every day of the week on both sides of a clock change.
bool EverCoincide(const Record& a, const Record& b, Time now) {
  Time time = std::max({FromUnix(a.start_time()), FromUnix(b.start_time()), now});
  for (const Time end = time + std::chrono::days{380}; time < end;) {
    const std::optional<Interval> of_a = TurnAfter(a, time);
    const std::optional<Interval> of_b = TurnAfter(b, time);
    if (!of_a || !of_b) return false;
    if (of_a->Overlaps(*of_b)) return true;
    time = std::max(of_a->from, of_b->from);
  }
  return false;
}

// What is left for one reservation, in its turns, by the others and by the jobs that run.
class Vacancies {
 public:
  Vacancies(Around around, const Record& record) : around_(around), record_(record) {
    constexpr std::uint32_t kMayOverlap = Record::MAINT | Record::OVERLAP;
    for (const auto& [id, other] : around.book.all()) {
      if (id != record.id() && !HasFlag(record, kMayOverlap) && !other.Has(kMayOverlap) &&
          EverCoincide(record, other.record, around.now))
        rivals_.insert(&other);
    }
  }

  std::uint32_t FreeCores(NodeId node) const {
    Counts taken = Reserved(node);
    taken.Combine(Busy(node), std::plus{});
    return static_cast<std::uint32_t>(std::max<std::int64_t>(around_.config[node].cores() - taken.cores, 0));
  }

  OrRefusal<> Check(NodeId node, const Counts& wanted, bool minds_jobs) const {
    const Config& config = around_.config;
    Counts taken = Reserved(node);
    if (!wanted.FitsBeside(taken, config[node], config)) {
      std::vector<std::string> names;
      for (const Reservation* other : around_.book.On(node)) {
        if (rivals_.contains(other)) names.push_back(other->record.name());
      }
      return Refuse(Refusal::RESERVATION_OVERLAP,
                    fmt::format("it clashes with {}; Flags=OVERLAP allows that", Join(names, ", ")));
    }
    if (minds_jobs) taken.Combine(Busy(node), std::plus{});
    if (wanted.FitsBeside(taken, config[node], config)) return Ok{};
    return Refuse(Refusal::BUSY, fmt::format("jobs that hold {} may still run then; Flags=IGNORE_JOBS allows that",
                                             node == kLicenceDesk ? "those licences" : config[node].name));
  }

 private:
  Counts Reserved(NodeId node) const {
    Counts reserved;
    for (const Reservation* other : around_.book.On(node)) {
      if (rivals_.contains(other)) reserved.Combine(other->holds.at(node), std::plus{});
    }
    return reserved;
  }

  Counts Busy(NodeId node) const {
    NodeUse use;
    for (const Tenant& tenant : around_.nodes[node].tenants) {
      const bool is_counted =
          tenant.reservation == record_.id() || rivals_.contains(around_.book.Find(tenant.reservation));
      if (!is_counted && tenant.end > FromUnix(record_.start_time()) && !HasFlag(record_, Record::IGNORE_JOBS))
        use.Add(around_.config[node], tenant.share);
    }
    return use.counts;
  }

  Around around_;
  const Record& record_;
  std::set<const Reservation*> rivals_;
};

// The cores on each node, or 0 for all of it.
using Portions = std::map<NodeId, std::uint32_t>;

OrRefusal<std::vector<NodeId>> NodesIn(const Config& config, const std::string& list, Record& record) {
  if (!EqualsIgnoreCase(list, "ALL")) {
    Result<std::vector<NodeId>> named = FindNodes(config, list);
    if (!named) return Refuse(Refusal::INVALID_NODE_NAME);
    return *std::move(named);
  }
  record.set_flags(record.flags() | (record.partition().empty() ? Record::ALL_NODES : Record::PART_NODES));
  if (!record.partition().empty()) return config[*config.FindPartition(record.partition())].nodes;
  std::vector<NodeId> all;
  for (std::uint32_t index = 0; index < config.nodes.size(); ++index) all.emplace_back(index);
  return all;
}

// Those that it may be given, in order: its own, and then the rest of its partition.
OrRefusal<std::vector<NodeId>> Candidates(Around around, const Record& record, const Portions& own) {
  const Config& config = around.config;
  const auto partition =
      record.partition().empty() ? config.default_partition : config.FindPartition(record.partition());
  if (!partition) return Refuse(Refusal::NO_DEFAULT_PARTITION, "add PartitionName, or name the Nodes");
  const Result<Constraint> features = ParseConstraint(record.features());
  if (!features) return Refuse(Refusal::INVALID_FEATURE, features.error());
  if (!features->quotas.empty() || !features->alternatives.empty())
    return Refuse(Refusal::INVALID_FEATURE, "a reservation's features cannot have counts or brackets");
  std::vector<NodeId> candidates;
  for (const auto& [node, cores] : own) candidates.push_back(node);
  std::ranges::copy_if(config[*partition].nodes, std::back_inserter(candidates), [&](NodeId node) {
    return !own.contains(node) && around.nodes[node].in_service() && features->every_node.Passes(config[node].features);
  });
  return candidates;
}

// One count for each node, or one in all, which is spread over so many.
std::vector<std::uint32_t> CoresOnEach(const Change& change, std::size_t nodes) {
  if (change.core_counts_size() > 1) return {change.core_counts().begin(), change.core_counts().end()};
  std::vector<std::uint32_t> cores;
  for (std::uint64_t left = change.core_counts().empty() ? 0 : change.core_counts(0); nodes > 0; left -= cores.back())
    cores.push_back(static_cast<std::uint32_t>(DivideUp(left, nodes--)));
  return cores;
}

OrRefusal<Portions> Choose(Around around, const Change& change, const Record& record, const Portions& own) {
  const Vacancies vacancies(around, record);
  const std::size_t count = std::max<std::size_t>(
      change.node_count(), change.core_counts_size() > 1 ? static_cast<std::size_t>(change.core_counts_size()) : 0);
  if (count > around.config.nodes.size())
    return Refuse(Refusal::INVALID_NODE_COUNT, fmt::format("the cluster has only {}", around.config.nodes.size()));
  const std::vector<std::uint32_t> each = CoresOnEach(change, count);
  std::uint32_t loose_cores = count == 0 && !change.core_counts().empty() ? change.core_counts(0) : 0;
  Portions chosen;
  for (const NodeId node : TRY(Candidates(around, record, own))) {
    const std::uint32_t free = vacancies.FreeCores(node);
    if (loose_cores > 0 && free > 0) loose_cores -= chosen[node] = std::min(free, loose_cores);
    if (chosen.size() >= each.size()) continue;
    const std::uint32_t wanted = each[chosen.size()];
    if (free >= (wanted > 0 ? wanted : around.config[node].cores())) chosen[node] = wanted;
  }
  if (loose_cores == 0 && chosen.size() >= each.size()) return chosen;
  return Refuse(Refusal::BUSY, "too few nodes are free then; Flags=IGNORE_JOBS counts those with running jobs");
}

OrRefusal<> SettleNodes(Around around, const Change& change, Record& record) {
  const Config& config = around.config;
  Portions portions;
  if (const Reservation* old = around.book.Find(record.id())) {
    for (const auto& [node, counts] : old->holds) {
      if (node != kLicenceDesk) portions[node] = record.cores().empty() ? 0 : static_cast<std::uint32_t>(counts.cores);
    }
  }
  bool are_named = false;
  for (const Edit& edit : change.edits()) {
    if (edit.list() != Edit::NODES) continue;
    are_named = true;
    record.set_flags((record.flags() | Record::SPEC_NODES) & ~std::uint32_t{Record::ALL_NODES | Record::PART_NODES});
    if (edit.how() == Edit::SET) portions.clear();
    for (const NodeId node : TRY(NodesIn(config, Join(edit.items()), record)))
      edit.how() == Edit::REMOVE ? void(portions.erase(node)) : void(portions.try_emplace(node));
  }
  const bool counts_cores = !change.core_counts().empty();
  if (Contains(change.core_counts(), 0U) ||
      (change.core_counts_size() == 1 &&
       change.core_counts(0) < std::max<std::size_t>(change.node_count(), are_named ? portions.size() : 0)))
    return Refuse(Refusal::INVALID_NODE_COUNT, "each node needs at least one core");
  const bool keeps_nodes = are_named || (!portions.empty() && !change.has_node_count());
  if (keeps_nodes && change.node_count() <= portions.size()) {
    const std::vector<std::uint32_t> each = CoresOnEach(change, portions.size());
    if (each.size() != portions.size())
      return Refuse(Refusal::INVALID_NODE_COUNT, "CoreCnt needs a count for each node");
    for (std::size_t position = 0; auto& [node, cores] : portions) cores = counts_cores ? each[position++] : cores;
  } else if (change.has_node_count() || counts_cores) {
    portions = TRY(Choose(around, change, record, portions));
  } else if (change.action() == Change::CREATE && !record.partition().empty() && record.licences().empty()) {
    for (const NodeId node : TRY(NodesIn(config, "ALL", record))) portions.try_emplace(node);
  }

  std::vector<std::string> names;
  const bool is_whole = std::ranges::all_of(portions, [](const auto& portion) { return portion.second == 0; });
  record.clear_cores();
  for (const auto& [node, cores] : portions) {
    if (cores > config[node].cores())
      return Refuse(Refusal::TOO_MANY_CPUS, fmt::format("{} has {} cores", config[node].name, config[node].cores()));
    names.push_back(config[node].name);
    if (!is_whole) record.add_cores(cores > 0 ? cores : config[node].cores());
  }
  record.set_nodes(FoldHostList(names));
  if (!names.empty() || !record.licences().empty()) return Ok{};
  return Refuse(Refusal::INVALID_RESERVATION, "it would hold nothing; give Nodes, NodeCnt, CoreCnt or Licenses");
}

OrRefusal<> CheckLicences(const Config& config, const std::string& list) {
  const Result<std::vector<Gres>> licences = ParseLicences(list);
  if (!licences) return Refuse(Refusal::INVALID_LICENCE, licences.error());
  for (const Gres& licence : *licences) {
    const auto pool = std::ranges::find(config.licences.gres, licence.name, &GresPool::name);
    if (pool == config.licences.gres.end() || pool->count < licence.count)
      return Refuse(Refusal::INVALID_LICENCE, "scontrol show licenses lists those that there are");
  }
  return Ok{};
}

}  // namespace

OrRefusal<> ApplyChange(Around around, const Change& change, Record& record) {
  if (change.name().size() > kMaxNameBytes || change.name().find_first_of(", \t\n") != std::string::npos)
    return Refuse(Refusal::INVALID_RESERVATION, "its name must be one word, with no comma");
  if (change.has_partition() && !change.partition().empty() && !around.config.FindPartition(change.partition()))
    return Refuse(Refusal::INVALID_PARTITION);
  if (!record.partition().empty() && !around.config.FindPartition(record.partition())) record.clear_partition();
  TRY(CheckLicences(around.config, change.licences()));
  if (change.has_partition()) record.set_partition(change.partition());
  if (change.has_features()) record.set_features(change.features());
  if (change.has_licences()) record.set_licences(change.licences());
  if (change.has_comment()) record.set_comment(change.comment());
  TRY(SettleFlags(change, record));
  TRY(SettleTimes(around, change, record));
  TRY(SettleAccess(around, change, record));
  TRY(SettleNodes(around, change, record));
  if (record.ByteSizeLong() > kMaxDetailsBytes) return Refuse(Refusal::TOO_LARGE, "its lists are past the limit");

  // Jobs that it has put up with so far are no reason to refuse a change to something else.
  const Reservation* old = around.book.Find(record.id());
  const bool comes_no_sooner = old != nullptr && FromUnix(record.start_time()) >= old->turns.front().from;
  const Vacancies vacancies(around, record);
  const Reservation next(around.config, record, around.now);
  for (const auto& [node, counts] : next.holds) {
    const bool had_it = comes_no_sooner && old->holds.contains(node) && !counts.ExceedsAnyOf(old->holds.at(node));
    TRY(vacancies.Check(node, counts, !had_it));
  }
  return Ok{};
}

}  // namespace sluice
