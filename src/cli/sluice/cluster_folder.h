// The folder of a cluster that `sluice up` runs on one machine. docs/admin.md describes it.
#pragma once

#include <string>

#include "config/config.h"
#include "model/result.h"
#include "os/locations.h"

namespace sluice {

struct ClusterFolder {
  std::string conf() const { return path + "/slurm.conf"; }
  std::string socket() const { return path + std::string(kControllerSocket); }
  std::string controller() const { return path + "/ctld"; }
  std::string last_copy() const { return path + "/copied"; }
  std::string nodes() const { return path + "/nodes"; }
  std::string node(const std::string& name) const { return nodes() + "/" + name; }
  Spool spool(const std::string& name) const { return {node(name) + std::string(kSpoolFolder)}; }

  std::string path;
};

// `chosen` may be empty, for the caller's own cluster.
Result<ClusterFolder> OpenClusterFolder(const std::string& chosen, bool create);

struct SettledConfig {
  Config config;
  bool is_news = false;  // To a controller that is running.
};

// Puts the configuration in the folder, and loads it from there. It comes from `source`; without one, from an earlier
// run, or else from what this machine has. Under a running controller it is copied again only if it has changed.
Result<SettledConfig> SettleConfig(const ClusterFolder& folder, const std::string& source);

}  // namespace sluice
