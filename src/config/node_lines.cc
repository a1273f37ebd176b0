#include "config/node_lines.h"

#include <unordered_map>

#include "config/keys.h"
#include "model/gres.h"
#include "model/hostlist.h"

namespace sluice {
namespace {

// One line, on top of the DEFAULT lines before it.
struct Draft : NodeConfig {
  std::optional<std::uint32_t> stated_cpus;
  std::optional<std::uint32_t> stated_sockets;
  std::optional<std::uint32_t> sockets_per_board;
  std::vector<std::string> addresses;
  std::vector<std::string> host_names;
};

Status ReadState(Draft& node, const Reading& reading) {
  const std::string state = Upper(reading.value());
  TRY(ParseChoice(state, "UNKNOWN,IDLE,DOWN,DRAIN,DRAINED,FAIL,FAILING,FUTURE,CLOUD"));
  node.starts_down = state == "DOWN";
  node.starts_drained = state.starts_with("DRAIN") || state.starts_with("FAIL");
  return FindName("FUTURE,CLOUD", state) ? reading.NotBuilt(state) : Ok{};
}

Status ReadGres(Draft& node, const Reading& reading) {
  node.gres.clear();
  for (const std::string& item : SplitList(reading.value())) {
    if (item.find(":no_consume") != std::string::npos || EqualsIgnoreCase(Cut(item, ':').before, "mps")) {
      reading.NotBuilt(item);
      continue;
    }
    // "(S:0-1)" is how sinfo prints sockets, and gets pasted.
    for (Gres& gres : TRY(ParseGresList(Cut(item, '(').before))) {
      if (gres.name == kGpu && gres.count > kMaxDevicesPerType) {
        return Error{fmt::format("a node may have at most {} GPUs of one type", kMaxDevicesPerType)};
      }
      if (gres.count > 0) node.gres.push_back({.name = gres.name, .type = gres.type, .count = gres.count});
    }
  }
  if (node.gres.size() > kMaxGresKinds) return Error{fmt::format("a node may have at most {} kinds", kMaxGresKinds)};
  return Ok{};
}

Status ReadFeatures(Draft& node, const Reading& reading) {
  node.features = node.available_features = SplitList(reading.value());
  return Ok{};
}

constexpr Key<Draft> kNodeKeys[] = {
    {"Boards", kInto<&Draft::boards, ParsePositive>},
    {"CoresPerSocket", kInto<&Draft::cores_per_socket, ParsePositive>},
    {"CPUs", kInto<&Draft::stated_cpus, ParsePositive>},
    {"Feature", ReadFeatures},
    {"Features", ReadFeatures},
    {"Gres", ReadGres},
    {"MemSpecLimit", kInto<&Draft::reserved_memory, ParseMegabytes>},
    {"NodeAddr", kInto<&Draft::addresses, ExpandHostList>},
    {"NodeHostname", kInto<&Draft::host_names, ExpandHostList>},
    {"Procs", kInto<&Draft::stated_cpus, ParsePositive>},
    {"RealMemory", kInto<&Draft::memory, ParseMegabytes>},
    {"Reason", kInto<&Draft::reason, ParseText>},
    {"Sockets", kInto<&Draft::stated_sockets, ParsePositive>},
    {"SocketsPerBoard", kInto<&Draft::sockets_per_board, ParsePositive>},
    {"State", ReadState},
    {"ThreadsPerCore", kInto<&Draft::threads_per_core, ParsePositive>},
    {"TmpDisk", kInto<&Draft::tmp_disk, ParseMegabytes>},
    {"Weight", kInto<&Draft::weight, ParseCount>},
};

constexpr KeyTable<Draft> kNodeTable{
    .keys = kNodeKeys,
    .not_needed = "BcastAddr,Port",
    .not_built = "CoreSpecCount,CpuBind,CpuSpecList,Parameters,RestrictedCoresPerGPU,Topology,TRESWeights"};

// None of these changes the node's shape, so they can be read after it is settled.
constexpr Key<Draft> kUpdatableNodeKeys[] = {
    {"ActiveFeatures", kInto<&Draft::features, ParseList>},
    {"AvailableFeatures", ReadFeatures},
    {"Gres", ReadGres},
    {"Weight", kInto<&Draft::weight, ParseCount>},
};

Status ReadSettings(const pb::Amendment& amendment, Draft& draft) {
  for (const pb::Setting& setting : amendment.settings()) {
    const Key<Draft>* key = FindKey<Draft>(kUpdatableNodeKeys, setting.key());
    if (key == nullptr) key = FindKey<Draft>(kNodeKeys, setting.key());
    if (key != nullptr) TRY(ReadSetting(*key, setting, draft));
  }
  return Ok{};
}

Status ReadPairs(const ConfigLine& line, Draft& draft, Config& config) {
  for (const ConfigPair& pair : std::span(line.pairs).subspan(1))
    TRY(ReadPair(kNodeTable, pair, draft, config.notices));
  return Ok{};
}

// Works out whichever of CPUs and Sockets the line left out.
Status SettleShape(Draft& node, const ConfigPair& name, Config& config) {
  const std::uint64_t cpus_per_socket = std::uint64_t{node.cores_per_socket} * node.threads_per_core;
  std::uint64_t sockets = std::max<std::uint64_t>(node.stated_cpus.value_or(1) / cpus_per_socket, node.boards);
  if (node.stated_sockets) sockets = *node.stated_sockets;
  if (node.sockets_per_board) sockets = std::uint64_t{*node.sockets_per_board} * node.boards;
  if (sockets > kMaxCoresPerNode / node.cores_per_socket || node.threads_per_core > 16) {
    return Error{fmt::format("a node may have at most {} cores, of at most 16 threads", kMaxCoresPerNode)};
  }
  node.sockets = static_cast<std::uint32_t>(sockets);
  node.cpus = node.cores() * node.threads_per_core;
  if (node.stated_cpus == node.cores()) {
    node.cpus = node.cores();
  } else if (node.stated_cpus && node.stated_cpus != node.cpus) {
    config.notices.push_back({name.where, Notice::Kind::kWarning,
                              fmt::format("CPUs={} does not match the sockets, cores and threads; {} is used",
                                          *node.stated_cpus, node.cpus)});
  }
  if (node.reserved_memory >= node.memory) return Error{"RealMemory must be above 0, and above MemSpecLimit"};
  return Ok{};
}

Status AddNodes(Draft draft, const ConfigPair& name, std::unordered_map<std::string, std::string>& declared_at,
                Config& config) {
  TRY(SettleShape(draft, name, config));
  const std::vector<std::string> names = TRY(ExpandHostList(name.value));
  if (names.empty()) return Error{"no node is named"};
  if (config.nodes.size() + names.size() > kMaxHosts)
    return Error{fmt::format("there may be at most {} nodes", kMaxHosts)};
  for (const std::vector<std::string>* list : {&draft.addresses, &draft.host_names}) {
    if (list->size() > 1 && list->size() < names.size()) return Error{"NodeAddr or NodeHostname lists too few hosts"};
  }
  for (std::size_t position = 0; position < names.size(); ++position) {
    const auto pick = [&](const std::vector<std::string>& list, const std::string& otherwise) {
      return list.empty() ? otherwise : list[std::min(position, list.size() - 1)];
    };
    if (!IsNodeName(names[position])) return Error{"a node's name is made of letters, digits, '-', '_' and '.'"};
    if (const auto [earlier, added] = declared_at.emplace(names[position], name.where); !added) {
      return Error{fmt::format("{} is already declared at {}", names[position], earlier->second)};
    }
    NodeConfig& node = config.nodes.emplace_back(static_cast<const NodeConfig&>(draft));
    node.name = names[position];
    node.host_name = pick(draft.host_names, node.name);
    node.address = pick(draft.addresses, node.host_name);
  }
  return Ok{};
}

}  // namespace

Status ReadNodeLines(std::span<const ConfigLine* const> lines, const Amendments::ByName& amendments, Config& config) {
  Draft defaults;
  std::unordered_map<std::string, std::string> declared_at;
  for (const ConfigLine* line : lines) {
    const ConfigPair& name = line->pairs.front();
    Draft draft = defaults;
    // Without the names, so that a longer range is no edit to the nodes that it had.
    std::string declaration = draft.declaration ? *draft.declaration : "";
    for (const ConfigPair& pair : std::span(line->pairs).subspan(1)) declaration += pair.key + "=" + pair.value + " ";
    draft.declaration = std::make_shared<const std::string>(std::move(declaration));
    TRY(ReadPairs(*line, draft, config));
    if (EqualsIgnoreCase(name.value, "DEFAULT")) {
      defaults = std::move(draft);
    } else if (Status added = AddNodes(std::move(draft), name, declared_at, config); !added) {
      return ErrorAt(name, added.error());
    }
  }
  for (NodeConfig& node : config.nodes) {
    const auto amendment = amendments.find(node.name);
    if (amendment == amendments.end()) continue;
    Draft draft{std::move(node)};
    TRY(ReadSettings(amendment->second, draft));
    node = std::move(draft);
  }
  for (const auto& [name, amendment] : amendments) {
    if (amendment.kind() != pb::Amendment::CREATE) continue;
    Draft draft;
    TRY(ReadSettings(amendment, draft));
    TRY(AddNodes(std::move(draft), {"NodeName", name, "scontrol"}, declared_at, config));
  }
  std::ranges::sort(config.nodes, HostLess, &NodeConfig::name);
  const auto index = std::make_shared<NodeIndex>();
  config.node_index = index;
  for (const NodeConfig& node : config.nodes) {
    index->emplace(node.name, NodeId{static_cast<std::uint32_t>(index->size())});
    config.features.insert(node.available_features.begin(), node.available_features.end());
    for (const GresPool& pool : node.gres) config.gres_names.insert(pool.name);
  }
  return Ok{};
}

std::optional<std::string_view> NodeKeyFor(pb::Amendment::Kind kind, std::string_view key) {
  const Key<Draft>* found =
      FindKey<Draft>(kUpdatableNodeKeys, FindName("Feature,Features", key) ? "AvailableFeatures" : key);
  if (found == nullptr && kind == pb::Amendment::CREATE && !FindName("State,Reason", key))
    found = FindKey<Draft>(kNodeKeys, key);
  return found != nullptr ? std::optional(found->name) : std::nullopt;
}

Status ReadDownNodesLine(const ConfigLine& line, Config& config) {
  Draft draft;
  draft.starts_down = true;
  TRY(ReadPairs(line, draft, config));
  const auto ids = FindNodes(config, line.pairs.front().value);
  if (!ids) return ErrorAt(line.pairs.front(), ids.error());
  for (const NodeId id : *ids) {
    NodeConfig& node = config.nodes[id.value()];
    node.starts_down = draft.starts_down;
    node.starts_drained = draft.starts_drained;
    node.reason = draft.reason;
  }
  return Ok{};
}

Result<std::vector<NodeId>> FindNodes(const Config& config, std::string_view list) {
  std::vector<NodeId> ids;
  for (const std::string& name : TRY(ExpandHostList(list))) {
    const auto id = config.FindNode(name);
    if (!id) return Error{fmt::format("there is no node called {}", Excerpt(name))};
    ids.push_back(*id);
  }
  std::ranges::sort(ids);
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  return ids;
}

}  // namespace sluice
