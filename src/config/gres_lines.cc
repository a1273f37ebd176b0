#include "config/gres_lines.h"

#include "config/keys.h"
#include "model/gres.h"
#include "model/hostlist.h"

namespace sluice {
namespace {

struct Entry {
  std::string where;
  std::optional<std::vector<std::string>> nodes;  // Unset means all.
  std::string name;
  std::string type;
  std::vector<std::string> files;
  std::vector<std::uint32_t> cores;
  std::uint64_t count = 1;
  std::optional<bool> detect;
};

Status ReadAutoDetect(Entry& entry, const Reading& reading) {
  const std::size_t choice = TRY(ParseChoice(reading.value(), "off,nvml,nvidia,rsmi,oneapi,nrt,full"));
  entry.detect = choice == 1 || choice == 2;
  return choice > 2 ? reading.NotBuilt(reading.value()) : Ok{};
}

// All of them are one device, such as a MIG instance.
Status ReadMultipleFiles(Entry& entry, const Reading& reading) {
  entry.files = {Join(TRY(ExpandHostList(reading.value())))};
  return Ok{};
}

constexpr Key<Entry> kGresKeys[] = {
    {"AutoDetect", ReadAutoDetect},
    {"Cores", kInto<&Entry::cores, ExpandNumbers>},
    {"Count", kInto<&Entry::count, ParseGresCount>},
    {"CPUs", kInto<&Entry::cores, ExpandNumbers>},
    {"File", kInto<&Entry::files, ExpandHostList>},
    {"Files", kInto<&Entry::files, ExpandHostList>},
    {"MultipleFiles", ReadMultipleFiles},
    {"Name", kInto<&Entry::name, ParseText>},
    {"NodeName", kInto<&Entry::nodes, ExpandHostList>},
    {"Type", kInto<&Entry::type, ParseText>},
};

constexpr KeyTable<Entry> kGresTable{.keys = kGresKeys, .not_built = "Flags,Link,Links"};

struct Device {
  const Entry* entry;
  std::string file;
};

std::vector<Device> DevicesOf(std::span<const Entry* const> entries) {
  std::vector<Device> devices;
  for (const Entry* entry : entries) {
    if (entry->name == kShard) continue;
    for (const std::string& file : entry->files) devices.push_back({entry, file});
    if (entry->files.empty() && entry->name == kGpu) devices.resize(devices.size() + entry->count, {entry, ""});
  }
  return devices;
}

// Splits one declared resource by the types of the devices that it claims from `spare`.
void Claim(const GresPool& declared, std::vector<Device>& spare, NodeConfig& node) {
  const auto pool_for = [&](const std::string& type, bool has_files) -> GresPool& {
    if (node.gres.empty() || node.gres.back().name != declared.name || node.gres.back().type != type ||
        node.gres.back().files.empty() == has_files || node.gres.back().count >= kMaxDevicesPerType) {
      node.gres.push_back({.name = declared.name, .type = type, .indexed = has_files || declared.name == kGpu});
    }
    return node.gres.back();
  };
  std::uint64_t missing = declared.count;
  std::erase_if(spare, [&](const Device& device) {
    const Entry& entry = *device.entry;
    const bool same_type = declared.type.empty() || entry.type.empty() || EqualsIgnoreCase(declared.type, entry.type);
    if (missing == 0 || entry.name != declared.name || !same_type) return false;
    GresPool& pool = pool_for(declared.type.empty() ? entry.type : declared.type, !device.file.empty());
    if (!device.file.empty()) {
      pool.files.push_back(device.file);
      pool.near_cores.push_back(entry.cores);
      std::erase_if(pool.near_cores.back(), [&](std::uint32_t core) { return core >= node.cores(); });
    }
    ++pool.count;
    --missing;
    return true;
  });
  if (missing > 0) node.gres.push_back({declared.name, declared.type, missing, declared.name == kGpu});
}

// The GPUs that a line of gres.conf names by their files get its count between them. The others share what is left.
// Returns how many could be given to none.
std::uint64_t DealShards(const GresPool& declared, std::span<const Entry* const> entries, NodeConfig& node) {
  std::vector<GresPool> cards;
  for (const GresPool& pool : node.gres) {
    if (pool.name != kGpu || (!declared.type.empty() && declared.type != pool.type)) continue;
    for (std::uint32_t device = 0; device < pool.count; ++device) {
      if (std::ranges::count(node.gres, pool.first_index + device, &GresPool::on_gpu) > 0) continue;
      cards.push_back({.name = declared.name, .type = pool.type, .on_gpu = pool.first_index + device});
      if (device < pool.files.size()) cards.back().files = {pool.files[device]};
    }
  }
  std::uint64_t left = declared.count;
  const auto deal = [&](std::uint64_t count, auto is_meant) {
    auto takers = static_cast<std::uint64_t>(std::ranges::count_if(cards, is_meant));
    for (GresPool& card : cards) {
      if (!is_meant(card)) continue;
      card.count = DivideUp(count, takers--);
      count -= card.count;
      left -= card.count;
    }
  };
  for (const Entry* entry : entries) {
    if (entry->name != kShard) continue;
    deal(std::min(entry->count, left), [&](const GresPool& card) {
      return card.count == 0 && !card.files.empty() && Contains(entry->files, card.files.front());
    });
  }
  deal(left, [](const GresPool& card) { return card.count == 0; });
  std::ranges::copy_if(cards, std::back_inserter(node.gres), &GresPool::count);
  return left;
}

Status Attach(std::span<const Entry* const> entries, NodeConfig& node) {
  for (const Entry* entry : entries) node.detect_gpus = entry->detect.value_or(node.detect_gpus);
  std::vector<Device> spare = DevicesOf(entries);
  const std::vector<GresPool> all = std::exchange(node.gres, {});
  for (const GresPool& declared : all) {
    if (declared.name != kShard) Claim(declared, spare, node);
  }
  std::map<std::string, std::uint32_t> devices_named;
  for (GresPool& pool : node.gres) {
    if (!pool.indexed) continue;
    pool.first_index = devices_named[pool.name];
    devices_named[pool.name] += static_cast<std::uint32_t>(pool.count);
  }
  for (const GresPool& declared : all) {
    if (declared.name != kShard || DealShards(declared, entries, node) == 0) continue;
    return Error{fmt::format("{} has shards that belong to no GPU", node.name),
                 "its Gres needs GPUs too, and the counts in gres.conf must add up to its shards"};
  }
  return Ok{};
}

Result<Entry> ReadEntry(const ConfigLine& line, Config& config) {
  Entry entry{.where = line.pairs.front().where};
  for (const ConfigPair& pair : line.pairs) TRY(ReadPair(kGresTable, pair, entry, config.notices));
  if (entry.name.empty() && !entry.detect) return Error{entry.where + ": the line needs a Name, such as Name=gpu"};
  if (entry.files.size() > kMaxDevicesPerType || (entry.name == kGpu && entry.count > kMaxDevicesPerType)) {
    return Error{fmt::format("{}: a line may give at most {} devices", entry.where, kMaxDevicesPerType)};
  }
  return entry;
}

}  // namespace

Status AttachDevices(const ConfigLines& lines, Config& config) {
  std::vector<Entry> entries;
  for (const ConfigLine& line : lines) entries.push_back(TRY(ReadEntry(line, config)));

  // A node's own lines come after those for all nodes, so that its AutoDetect wins.
  std::vector<const Entry*> common;
  for (const Entry& entry : entries) {
    if (!entry.nodes) common.push_back(&entry);
  }
  std::vector<std::vector<const Entry*>> by_node(config.nodes.size(), common);
  for (const Entry& entry : entries) {
    std::vector<std::string> strangers;
    for (const std::string& name : entry.nodes.value_or(std::vector<std::string>{})) {
      if (const auto id = config.FindNode(name)) {
        by_node[id->value()].push_back(&entry);
      } else {
        strangers.push_back(name);
      }
    }
    if (strangers.empty()) continue;
    config.notices.push_back(
        {entry.where, Notice::Kind::kWarning, "slurm.conf has no node " + FoldHostList(strangers)});
  }

  std::vector<std::string> without_files;
  for (std::size_t index = 0; index < config.nodes.size(); ++index) {
    NodeConfig& node = config.nodes[index];
    TRY(Attach(by_node[index], node));
    const auto lacks_files = [](const GresPool& pool) { return pool.indexed && pool.files.empty(); };
    if (!node.detect_gpus && std::ranges::any_of(node.gres, lacks_files)) without_files.push_back(node.name);
  }
  if (!without_files.empty()) {
    config.notices.push_back({"gres.conf", Notice::Kind::kWarning,
                              fmt::format("some GPUs of {} have no File or AutoDetect, so they cannot be fenced",
                                          FoldHostList(without_files))});
  }
  return Ok{};
}

}  // namespace sluice
