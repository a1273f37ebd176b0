#include "os/command_line.h"
#include "os/files.h"
#include "stepd/launcher.h"
#include "stepd/service.h"

int main(int argc, char** argv) {
  using namespace sluice;
  std::string folder = std::string(kSystemNodeFolder) + std::string(kSpoolFolder);
  bool stop = false;
  bool service = false;
  Status outcome = ReadOptions(
      {.usage =
           "Usage: sluice-stepd [OPTION...]\nStarts and supervises jobs for sluice-noded, which runs it when needed.",
       .options = {{{"spool", 0, "DIR", "The folder shared with sluice-noded (/var/lib/sluice/noded/spool)."}, &folder},
                   {{"service", 0, "", "For systemd: keep a launcher running, and replace it on SIGHUP."}, &service},
                   {{"stop", 0, "", "End that spool's launcher and jobs, and remove their cgroups."}, &stop}},
       .speaks_as_slurm = false},
      std::vector<std::string>(argv + 1, argv + argc));
  const Spool spool{AbsolutePath(folder)};
  if (outcome) outcome = stop ? StopLauncher(spool) : service ? RunLauncherService(spool) : RunLauncher(spool);
  return outcome ? 0 : Fail(outcome.error());
}
