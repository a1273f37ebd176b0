#include "stepd/service.h"

#include <sys/wait.h>

#include "os/command_line.h"
#include "os/process.h"
#include "os/signal_pipe.h"
#include "stepd/cgroup.h"
#include "stepd/launcher.h"

namespace sluice {

Status RunLauncherService(const Spool& spool) {
  const SignalPipe signals{SIGCHLD, SIGHUP, SIGTERM};
  Cgroup::StepAside();
  for (const std::vector<std::string> command = {SiblingProgram("sluice-stepd"), "--spool", spool.folder};;) {
    const Result<pid_t> launcher = Spawn(command, {});
    int status = 0;
    while (launcher && waitpid(*launcher, &status, WNOHANG) == 0) {
      const int signal = signals.Take();
      if (signal == SIGTERM) return StopLauncher(spool);
      if (signal == SIGHUP) kill(*launcher, SIGTERM);
    }
    if (launcher && status == 0) continue;
    PrintError(launcher ? "the launcher has failed, and is started again" : launcher.error().message);
    sigset_t stop;
    sigemptyset(&stop);
    sigaddset(&stop, SIGTERM);
    const timespec pause{.tv_sec = 1, .tv_nsec = 0};
    if (sigtimedwait(&stop, nullptr, &pause) == SIGTERM) return StopLauncher(spool);
  }
}

}  // namespace sluice
