#include <fmt/format.h>
#include <sys/wait.h>

#include "cli/commands.h"
#include "cli/sluice/cluster_folder.h"
#include "os/command_line.h"
#include "os/files.h"
#include "os/process.h"

namespace sluice {
namespace {

// Their jobs' results stay in the spools, and are reported at the next `sluice up`.
Status StopJobs(const ClusterFolder& folder, const std::vector<std::string>& nodes) {
  std::vector<pid_t> stoppers;
  for (const std::string& node : nodes) {
    stoppers.push_back(
        TRY(Spawn({SiblingProgram("sluice-stepd"), "--stop", "--spool", folder.spool(node).folder}, {})));
  }
  bool clean = true;
  for (const pid_t stopper : stoppers) {
    int status = 0;
    clean &= waitpid(stopper, &status, 0) == stopper && status == 0;
  }
  return clean ? Status() : Error{"some of the cluster's jobs could not be cleared away"};
}

Status Down(Words words) {
  std::string chosen;
  TRY(ReadOptions(
      {.usage = "Usage: sluice down [OPTION...]\n"
                "Stops a cluster that `sluice up` started. Its queue is kept, and running jobs are ended and requeued.",
       .options = {{{"dir", 0, "DIR", "The cluster's folder (~/.local/state/sluice)."}, &chosen}},
       .speaks_as_slurm = false},
      words));
  const ClusterFolder folder = TRY(OpenClusterFolder(chosen, false));
  if (access(folder.controller().c_str(), R_OK | W_OK) != 0) {
    return errno == ENOENT ? Error{"there is no cluster in " + folder.path, "name its folder with --dir"}
                           : SystemError(folder.controller());
  }
  // The node daemons go first, so that nothing is started in the place of the jobs that are about to end.
  const std::vector<std::string> nodes = ListFolder(folder.nodes());
  std::vector<pid_t> daemons;
  for (const std::string& node : nodes) {
    if (const auto pid = PidFileHolder(folder.node(node) + "/pid")) daemons.push_back(*pid);
    unlink((folder.node(node) + std::string(kNodeSocket)).c_str());
  }
  if (const auto pid = PidFileHolder(folder.controller() + "/pid")) daemons.push_back(*pid);
  StopProcesses(daemons, std::chrono::seconds{10});
  unlink(folder.socket().c_str());
  TRY(StopJobs(folder, nodes));
  Print(fmt::format("The cluster in {} is down.\n", folder.path));
  return Ok{};
}

}  // namespace

int RunDown(Words words) {
  const Status outcome = Down(words);
  return outcome ? 0 : Fail(outcome.error());
}

}  // namespace sluice
