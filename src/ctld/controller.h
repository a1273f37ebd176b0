#pragma once

#include <string>

#include "model/result.h"

namespace sluice {

struct ControllerOptions {
  std::string conf = "/etc/slurm/slurm.conf";
  std::string state_folder = "/var/lib/sluice/ctld";
  std::string run_folder;
  std::string name;     // Among the SlurmctldHost lines.
  std::string address;  // Empty means every address, at SlurmctldPort.
  bool single_user = false;
};

// Returns only if it cannot start.
Status RunController(const ControllerOptions& options);

// Puts a backup in the place of the store.
Status RestoreController(const ControllerOptions& options, const std::string& backup);

}  // namespace sluice
