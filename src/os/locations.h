// Where a cluster's files are on a host.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "proto/node.pb.h"

namespace sluice {

// A run folder holds the socket of each daemon on the host, beside the slurm.conf that SLURM_CONF names.
inline constexpr std::string_view kSystemRunFolder = "/run/sluice";
inline constexpr std::string_view kControllerSocket = "/ctld.sock";
inline constexpr std::string_view kNodeSocket = "/noded.sock";

// A node daemon's state folder holds its key, its certificate and its spool.
inline constexpr std::string_view kSystemNodeFolder = "/var/lib/sluice/noded";
inline constexpr std::string_view kSpoolFolder = "/spool";

// Where `sluice up` keeps the caller's own cluster, which must be on a local disk.
std::string PersonalClusterFolder();

// The socket for commands: beside SLURM_CONF, else the system's, else that of the caller's own cluster.
std::optional<std::string> FindCommandSocket();

// Where a node daemon of this host may be listening: beside the socket for commands, or, if `sluice up` runs several,
// in the folder of one of `nodes`.
std::vector<std::string> FindNodeSockets(const std::vector<std::string>& nodes);

// The folder that a node daemon shares with its launcher and supervisors. docs/architecture.md describes it.
struct Spool {
  static constexpr std::uint32_t kFormatVersion = 1;

  struct Attempt {
    std::string folder;
    std::string record() const { return folder + "/record"; }
    std::string socket() const { return folder + "/socket"; }
    std::string script() const { return folder + "/slurm_script"; }
    std::string ending() const { return folder + "/ending"; }
  };

  std::string folder;
  std::string identity() const { return folder + "/identity"; }
  std::string launcher_socket() const { return folder + "/launcher.sock"; }
  std::string launcher_pid_file() const { return folder + "/launcher.pid"; }
  std::string cgroup_list() const { return folder + "/cgroups"; }
  std::string remains() const { return folder + "/remains"; }
  std::string hooks_lock() const { return folder + "/hooks.lock"; }
  std::string attempts() const { return folder + "/jobs"; }
  Attempt attempt(const std::string& name) const { return {attempts() + "/" + name}; }
};

// "JOB.ATTEMPT"
std::string AttemptName(const pb::AttemptId& id);
std::optional<pb::AttemptId> ParseAttemptName(std::string_view name);

}  // namespace sluice
