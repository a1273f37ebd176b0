#include "stepd/launcher.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>
#include <map>
#include <set>

#include "model/text.h"
#include "os/command_line.h"
#include "os/files.h"
#include "os/poller.h"
#include "os/process.h"
#include "os/signal_pipe.h"
#include "os/sockets.h"
#include "stepd/cgroup.h"
#include "stepd/descendants.h"
#include "stepd/supervisor.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

std::vector<std::string> ListedCgroups(const Spool& spool) {
  std::vector<std::string> folders;
  if (const Result<std::string> list = ReadFile(spool.cgroup_list())) {
    for (const std::string_view line : Split(*list, '\n')) {
      if (!line.empty()) folders.emplace_back(line);
    }
  }
  return folders;
}

// An earlier launcher may have had its own cgroup elsewhere, and jobs may still be running there.
Status ListCgroups(const Spool& spool, const Cgroup& root) {
  std::vector<std::string> folders = root.Folders();
  for (const std::string& earlier : ListedCgroups(spool)) {
    if (!Contains(folders, earlier) && Exists(earlier)) folders.push_back(earlier);
  }
  return ReplaceFile(spool.cgroup_list(), Join(folders, "\n"), 0600);
}

// Clusters on one machine may share node names, job ids and even paths, but not the spool folder itself.
Result<std::string> RootName(const Spool& spool) {
  struct stat status {};
  if (stat(spool.folder.c_str(), &status) != 0) return SystemError(spool.folder);
  return fmt::format("sluice-{:x}-{:x}", status.st_dev, status.st_ino);
}

// Forking a supervisor costs about as much as running a short job, so one that is done is kept for a moment. It gets
// only its last owner's jobs, because the processes that it forks inherit its memory.
class Launcher {
 public:
  Launcher(const Spool& spool, Cgroup root) : spool_(spool), root_(std::move(root)) {}

  void Serve(const Fd& listener) {
    for (bool stopping = false; !stopping;) {
      std::erase_if(reusable_, [](const auto& entry) { return Clock::now() >= entry.second.dismiss_at; });
      Poller poller;
      for (auto& entry : reusable_) {
        poller.WakeAt(entry.second.dismiss_at);
        poller.Watch(entry.second.control.get(), POLLIN, [&] { HearFrom(entry.second); });
      }
      poller.Watch(listener.get(), POLLIN,
                   [&] { Answer(Fd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC))); });
      poller.Watch(signals_.fd(), POLLIN, [&] { signals_.Take() == SIGTERM ? void(stopping = true) : Reap(); });
      poller.Wait();
    }
    // A caller who is already in the queue would lose its job. Later ones wait for the next launcher.
    shutdown(listener.get(), SHUT_RD);
    while (const Fd caller{accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)}) Answer(caller);
    for (auto& [pid, supervisor] : reusable_) {
      supervisor.control = Fd();
      if (supervisor.idle) EndsWithin(pid, 1s);
    }
  }

  bool has_supervisors() const {
    return std::ranges::any_of(supervisors_, [](pid_t pid) { return !EndsWithin(pid, 0ms); });
  }

 private:
  // A supervisor that may take another attempt. Closing `control` tells it that none will come.
  struct Reusable {
    Fd control;
    std::string owner;
    bool idle = false;
    Clock::time_point dismiss_at = Clock::time_point::max();
  };

  static void HearFrom(Reusable& supervisor) {
    char done = 0;
    supervisor.idle = read(supervisor.control.get(), &done, 1) == 1;
    supervisor.dismiss_at = Clock::now() + (supervisor.idle ? 500ms : 0ms);
  }

  void Answer(const Fd& connection) {
    SetPatience(connection.get(), 5s);
    const Result<NotedDescriptor> request = ReceiveDescriptor(connection.get());
    if (!request) return;
    const Halves note = Cut(request->note, ' ');
    const Status done = request->fd ? Assign(note.before, note.after.value_or(""), request->fd)
                                    : SendFrame(connection.get(), Unenforceable());
    if (!done) PrintError(done.error().message);
  }

  std::string Unenforceable() const {
    std::vector<std::string_view> kinds;
    if (!root_.pins_cores()) kinds.emplace_back("cores");
    if (!root_.limits_memory()) kinds.emplace_back("memory");
    if (!root_.fences_devices()) kinds.emplace_back("devices");
    return Join(kinds);
  }

  Status Assign(std::string_view attempt, std::string_view owner, const Fd& listener) {
    for (auto& [pid, supervisor] : reusable_) {
      if (!supervisor.idle || supervisor.owner != owner ||
          !SendDescriptor(supervisor.control.get(), attempt, listener.get()))
        continue;
      supervisor.idle = false;
      supervisor.dismiss_at = Clock::time_point::max();
      return Ok{};
    }

    std::array<int, 2> ends{};
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
      return SystemError("cannot make a socket");
    Fd ours(ends[0]);
    const Fd theirs(ends[1]);
    TRY(SendDescriptor(ours.get(), attempt, listener.get()));
    const pid_t pid = fork();
    if (pid < 0) return SystemError("cannot fork a supervisor");
    if (pid == 0) {
      setsid();
      CloseAllBut(theirs.get());
      RunSupervisor(theirs, spool_, root_);
      _exit(0);
    }
    supervisors_.insert(pid);
    if (!owner.empty()) reusable_[pid] = {std::move(ours), std::string(owner)};
    return Ok{};
  }

  // A supervisor that is killed leaves its job's processes to the launcher, and they must not outlive it.
  void Reap() {
    bool orphans = false;
    int status = 0;
    for (pid_t pid = 0; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
      orphans |= supervisors_.erase(pid) == 0 || status != 0;
    if (!orphans) return;
    for (const pid_t pid : OwnDescendants(supervisors_)) {
      if (!IsOutsideJobs(pid)) kill(pid, SIGKILL);
    }
  }

  // Such as a daemon that a Prolog has started. Without cgroups there is no telling.
  bool IsOutsideJobs(pid_t pid) const {
    const Result<std::string> its = ReadFile(fmt::format("/proc/{}/cgroup", pid));
    const std::string root = root_.tracker().substr(root_.tracker().rfind('/') + 1);
    return !root.empty() && its && its->find(root + "/job_") == std::string::npos;
  }

  const Spool& spool_;
  const Cgroup root_;
  const SignalPipe signals_{SIGCHLD, SIGTERM};
  std::set<pid_t> supervisors_;
  std::map<pid_t, Reusable> reusable_;
};

}  // namespace

Status RunLauncher(const Spool& spool) {
  umask(022);
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;  // A shepherd holds several for each task.
  setrlimit(RLIMIT_NOFILE, &files);
  std::signal(SIGPIPE, SIG_IGN);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  TRY(MakeFolders(spool.folder, 0711));
  const Fd lock = TRY(LockPidFile(spool.launcher_pid_file()));
  const Cgroup root = Cgroup::MakeRoot(TRY(RootName(spool)));
  TRY(ListCgroups(spool, root));
  Launcher launcher(spool, root);
  launcher.Serve(TRY(ListenAt(spool.launcher_socket(), 0600)));
  if (launcher.has_supervisors()) return Ok{};                             // One may be about to make its job's cgroup.
  for (const std::string& folder : root.Folders()) rmdir(folder.c_str());  // Unless jobs are still in it.
  return Ok{};
}

Status StopLauncher(const Spool& spool) {
  // The supervisors go first, while there is a launcher to reap them.
  std::vector<pid_t> supervisors;
  for (const std::string& name : ListFolder(spool.attempts())) {
    if (const auto pid = PidFileHolder(spool.attempt(name).record())) supervisors.push_back(*pid);
  }
  StopProcesses(supervisors, 30s);
  if (const auto launcher = PidFileHolder(spool.launcher_pid_file())) StopProcesses({&*launcher, 1}, 10s);
  for (const std::string& folder : ListedCgroups(spool)) {
    DestroyCgroup(folder, 60s);
    if (Exists(folder)) return Error{"cannot remove the cgroup " + folder};
  }
  unlink(spool.cgroup_list().c_str());
  unlink(spool.launcher_socket().c_str());
  return Ok{};
}

}  // namespace sluice
