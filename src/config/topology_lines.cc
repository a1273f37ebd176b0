#include "config/topology_lines.h"

#include "config/keys.h"
#include "model/hostlist.h"

namespace sluice {
namespace {

struct SwitchEntry {
  std::string name;
  std::vector<std::string> nodes;
  std::vector<std::string> switches;
  const ConfigPair* first = nullptr;
};

constexpr Key<SwitchEntry> kSwitchKeys[] = {{"Nodes", kInto<&SwitchEntry::nodes, ExpandHostList>},
                                            {"Switches", kInto<&SwitchEntry::switches, ExpandHostList>},
                                            {"SwitchName", kInto<&SwitchEntry::name, ParseText>}};
constexpr KeyTable<SwitchEntry> kTable{.keys = kSwitchKeys, .not_needed = "LinkSpeed"};

void AddLeaf(const SwitchEntry& entry, Config& config) {
  const auto position = static_cast<std::uint32_t>(config.switches.size());
  config.switches.push_back({.name = entry.name, .leaves = {position}});
  std::vector<std::string> strangers;
  for (const std::string& name : entry.nodes) {
    const std::optional<NodeId> id = config.FindNode(name);
    if (!id) strangers.push_back(name);
    if (id && !config[*id].leaf_switch) config.nodes[id->value()].leaf_switch = position;
  }
  if (strangers.empty()) return;
  config.notices.push_back(
      {entry.first->where, Notice::Kind::kWarning, "slurm.conf has no node " + FoldHostList(strangers)});
}

// Adds those whose switches have all been added, which make the next level.
void AddLevel(std::vector<SwitchEntry>& entries, std::uint32_t level, Config& config) {
  std::map<std::string, std::size_t> known;
  for (const SwitchConfig& each : config.switches) known.emplace(each.name, known.size());
  std::erase_if(entries, [&](const SwitchEntry& entry) {
    if (!std::ranges::all_of(entry.switches, [&](const std::string& name) { return known.contains(name); }))
      return false;
    std::set<std::uint32_t> leaves;
    for (const std::string& name : entry.switches)
      leaves.insert(config.switches[known[name]].leaves.begin(), config.switches[known[name]].leaves.end());
    level == 0
        ? AddLeaf(entry, config)
        : config.switches.push_back({entry.name, level, FoldHostList(entry.switches), {leaves.begin(), leaves.end()}});
    return true;
  });
}

}  // namespace

Status ReadTopologyLines(const ConfigLines& lines, Config& config) {
  if (!config.scheduling.uses_topology) {
    if (!lines.empty())
      config.notices.push_back({"topology.conf", Notice::Kind::kWarning, "it needs TopologyPlugin=topology/tree"});
    return Ok{};
  }
  std::vector<SwitchEntry> entries;
  std::set<std::string> names;
  for (const ConfigLine& line : lines) {
    SwitchEntry& entry = entries.emplace_back(SwitchEntry{.first = &line.pairs.front()});
    for (const ConfigPair& pair : line.pairs) TRY(ReadPair(kTable, pair, entry, config.notices));
    if (entry.name.empty() || entry.nodes.empty() == entry.switches.empty())
      return ErrorAt(*entry.first, {"a line needs a SwitchName, and either Nodes or Switches"});
    if (!names.insert(entry.name).second) return ErrorAt(*entry.first, {"this switch is already declared"});
  }
  for (const SwitchEntry& entry : entries) {
    for (const std::string& name : entry.switches) {
      if (!names.contains(name)) return ErrorAt(*entry.first, {"there is no switch called " + Excerpt(name)});
    }
  }
  for (std::uint32_t level = 0; level < kMaxNesting; ++level) AddLevel(entries, level, config);
  if (!entries.empty())
    return ErrorAt(*entries.front().first, {fmt::format("the switches form a circle, or over {} levels", kMaxNesting)});

  std::vector<std::string> unplaced;
  for (const NodeConfig& node : config.nodes) {
    if (!node.leaf_switch) unplaced.push_back(node.name);
  }
  if (lines.empty() || unplaced.empty()) return Ok{};
  config.notices.push_back(
      {"topology.conf", Notice::Kind::kWarning,
       fmt::format("no switch has {}, so they count as a network of their own", FoldHostList(unplaced))});
  return Ok{};
}

}  // namespace sluice
