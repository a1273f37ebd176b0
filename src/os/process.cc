#include "os/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <spawn.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <climits>
#include <csignal>

#include <sys/resource.h>
#include "model/text.h"
#include "os/files.h"
#include "os/poller.h"

namespace sluice {
namespace {

Fd OpenProcess(pid_t pid) { return Fd(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))); }

bool EndsWithin(const Fd& process, Clock::duration time) {
  pollfd ended{.fd = process.get(), .events = POLLIN, .revents = 0};
  const auto milliseconds = std::chrono::ceil<std::chrono::milliseconds>(time).count();
  return TEMP_FAILURE_RETRY(poll(&ended, 1, static_cast<int>(std::max<long>(milliseconds, 0)))) > 0;
}

}  // namespace

Time Now() { return std::chrono::floor<Seconds>(std::chrono::system_clock::now()); }

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return std::string(Cut(name.data(), '.').before);
}

std::string RandomBytes(std::size_t count) {
  std::string bytes(count, '\0');
  if (getentropy(bytes.data(), count) != 0) std::abort();  // Keys and secrets have no safe substitute.
  return bytes;
}

std::optional<std::string> GetVariable(const char* name) {
  const char* value = std::getenv(name);
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Environment CurrentEnvironment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (const auto [name, value] = Cut(*entry, '='); value) environment.emplace(name, *value);
  }
  return environment;
}

void GiveWayToOtherThreads() {
  constexpr int kNiceness = 10;
  setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kNiceness);
}

std::string SiblingProgram(std::string_view name) {
  std::array<char, PATH_MAX> self{};
  if (readlink("/proc/self/exe", self.data(), self.size() - 1) < 0) return std::string(name);
  return fmt::format("{}/{}", FolderOf(self.data()), name);
}

std::vector<char*> CStrings(std::span<const std::string> strings) {
  std::vector<char*> pointers;
  for (const std::string& string : strings) pointers.push_back(const_cast<char*>(string.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

Result<pid_t> Spawn(const std::vector<std::string>& command, const SpawnOptions& options) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, options.output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, options.errors, STDERR_FILENO);
  options.input >= 0 ? posix_spawn_file_actions_adddup2(&actions, options.input, STDIN_FILENO)
                     : posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&actions, options.folder.c_str());

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  pid_t pid = 0;
  const std::vector<std::string> entries =
      options.environment != nullptr ? EntriesOf(*options.environment) : std::vector<std::string>();
  const int error = posix_spawnp(&pid, command[0].c_str(), &actions, &attributes, CStrings(command).data(),
                                 options.environment != nullptr ? CStrings(entries).data() : environ);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) return SystemError("cannot run " + command[0], error);
  return pid;
}

Result<std::string> OutputOf(const std::vector<std::string>& command) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return SystemError("cannot make a pipe");
  const Fd reader(ends[0]);
  Fd writer(ends[1]);
  const pid_t pid = TRY(Spawn(command, {.output = writer.get(), .errors = writer.get()}));
  writer = Fd();
  Result<std::string> output = ReadAll(reader.get(), kMiB);
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  if (output && status != 0) return Error{fmt::format("{} failed: {}", command[0], Trim(*output))};
  return output;
}

bool EndsWithin(pid_t pid, std::chrono::milliseconds patience) {
  const Fd process = OpenProcess(pid);
  return !process || EndsWithin(process, patience);
}

void StopProcesses(std::span<const pid_t> pids, std::chrono::milliseconds patience) {
  const auto send = [](const Fd& process, int signal) { syscall(SYS_pidfd_send_signal, process.get(), signal, 0, 0); };
  std::vector<Fd> processes;
  for (const pid_t pid : pids) {
    Fd process = OpenProcess(pid);
    if (!process) continue;
    send(process, SIGTERM);
    send(process, SIGCONT);
    processes.push_back(std::move(process));
  }
  const auto deadline = Clock::now() + patience;
  for (const Fd& process : processes) {
    if (EndsWithin(process, deadline - Clock::now())) continue;
    send(process, SIGKILL);
    EndsWithin(process, patience);
  }
}

}  // namespace sluice
