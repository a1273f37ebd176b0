#include "ctld/controller.h"
#include "net/daemon.h"
#include "os/command_line.h"
#include "os/locations.h"
#include "os/process.h"

int main(int argc, char** argv) {
  using namespace sluice;
  RunDaemon([&]() -> Status {
    ControllerOptions options{.run_folder = std::string(kSystemRunFolder), .name = HostName()};
    std::string backup;
    TRY(ReadOptions(
        {.usage = "Usage: sluice-ctld [OPTION...]\nRuns the controller in the foreground, and logs to standard error.",
         .options =
             {{{"conf", 'f', "FILE", "The slurm.conf to use (/etc/slurm/slurm.conf).", "SLURM_CONF"}, &options.conf},
              {{"state-dir", 0, "DIR", "Where to keep the store (/var/lib/sluice/ctld)."}, &options.state_folder},
              {{"run-dir", 0, "DIR", "Where to put the socket for commands (/run/sluice)."}, &options.run_folder},
              {{"listen", 0, "HOST:PORT", "Where nodes connect (every address, at SlurmctldPort)."}, &options.address},
              {{"name", 0, "NAME", "Which SlurmctldHost this is (the short host name)."}, &options.name},
              {{"restore", 0, "FILE", "Put a backup in the place of the store, and exit."}, &backup},
              {{"single-user", 0, "", "Serve only the user who runs the controller."}, &options.single_user}},
         .speaks_as_slurm = false},
        std::vector<std::string>(argv + 1, argv + argc)));
    return backup.empty() ? RunController(options) : RestoreController(options, backup);
  });
}
