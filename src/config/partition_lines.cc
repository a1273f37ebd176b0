#include "config/partition_lines.h"

#include "config/accounting_keys.h"
#include "config/node_lines.h"
#include "config/scheduling_keys.h"
#include "model/hostlist.h"

namespace sluice {
namespace {

using Partition = PartitionConfig;

Result<std::vector<std::string>> ParseAllowed(std::string_view text) {
  return SplitList(EqualsIgnoreCase(text, "ALL") ? "" : text);
}

template <AccessList Partition::*list, std::vector<std::string> AccessList::*side>
Status ReadAccess(Partition& partition, const Reading& reading) {
  partition.*list.*side = *ParseAllowed(Lower(reading.value()));
  return Ok{};
}

Result<Partition::State> ParseState(std::string_view text) {
  return static_cast<Partition::State>(TRY(ParseChoice(text, "UP,DOWN,DRAIN,INACTIVE")));
}

Result<std::optional<TimeLimit>> ParseDefaultTime(std::string_view text) {
  if (EqualsIgnoreCase(text, "NONE")) return std::nullopt;
  return TRY(ParseTimeLimit(text));
}

Status ReadOverSubscribe(Partition& partition, const Reading& reading) {
  const auto [word, count] = Cut(reading.value(), ':');
  const std::size_t choice = TRY(ParseChoice(word, "NO,EXCLUSIVE,YES,FORCE"));
  partition.sharing = choice == 1 ? pb::Resources::EXCLUSIVE : pb::Resources::SHARED;
  partition.jobs_per_core = choice > 1 ? TRY(ParsePositive(count.value_or("4"))) : 1;
  partition.forces_sharing = choice == 3;
  return Ok{};
}

Status ReadOwnPreemptMode(Partition& partition, const Reading& reading) {
  partition.preempt_mode = TRY(ReadPreemptMode(reading));
  return Ok{};
}

Status ReadExclusive(Partition& partition, const Reading& reading) {
  const std::size_t choice = TRY(ParseChoice(reading.value(), "NO,NODE,USER,TOPO"));
  if (!pb::Resources::Sharing_IsValid(static_cast<int>(choice))) return reading.NotBuilt(reading.value());
  partition.sharing = static_cast<pb::Resources::Sharing>(choice);
  return Ok{};
}

Status ReadExclusiveUser(Partition& partition, const Reading& reading) {
  if (TRY(ParseBoolean(reading.value()))) partition.sharing = pb::Resources::EXCLUSIVE_TO_USER;
  return Ok{};
}

// Whether memory is counted is up to the site.
Status ReadOwnUnit(Partition& partition, const Reading& reading) {
  const Result<std::size_t> unit = ParseChoice(reading.value(), "CR_Socket,CR_Socket_Memory,CR_Core,CR_Core_Memory");
  if (!unit && !MeansOff(reading.value())) return reading.NotBuilt(reading.value());
  partition.whole_sockets = unit ? std::optional(*unit < 2) : std::nullopt;
  return Ok{};
}

// The old key that set both.
Status ReadPriority(Partition& partition, const Reading& reading) {
  partition.priority_factor = partition.priority_tier = TRY(ParseCount(reading.value()));
  return Ok{};
}

Status ReadBillingWeights(Partition& partition, const Reading& reading) {
  partition.billing_text = reading.value();
  partition.billing_weights = TRY(ParseTresWeights(reading.value()));
  return Ok{};
}

constexpr Key<Partition> kPartitionKeys[] = {
    {"AllowAccounts", ReadAccess<&Partition::accounts, &AccessList::allowed>},
    {"AllowGroups", kInto<&Partition::groups, ParseAllowed>},
    {"AllowQos", ReadAccess<&Partition::qos, &AccessList::allowed>},
    {"Default", kInto<&Partition::is_default, ParseBoolean>},
    {"DefaultTime", kInto<&Partition::default_time, ParseDefaultTime>},
    {"DenyAccounts", ReadAccess<&Partition::accounts, &AccessList::denied>},
    {"DenyQos", ReadAccess<&Partition::qos, &AccessList::denied>},
    {"DisableRootJobs", kInto<&Partition::no_root_jobs, ParseBoolean>},
    {"Exclusive", ReadExclusive},
    {"ExclusiveUser", ReadExclusiveUser},
    {"GraceTime", kInto<&Partition::grace_time, ParseSeconds>},
    {"Hidden", kInto<&Partition::hidden, ParseBoolean>},
    {"MaxCPUsPerNode", kInto<&Partition::max_cpus_per_node, ParseCountOrUnlimited>},
    {"MaxNodes", kInto<&Partition::max_nodes, ParseCountOrUnlimited>},
    {"MaxTime", kInto<&Partition::max_time, ParseTimeLimit>},
    {"MinNodes", kInto<&Partition::min_nodes, ParseCount>},
    {"Nodes", kInto<&Partition::node_list, ParseText>},
    {"OverSubscribe", ReadOverSubscribe},
    {"OverTimeLimit", kInto<&Partition::overtime, ParseOvertime>},
    {"PreemptMode", ReadOwnPreemptMode},
    {"Priority", ReadPriority},
    {"PriorityJobFactor", kInto<&Partition::priority_factor, ParseCount>},
    {"PriorityTier", kInto<&Partition::priority_tier, ParseCount>},
    {"QoS", kInto<&Partition::own_qos, ParseLowerText>},
    {"ReqResv", kInto<&Partition::needs_reservation, ParseBoolean>},
    {"RootOnly", kInto<&Partition::root_only, ParseBoolean>},
    {"SelectTypeParameters", ReadOwnUnit},
    {"Shared", ReadOverSubscribe},
    {"State", kInto<&Partition::state, ParseState>},
    {"TRESBillingWeights", ReadBillingWeights},
};

constexpr KeyTable<Partition> kPartitionTable{
    .keys = kPartitionKeys,
    .not_built =
        "AllocNodes,Alternate,CpuBind,ExclusiveTopo,LLN,MaxCPUsPerSocket,PowerDownOnIdle,"
        "ResumeTimeout,SuspendTime,SuspendTimeout,Topology"};

Status ReadPartitionPair(const ConfigPair& pair, Partition& partition, Config& config) {
  if (FindKey(JobDefaultKeys(), pair.key) != nullptr) {
    TRY(ReadPair<JobDefaults>({JobDefaultKeys()}, pair, partition.defaults, config.notices));
    return Ok{};
  }
  const std::string_view name = TRY(ReadPair(kPartitionTable, pair, partition, config.notices));
  if (FindName(kPartitionTable.not_built, name)) partition.inert[std::string(name)] = pair.value;
  return Ok{};
}

std::vector<NodeId> NodesWhere(const Config& config, const std::function<bool(const NodeConfig&)>& wanted) {
  std::vector<NodeId> ids;
  for (std::uint32_t index = 0; index < config.nodes.size(); ++index) {
    if (wanted(config.nodes[index])) ids.emplace_back(index);
  }
  return ids;
}

Status ReadNodeSet(const ConfigLine& line, Config& config) {
  std::vector<NodeId> members;
  for (const ConfigPair& pair : std::span(line.pairs).subspan(1)) {
    const auto key = ParseChoice(pair.key, "Nodes,Feature");
    if (!key) return ErrorAt(pair, key.error());
    const auto has_feature = [&](const NodeConfig& node) { return Contains(node.available_features, pair.value); };
    const auto ids = *key == 0 ? ResolveNodes(pair.value, config) : NodesWhere(config, has_feature);
    if (!ids) return ErrorAt(pair, ids.error());
    members.insert(members.end(), ids->begin(), ids->end());
  }
  config.node_sets[line.pairs.front().value] = members;
  return Ok{};
}

Status Amend(Partition& partition, const pb::Amendment& amendment, const Config& config) {
  for (const pb::Setting& setting : amendment.settings()) {
    TRY(ChangePartition(partition, setting));
    if (setting.key() != "Nodes" || EqualsIgnoreCase(setting.value(), "ALL")) continue;
    // They were all there when the list was given.
    std::vector<std::string> names = TRY(ExpandHostList(setting.value()));
    std::erase_if(names, [&](const auto& name) { return !config.FindNode(name) && !config.node_sets.contains(name); });
    partition.node_list = FoldHostList(names);
  }
  return Ok{};
}

Status AddPartition(Partition partition, const ConfigPair& name, Config& config) {
  if (name.value.empty() || Contains(name.value, ',')) return Error{"a partition needs a name, with no comma"};
  if (config.FindPartition(name.value)) return Error{"this partition is already declared"};
  const PartitionId id{static_cast<std::uint32_t>(config.partitions.size())};
  partition.name = name.value;
  partition.nodes = TRY(ResolveNodes(partition.node_list, config));
  std::vector<std::string> names;
  for (const NodeId node : partition.nodes) {
    config.nodes[node.value()].partitions.push_back(id);
    names.push_back(config[node].name);
    partition.cpus += config[node].cpus;
    partition.most_cpus_on_a_node = std::max(partition.most_cpus_on_a_node, config[node].cpus);
  }
  partition.node_list = FoldHostList(names);
  std::ranges::stable_sort(partition.nodes, {}, [&](NodeId node) { return config[node].weight; });

  const auto warn = [&](std::string text) {
    config.notices.push_back({name.where, Notice::Kind::kWarning, std::move(text)});
  };
  if (partition.default_time > partition.max_time) {
    warn("DefaultTime is above MaxTime, which is used in its place");
    partition.default_time.reset();
  }
  if (partition.is_default) {
    if (config.default_partition) {
      warn(fmt::format("{} replaces {} as the default partition", name.value, config[*config.default_partition].name));
      config.partitions[config.default_partition->value()].is_default = false;
    }
    config.default_partition = id;
  }
  config.partitions.push_back(std::move(partition));
  return Ok{};
}

Status AddCreatedPartitions(const Partition& defaults, const Amendments::ByName& amendments, Config& config) {
  std::multimap<std::uint64_t, const pb::Amendment*> in_order;
  for (const auto& [name, amendment] : amendments) {
    if (amendment.kind() == pb::Amendment::CREATE) in_order.emplace(amendment.order(), &amendment);
  }
  for (const auto& [order, amendment] : in_order) {
    Partition partition = defaults;
    partition.declaration.clear();
    partition.is_default = false;
    TRY(Amend(partition, *amendment, config));
    TRY(AddPartition(std::move(partition), {"PartitionName", amendment->name(), "scontrol"}, config));
  }
  return Ok{};
}

}  // namespace

Status ReadPartitionLines(std::span<const ConfigLine* const> node_sets, std::span<const ConfigLine* const> lines,
                          const Amendments::ByName& amendments, Config& config) {
  for (const ConfigLine* line : node_sets) TRY(ReadNodeSet(*line, config));
  Partition defaults;
  defaults.no_root_jobs = config.no_root_jobs;
  for (const ConfigLine* line : lines) {
    const ConfigPair& name = line->pairs.front();
    Partition partition = defaults;
    partition.declaration += line->text + "\n";
    for (const ConfigPair& pair : std::span(line->pairs).subspan(1)) TRY(ReadPartitionPair(pair, partition, config));
    if (EqualsIgnoreCase(name.value, "DEFAULT")) {
      defaults = std::move(partition);
      continue;
    }
    if (const auto amendment = amendments.find(name.value); amendment != amendments.end()) {
      if (amendment->second.kind() != pb::Amendment::UPDATE) continue;  // It was deleted, and perhaps made anew.
      TRY(Amend(partition, amendment->second, config));
    }
    if (Status added = AddPartition(std::move(partition), name, config); !added) return ErrorAt(name, added.error());
  }
  return AddCreatedPartitions(defaults, amendments, config);
}

std::optional<std::string_view> PartitionKeyFor(std::string_view key) {
  if (const auto* of_defaults = FindKey(JobDefaultKeys(), key)) return of_defaults->name;
  if (const auto* own = FindKey<Partition>(kPartitionKeys, key)) return own->name;
  return std::nullopt;
}

Status ChangePartition(Partition& partition, const pb::Setting& setting) {
  if (const auto* key = FindKey(JobDefaultKeys(), setting.key())) return ReadSetting(*key, setting, partition.defaults);
  if (const auto* key = FindKey<Partition>(kPartitionKeys, setting.key())) return ReadSetting(*key, setting, partition);
  return Error{fmt::format("a partition's {} cannot be updated", Excerpt(setting.key()))};
}

Result<std::vector<NodeId>> ResolveNodes(std::string_view list, const Config& config) {
  if (EqualsIgnoreCase(list, "ALL")) return NodesWhere(config, [](const NodeConfig&) { return true; });
  std::set<NodeId> ids;
  for (const std::string& name : TRY(ExpandHostList(list))) {
    const auto set = config.node_sets.find(name);
    const std::vector<NodeId> named = set != config.node_sets.end() ? set->second : TRY(FindNodes(config, name));
    ids.insert(named.begin(), named.end());
  }
  return std::vector(ids.begin(), ids.end());
}

}  // namespace sluice
