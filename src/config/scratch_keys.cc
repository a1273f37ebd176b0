#include "config/scratch_keys.h"

#include "model/hostlist.h"
#include "os/files.h"

namespace sluice {
namespace {

// Empty for "none".
Result<std::string> ParseScratchFolder(std::string_view text) {
  if (text.empty() || EqualsIgnoreCase(text, "none")) return std::string();
  if (!text.starts_with('/')) return Error{"expected a folder's whole path, or none"};
  return AbsolutePath(text);
}

Result<std::vector<std::string>> ParsePrivateFolders(std::string_view text) {
  std::vector<std::string> folders;
  for (const std::string& item : SplitList(text)) {
    const std::string folder = AbsolutePath(item);
    if (!item.starts_with('/') || folder == "/")
      return Error{fmt::format("'{}' is not the whole path of a folder below /", Excerpt(item))};
    if (!Contains(folders, folder)) folders.push_back(folder);
  }
  if (folders.empty()) return Error{"expected a list of folders"};
  return folders;
}

Status ReadNamespaceType(ScratchPolicy& scratch, const Reading& reading) {
  scratch.private_mounts = EqualsIgnoreCase(reading.plugin(), "tmpfs");
  if (scratch.private_mounts) return Ok{};
  return MeansOff(reading.value()) ? reading.NotNeeded() : reading.NotBuilt(reading.value());
}

constexpr Key<ScratchPolicy> kScratchKeys[] = {
    {"JobContainerType", ReadNamespaceType},
    {"JobTmpDir", kInto<&ScratchPolicy::job_tmp_dir, ParseScratchFolder>},
    {"NamespaceType", ReadNamespaceType},
    {"TmpFS", kInto<&ScratchPolicy::file_system, ParseText>, "/tmp"},
};

// What one line says, or all those that name no nodes.
struct ContainerLine {
  std::vector<std::string> nodes;
  std::optional<std::string> base;
  std::optional<bool> makes_base;
  std::optional<std::vector<std::string>> folders;
};

constexpr Key<ContainerLine> kContainerKeys[] = {
    {"AutoBasePath", kInto<&ContainerLine::makes_base, ParseBoolean>},
    {"BasePath", kInto<&ContainerLine::base, ParseScratchFolder>},
    {"Dirs", kInto<&ContainerLine::folders, ParsePrivateFolders>},
    {"NodeName", kInto<&ContainerLine::nodes, ExpandHostList>},
};

constexpr KeyTable<ContainerLine> kContainerTable{
    .keys = kContainerKeys,
    .not_needed = "EntireStepInNS,Shared",
    .not_built = "CloneNSEpilog,CloneNSEpilog_Wait,CloneNSScript,CloneNSScript_Wait,InitScript"};

void ApplyContainerLine(const ContainerLine& line, pb::PrivateMounts& mounts) {
  if (line.base) mounts.set_base(*line.base);
  if (line.makes_base) mounts.set_makes_base(*line.makes_base);
  if (line.folders) mounts.mutable_folders()->Assign(line.folders->begin(), line.folders->end());
}

}  // namespace

std::span<const Key<ScratchPolicy>> ScratchKeys() { return kScratchKeys; }

Status ReadJobContainerLines(const ConfigLines& lines, Config& config) {
  if (!config.scratch.private_mounts) return Ok{};
  ContainerLine common{.folders = std::vector<std::string>{"/tmp", "/dev/shm"}};
  std::vector<std::pair<std::string, ContainerLine>> of_nodes;
  for (const ConfigLine& line : lines) {
    const auto names_nodes = [](const ConfigPair& pair) { return EqualsIgnoreCase(pair.key, "NodeName"); };
    ContainerLine& read = std::ranges::any_of(line.pairs, names_nodes)
                              ? of_nodes.emplace_back(line.pairs.front().where, ContainerLine{}).second
                              : common;
    for (const ConfigPair& pair : line.pairs) TRY(ReadPair(kContainerTable, pair, read, config.notices));
  }

  for (NodeConfig& node : config.nodes) ApplyContainerLine(common, node.private_mounts);
  std::set<std::string> given_a_base;
  for (const auto& [where, line] : of_nodes) {
    std::vector<std::string> strangers;
    for (const std::string& name : line.nodes) {
      const std::optional<NodeId> id = config.FindNode(name);
      id ? ApplyContainerLine(line, config.nodes[id->value()].private_mounts) : strangers.push_back(name);
      if (line.base) given_a_base.insert(name);
    }
    if (!strangers.empty())
      config.notices.push_back({where, Notice::Kind::kWarning, "slurm.conf has no node " + FoldHostList(strangers)});
  }

  std::vector<std::string> left_out;
  for (const NodeConfig& node : config.nodes) {
    if (!common.base && !given_a_base.contains(node.name)) left_out.push_back(node.name);
  }
  if (!left_out.empty()) {
    config.notices.push_back(
        {"job_container.conf", Notice::Kind::kWarning,
         fmt::format("there is no BasePath for {}, so jobs there share the host's /tmp", FoldHostList(left_out))});
  }
  return Ok{};
}

}  // namespace sluice
