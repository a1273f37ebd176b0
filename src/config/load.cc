#include "config/load.h"

#include "config/gres_lines.h"
#include "config/hook_keys.h"
#include "config/keys.h"
#include "config/node_lines.h"
#include "config/partition_lines.h"
#include "config/scratch_keys.h"
#include "config/service_keys.h"
#include "config/site_keys.h"
#include "config/topology_lines.h"
#include "os/files.h"

namespace sluice {

Result<Config> ParseConfig(ConfigFiles files) {
  return ParseConfig(std::make_shared<const ConfigFiles>(std::move(files)), {});
}

Result<Config> ParseConfig(std::shared_ptr<const ConfigFiles> source, const Amendments& amendments) {
  Config config = DefaultSite();
  config.files = std::move(source);
  const ConfigFiles& files = *config.files;
  // These kinds of line refer to one another, and may come in any order.
  std::map<std::string_view, std::vector<const ConfigLine*>> lines_of;
  for (const ConfigLine& line : files.slurm) {
    const ConfigPair& first = line.pairs.front();
    if (const auto kind = FindName("NodeName,DownNodes,NodeSet,PartitionName", first.key)) {
      lines_of[*kind].push_back(&line);
    } else if (EqualsIgnoreCase(first.key, "FrontendName")) {
      Reading(first, config.notices).NotNeeded();
    } else {
      for (const ConfigPair& pair : line.pairs) TRY(ReadSitePair(pair, config));
    }
  }
  if (config.whole_nodes) config.unit = Config::Unit::kNode;
  SettleHooks(config);
  TRY(CheckServices(config));
  TRY(ReadNodeLines(lines_of["NodeName"], amendments.nodes, config));
  for (const ConfigLine* line : lines_of["DownNodes"]) TRY(ReadDownNodesLine(*line, config));
  TRY(ReadPartitionLines(lines_of["NodeSet"], lines_of["PartitionName"], amendments.partitions, config));
  TRY(AttachDevices(files.gres, config));
  TRY(ReadTopologyLines(files.topology, config));
  TRY(ReadJobContainerLines(files.job_container, config));
  for (const ConfigLine& line : files.cgroup) {
    for (const ConfigPair& pair : line.pairs) TRY(ReadCgroupPair(pair, config));
  }
  return config;
}

Result<Config> LoadConfig(const std::string& path, const FileSource& source) {
  return ParseConfig(TRY(ReadConfigFiles(path, source)));
}

std::string LuaScriptBeside(const std::string& conf) { return FolderOf(AbsolutePath(conf)) + "/job_submit.lua"; }

std::string FormatNotice(const Notice& notice) {
  const std::string text = Printable(notice.text);
  switch (notice.kind) {
    case Notice::Kind::kNotNeeded:
      return fmt::format("{}: {} has no effect: Sluice does not need it", notice.where, text);
    case Notice::Kind::kNotBuilt:
      return fmt::format("{}: {} has no effect: the feature is not built yet", notice.where, text);
    case Notice::Kind::kWarning:
      break;
  }
  return fmt::format("{}: warning: {}", notice.where, text);
}

}  // namespace sluice
