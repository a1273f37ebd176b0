#include "noded/launcher_link.h"

#include <sys/wait.h>

#include <thread>

#include "model/limits.h"
#include "os/files.h"
#include "os/process.h"
#include "os/sockets.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::seconds kPatience = 20s;

// In order of preference. Under systemd, a process may manage v2 cgroups only within a scope delegated to it.
std::vector<std::vector<std::string>> WaysToStart(const Spool& spool) {
  const std::vector<std::string> plain = {SiblingProgram("sluice-stepd"), "--spool", spool.folder};
  if (!Exists("/run/systemd/system") || !Exists("/sys/fs/cgroup/cgroup.controllers")) return {plain};
  std::vector<std::string> scoped = {"systemd-run", geteuid() == 0 ? "--system" : "--user",
                                     "--scope",     "--quiet",
                                     "--collect",   "--property=Delegate=yes"};
  scoped.insert(scoped.end(), plain.begin(), plain.end());
  return {scoped, plain};
}

}  // namespace

Fd LauncherLink::AwaitSocket(std::optional<pid_t> launcher) const {
  for (const auto deadline = std::chrono::steady_clock::now() + kPatience;
       std::chrono::steady_clock::now() < deadline;) {
    const bool given_up = launcher && EndsWithin(*launcher, 0ms);
    if (Fd connection = ConnectTo(spool_.launcher_socket(), kPatience); connection || given_up) return connection;
    std::this_thread::sleep_for(2ms);
  }
  return {};
}

Result<Fd> LauncherLink::Connect() const {
  if (Fd connection = ConnectTo(spool_.launcher_socket(), kPatience)) return connection;
  if (may_spawn_) {
    for (const std::vector<std::string>& command : WaysToStart(spool_)) {
      const Result<pid_t> launcher = Spawn(command, {});
      if (launcher) std::thread([pid = *launcher] { TEMP_FAILURE_RETRY(waitpid(pid, nullptr, 0)); }).detach();
      if (Fd connection = launcher ? AwaitSocket(*launcher) : Fd()) return connection;
    }
  } else if (Fd connection = AwaitSocket(std::nullopt)) {
    return connection;
  }
  return Error{"sluice-stepd does not answer at " + spool_.launcher_socket(),
               "it must be installed beside sluice-noded"};
}

Result<std::string> LauncherLink::AskUnenforceable() const {
  const Fd launcher = TRY(Connect());
  TRY(SendFrame(launcher.get(), ""));
  return ReceiveFrame(launcher.get(), kKiB);
}

// The socket is made here, so that it is alive from before the launcher hears of the attempt until its supervisor ends.
Result<Fd> LauncherLink::Supervise(const std::string& attempt_name, const std::string& owner) const {
  const Fd launcher = TRY(Connect());
  const std::string socket = spool_.attempt(attempt_name).socket();
  const Fd listener = TRY(ListenAt(socket, 0600));
  Fd connection = ConnectTo(socket);
  if (!connection) return SystemError(socket);
  TRY(SendDescriptor(launcher.get(), attempt_name + " " + owner, listener.get()));
  return connection;
}

}  // namespace sluice
