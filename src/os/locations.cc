#include "os/locations.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include "model/text.h"
#include "os/files.h"
#include "os/process.h"

namespace sluice {
namespace {

std::optional<std::string> SocketIn(std::string_view folder) {
  for (const std::string_view name : {kControllerSocket, kNodeSocket}) {
    std::string path = std::string(folder).append(name);
    if (Exists(path)) return path;
  }
  return std::nullopt;
}

}  // namespace

std::string PersonalClusterFolder() {
  const auto home = GetVariable("HOME");
  const auto state = GetVariable("XDG_STATE_HOME");
  if (state && !IsOnNetworkFilesystem(*state)) return *state + "/sluice";
  if (home && access(home->c_str(), W_OK) == 0 && !IsOnNetworkFilesystem(*home)) return *home + "/.local/state/sluice";
  return fmt::format("/var/tmp/sluice-{}", getuid());
}

std::optional<std::string> FindCommandSocket() {
  if (const auto conf = GetVariable("SLURM_CONF")) {
    const std::string folder = FolderOf(*conf);
    if (auto socket = SocketIn(folder)) return socket;
    // A stopped `sluice up` cluster must not hand its commands to another; /etc/slurm/slurm.conf may.
    return Exists(folder + "/ctld") ? std::nullopt : SocketIn(kSystemRunFolder);
  }
  if (auto socket = SocketIn(kSystemRunFolder)) return socket;
  // Someone else could have made a folder of that name in /var/tmp.
  const std::string personal = PersonalClusterFolder();
  struct stat status {};
  if (lstat(personal.c_str(), &status) != 0 || status.st_uid != getuid()) return std::nullopt;
  return SocketIn(personal);
}

std::vector<std::string> FindNodeSockets(const std::vector<std::string>& nodes) {
  const std::optional<std::string> for_commands = FindCommandSocket();
  if (!for_commands) return {};
  const std::string folder = FolderOf(*for_commands);
  if (Exists(folder + std::string(kNodeSocket))) return {folder + std::string(kNodeSocket)};
  std::vector<std::string> sockets;
  if (!Exists(folder + "/nodes")) return sockets;
  for (const std::string& node : nodes) sockets.push_back(fmt::format("{}/nodes/{}{}", folder, node, kNodeSocket));
  return sockets;
}

std::string AttemptName(const pb::AttemptId& id) { return fmt::format("{}.{}", id.job(), id.attempt()); }

std::optional<pb::AttemptId> ParseAttemptName(std::string_view name) {
  const auto [before, after] = Cut(name, '.');
  const auto job = ParseNumber<std::uint32_t>(before);
  const auto attempt = ParseNumber<std::uint32_t>(after.value_or(""));
  if (!job || !attempt) return std::nullopt;
  pb::AttemptId id;
  id.set_job(*job);
  id.set_attempt(*attempt);
  return id;
}

}  // namespace sluice
