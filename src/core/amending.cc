#include "core/amending.h"

#include <fmt/format.h>

#include "config/node_lines.h"
#include "config/partition_lines.h"
#include "model/hostlist.h"
#include "model/text.h"

namespace sluice {
namespace {

// They are applied in the order in which they were last set.
void SetLast(pb::Amendment& amendment, std::string_view key, const std::string& value) {
  auto& settings = *amendment.mutable_settings();
  if (const auto old = std::ranges::find(settings, key, &pb::Setting::key); old != settings.end()) settings.erase(old);
  pb::Setting& setting = *settings.Add();
  setting.set_key(std::string(key));
  setting.set_value(value);
}

pb::Amendment& AmendmentOf(Amendments::ByName& amendments, const std::string& name, const std::string& declaration) {
  const auto [entry, added] = amendments.try_emplace(name);
  entry->second.set_name(name);
  if (added) entry->second.set_declaration(declaration);
  return entry->second;
}

OrRefusal<> CheckSettingsSize(const google::protobuf::RepeatedPtrField<pb::Setting>& settings) {
  std::size_t bytes = 0;
  for (const pb::Setting& setting : settings) bytes += 1 + setting.ByteSizeLong();
  if (bytes > kMaxRequestBytes) return Refuse(Refusal::TOO_LARGE, "those settings are past the limit");
  return Ok{};
}

// Returns the new list, and changes `members` to match it.
OrRefusal<std::string> EditMembers(const pb::Setting& setting, const Config& config, std::set<NodeId>& members) {
  const Result<std::vector<NodeId>> named = ResolveNodes(setting.value(), config);
  if (!named) return Refuse(Refusal::INVALID_NODE_NAME, named.error());
  const bool removes = setting.key().ends_with('-');
  const bool replaces = !removes && !setting.key().ends_with('+');
  if (replaces) members.clear();
  for (const NodeId node : *named) removes ? void(members.erase(node)) : void(members.insert(node));
  if (replaces) return setting.value();
  std::vector<std::string> names;
  for (const NodeId node : members) names.push_back(config[node].name);
  return FoldHostList(names);
}

OrRefusal<> SetOnPartition(Amendments& amendments, const Config& config, PartitionConfig partition,
                           const pb::Amendment& request) {
  TRY(CheckSettingsSize(request.settings()));
  pb::Amendment& amendment = AmendmentOf(amendments.partitions, request.name(), partition.declaration);
  std::set<NodeId> members(partition.nodes.begin(), partition.nodes.end());
  for (const pb::Setting& setting : request.settings()) {
    if (Contains(Split("nodes,nodes+,nodes-", ','), Lower(setting.key()))) {
      SetLast(amendment, "Nodes", TRY(EditMembers(setting, config, members)));
    } else if (const Status read = ChangePartition(partition, setting)) {
      SetLast(amendment, *PartitionKeyFor(setting.key()), setting.value());
    } else {
      return Refuse(Refusal::OTHER, read.error().hint, read.error().message);
    }
  }
  if (const auto old = config.default_partition; partition.is_default && old && config[*old].name != request.name())
    SetLast(AmendmentOf(amendments.partitions, config[*old].name, config[*old].declaration), "Default", "NO");
  return Ok{};
}

OrRefusal<PartitionId> PartitionCalled(const std::string& name, const Config& config) {
  if (const std::optional<PartitionId> id = config.FindPartition(name)) return *id;
  return Refuse(Refusal::INVALID_PARTITION, "sinfo -a lists the partitions");
}

OrRefusal<> SetOnNode(pb::Amendment& amendment, pb::Amendment::Kind kind,
                      const google::protobuf::RepeatedPtrField<pb::Setting>& settings) {
  TRY(CheckSettingsSize(settings));
  const std::string* active = nullptr;
  for (const pb::Setting& setting : settings) {
    const std::optional<std::string_view> key = NodeKeyFor(kind, setting.key());
    if (!key) return Refuse(Refusal::NOT_SUPPORTED, fmt::format("a node's {} cannot be set", Excerpt(setting.key())));
    SetLast(amendment, *key, setting.value());
    if (key == "ActiveFeatures") active = &setting.value();
  }
  if (active != nullptr) SetLast(amendment, "ActiveFeatures", *active);  // AvailableFeatures makes them all active.
  return Ok{};
}

}  // namespace

OrRefusal<> CreatePartitionIn(Amendments& amendments, const Config& config, const pb::Amendment& request) {
  const std::string& name = request.name();
  if (config.FindPartition(name)) return Refuse(Refusal::INVALID_PARTITION, "there is one of that name already");
  if (!IsNodeName(name) || name.size() > kMaxHostNameBytes || EqualsIgnoreCase(name, "DEFAULT"))
    return Refuse(Refusal::INVALID_PARTITION,
                  "a name is made of letters, digits, '-', '_' and '.', and is not DEFAULT");
  if (config.partitions.size() >= kMaxPartitions)
    return Refuse(Refusal::TOO_LARGE, fmt::format("there may be at most {} partitions", kMaxPartitions));
  std::uint64_t last = 0;
  for (const auto& [other, amendment] : amendments.partitions) last = std::max(last, amendment.order());
  pb::Amendment& created = AmendmentOf(amendments.partitions, name, "");
  created.set_kind(pb::Amendment::CREATE);
  created.set_order(last + 1);
  return SetOnPartition(amendments, config, {}, request);
}

OrRefusal<> UpdatePartitionIn(Amendments& amendments, const Config& config, const pb::Amendment& request) {
  return SetOnPartition(amendments, config, config[TRY(PartitionCalled(request.name(), config))], request);
}

OrRefusal<> DeletePartitionIn(Amendments& amendments, const Config& config, const std::string& name) {
  pb::Amendment& amendment =
      AmendmentOf(amendments.partitions, name, config[TRY(PartitionCalled(name, config))].declaration);
  amendment.set_kind(pb::Amendment::DELETE);
  amendment.clear_settings();
  if (amendment.declaration().empty()) amendments.partitions.erase(name);
  return Ok{};
}

OrRefusal<> CreateNodesIn(Amendments& amendments, const Config& config, const pb::Amendment& request) {
  const Result<std::vector<std::string>> names = ExpandHostList(request.name());
  if (!names) return Refuse(Refusal::INVALID_NODE_NAME, names.error());
  if (names->empty()) return Refuse(Refusal::INVALID_NODE_NAME, "no node is named");
  if (names->size() > kMaxNodesCreatedAtOnce)
    return Refuse(Refusal::TOO_LARGE, fmt::format("one command may create {} nodes", kMaxNodesCreatedAtOnce));
  pb::Amendment pattern;
  pattern.set_kind(pb::Amendment::CREATE);
  TRY(SetOnNode(pattern, pb::Amendment::CREATE, request.settings()));
  std::map<std::string, std::vector<std::string>> hosts;  // These have one for each node.
  for (const pb::Setting& setting : pattern.settings()) {
    if (setting.key() != "NodeAddr" && setting.key() != "NodeHostname") continue;
    Result<std::vector<std::string>> list = ExpandHostList(setting.value());
    if (list && list->size() > 1 && list->size() < names->size())
      return Refuse(Refusal::INVALID_NODE_NAME, setting.key() + " lists too few hosts");
    if (list && list->size() > 1) hosts[setting.key()] = *std::move(list);
  }
  for (std::size_t position = 0; const std::string& name : *names) {
    if (config.FindNode(name)) return Refuse(Refusal::INVALID_NODE_NAME, "there is a node " + name + " already");
    pb::Amendment& created = amendments.nodes[name] = pattern;
    created.set_name(name);
    for (const auto& [key, list] : hosts) SetLast(created, key, list[position]);
    ++position;
  }
  return Ok{};
}

OrRefusal<> UpdateNodeIn(Amendments& amendments, const NodeConfig& node,
                         const google::protobuf::RepeatedPtrField<pb::Setting>& settings) {
  return SetOnNode(AmendmentOf(amendments.nodes, node.name, node.declaration ? *node.declaration : ""),
                   pb::Amendment::UPDATE, settings);
}

std::vector<std::string> ForgetOnReconfigure(Amendments& amendments, const Config& from_files,
                                             const std::function<bool(const std::string&)>& is_in_use) {
  std::vector<std::string> undone;
  std::vector<std::string> nodes;
  std::erase_if(amendments.nodes, [&](const auto& entry) {
    if (entry.second.kind() != pb::Amendment::CREATE) nodes.push_back(entry.first);
    return entry.second.kind() != pb::Amendment::CREATE;
  });
  if (!nodes.empty())
    undone.push_back("features, weights and GRES are as in slurm.conf again on " + FoldSortedHostList(nodes));
  if (from_files.keeps_partition_updates) return undone;

  Amendments::ByName kept;
  for (auto& [name, amendment] : amendments.partitions) {
    auto& settings = *amendment.mutable_settings();
    if (amendment.kind() == pb::Amendment::CREATE && is_in_use(name)) {
      undone.push_back(fmt::format("partition {} is not in slurm.conf, and stays because it has jobs", name));
      SetLast(kept[name] = amendment, "Default", "NO");
      continue;
    }
    const auto state = std::ranges::find(settings, "State", &pb::Setting::key);
    if (from_files.keeps_partition_states && state != settings.end() && amendment.kind() == pb::Amendment::UPDATE) {
      SetLast(AmendmentOf(kept, name, amendment.declaration()), "State", state->value());
      if (settings.size() == 1) continue;
    }
    undone.push_back(fmt::format(
        "partition {} {}", name,
        amendment.declaration().empty() ? "is not in slurm.conf, and is gone" : "is as in slurm.conf again"));
  }
  amendments.partitions = std::move(kept);
  return undone;
}

}  // namespace sluice
