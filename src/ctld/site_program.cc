#include "ctld/site_program.h"

#include <fmt/format.h>

#include "os/files.h"
#include "os/users.h"

namespace sluice {

// A fork would copy the page tables of a large controller, and posix_spawn cannot change user. Hence setpriv.
Result<pid_t> SpawnForSite(const Config& config, std::vector<std::string> command, const SpawnOptions& options) {
  if (const auto user = geteuid() == 0 ? FindUser(config.slurm_user) : std::nullopt; user && user->uid != 0) {
    command.insert(command.begin(), {"setpriv", fmt::format("--reuid={}", user->uid),
                                     fmt::format("--regid={}", user->gid), "--init-groups", "--"});
  }
  return Spawn(command, options);
}

Status RunForSite(const Config& config, const std::string& conf_path, const std::string& program, HookRun run,
                  int input) {
  run.isolated = true;
  run.environment["PATH"] = FolderOf(SiblingProgram("sluice")) + ":/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
  run.environment["SLURM_CONF"] = AbsolutePath(conf_path);
  run.environment["SLURM_CLUSTER_NAME"] = config.cluster_name;
  std::vector<std::string> command = {program};
  command.insert(command.end(), run.arguments.begin(), run.arguments.end());
  const SpawnOptions options{.output = STDERR_FILENO, .input = input, .environment = &run.environment};
  return FinishHook(TRY(SpawnForSite(config, std::move(command), options)), program, run);
}

}  // namespace sluice
