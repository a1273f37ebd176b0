#include "cli/sluice/cluster_folder.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <map>

#include "config/load.h"
#include "model/hostlist.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/files.h"
#include "os/process.h"

namespace sluice {
namespace {

using Files = std::map<std::string, std::string>;

constexpr std::string_view kGeneratedSite =
    R"(# Made by `sluice up` for this machine. After an edit, run `scontrol reconfigure`.
ClusterName=sluice
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
DefMemPerCPU={}
GresTypes=gpu
AccountingStorageTRES=gres/gpu
ReturnToService=2
{}
PartitionName=main Nodes=ALL Default=YES
)";

Result<Files> DescribeThisMachine() {
  const std::string name = IsNodeName(HostName()) ? HostName() : "localhost";
  const std::string output = TRY(OutputOf({SiblingProgram("sluice-noded"), "--describe", "--name", name}));
  const std::string line(Trim(std::string_view(output).substr(std::min(output.find("NodeName="), output.size()))));
  const auto probe = [&](const std::string& path) { return path.empty() ? std::optional(line) : std::nullopt; };
  const Config machine = TRY(LoadConfig("", probe));
  if (machine.nodes.empty()) return Error{"sluice-noded cannot describe this machine: " + output};
  return Files{
      {"slurm.conf", fmt::format(kGeneratedSite, machine.nodes.front().memory / machine.nodes.front().cpus, line)},
      {"gres.conf", "AutoDetect=nvml\n"},
      {"cgroup.conf", "ConstrainCores=yes\nConstrainRAMSpace=yes\nConstrainSwapSpace=yes\nConstrainDevices=yes\n"}};
}

// With every Include in its place, so that the folder stands alone.
Result<Files> CopyOf(const std::string& source) {
  const ConfigFiles files = TRY(ReadConfigFiles(source));
  // Here, a mistake is still reported with the admin's own file and line.
  const bool runs_lua = TRY(ParseConfig(files)).submit_filters.runs_lua();
  return Files{{"job_submit.lua", runs_lua ? TRY(ReadFile(LuaScriptBeside(source))) : ""},
               {"slurm.conf", WriteConfigLines(files.slurm)},
               {"gres.conf", WriteConfigLines(files.gres)},
               {"cgroup.conf", WriteConfigLines(files.cgroup)},
               {"topology.conf", WriteConfigLines(files.topology)},
               {"job_container.conf", WriteConfigLines(files.job_container)}};
}

bool IsSameFile(const std::string& a, const std::string& b) {
  struct stat first {};
  struct stat second {};
  return stat(a.c_str(), &first) == 0 && stat(b.c_str(), &second) == 0 && first.st_dev == second.st_dev &&
         first.st_ino == second.st_ino;
}

}  // namespace

Result<ClusterFolder> OpenClusterFolder(const std::string& chosen, bool create) {
  const ClusterFolder folder{AbsolutePath(chosen.empty() ? PersonalClusterFolder() : chosen)};
  if (create) TRY(MakeFolders(folder.path, chosen.empty() ? 0700 : 0755));
  struct stat status {};
  if (stat(folder.path.c_str(), &status) == 0 && chosen.empty() && status.st_uid != geteuid()) {
    return Error{folder.path + " belongs to another user", "choose a folder with --dir"};
  }
  return folder;
}

Result<SettledConfig> SettleConfig(const ClusterFolder& folder, const std::string& source) {
  if (source.empty() ? Exists(folder.conf()) : IsSameFile(source, folder.conf()))
    return SettledConfig{TRY(LoadConfig(folder.conf()))};
  const bool running = PidFileHolder(folder.controller() + "/pid").has_value();
  const Files files = TRY(source.empty() ? DescribeThisMachine() : CopyOf(source));
  std::string whole;
  for (const auto& [name, text] : files) whole += fmt::format("# {}\n{}", name, text);
  if (const Result<std::string> last = ReadFile(folder.last_copy()); running && last && *last == whole)
    return SettledConfig{TRY(LoadConfig(folder.conf()))};
  bool changed = false;
  for (const auto& [name, text] : files) {
    const std::string path = folder.path + "/" + name;
    const Result<std::string> old = ReadFile(path);
    if ((old ? *old : "") == text && (old || name != "slurm.conf")) continue;
    TRY(ReplaceFile(path, text, 0644));
    changed = true;
  }
  TRY(ReplaceFile(folder.last_copy(), whole, 0600));
  return SettledConfig{TRY(LoadConfig(folder.conf())), running && changed};
}

}  // namespace sluice
