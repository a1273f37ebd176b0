// Starts a program of the site's. A controller that is root runs it as SlurmUser, if the host has that user.
#pragma once

#include "config/config.h"
#include "os/hook_run.h"
#include "os/process.h"

namespace sluice {

Result<pid_t> SpawnForSite(const Config& config, std::vector<std::string> command, const SpawnOptions& options);

// Waits for it. It gets a PATH and SLURM_CONF too, so that it can call the commands.
Status RunForSite(const Config& config, const std::string& conf_path, const std::string& program, HookRun run,
                  int input = -1);

}  // namespace sluice
