#include "os/hook_run.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <glob.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>

#include "os/poller.h"
#include "os/process.h"
#include "os/signal_pipe.h"

namespace sluice {
namespace {

// Unlike posix_spawn, this returns even if the program lies on a file system that hangs. The caller may have threads,
// so the child allocates nothing.
Result<pid_t> ForkHook(const std::string& program, const HookRun& run, int failures) {
  std::vector<std::string> command = {program};
  command.insert(command.end(), run.arguments.begin(), run.arguments.end());
  const std::vector<std::string> entries = EntriesOf(run.environment);
  const std::vector<char*> argument_pointers = CStrings(command);
  const std::vector<char*> entry_pointers = CStrings(entries);
  const pid_t pid = fork();
  if (pid < 0) return SystemError("cannot fork for " + program);
  if (pid > 0) return pid;

  if (run.isolated) {
    setsid();
    umask(022);
    std::ignore = chdir("/");
  }
  dup2(run.output, STDOUT_FILENO);
  dup2(open("/dev/null", O_RDONLY), STDIN_FILENO);
  CloseAllBut(failures);
  RestoreSignals();
  execvpe(program.c_str(), argument_pointers.data(), entry_pointers.data());
  const int cause = errno;
  std::ignore = write(failures, &cause, sizeof cause);
  _exit(1);
}

// Returns why it was given up on, if it was.
std::optional<std::string> AwaitHook(pid_t pid, const HookRun& run) {
  const Fd process(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!process) return SystemError("cannot be waited for").message;
  const Clock::time_point deadline = run.timeout > Seconds{0} ? Clock::now() + run.timeout : Clock::time_point::max();
  for (bool ended = false, stopped = false;;) {
    Poller poller;
    poller.WakeAt(deadline);
    poller.Watch(process.get(), POLLIN, [&] { ended = true; });
    poller.Watch(run.stop, POLLIN, [&] { stopped = true; });
    poller.Wait();
    if (ended) return std::nullopt;
    if (stopped) return "was cut short";
    if (Clock::now() >= deadline) return fmt::format("timed out after {} s", run.timeout.count());
  }
}

}  // namespace

std::vector<std::string> ProgramsMatching(const std::string& pattern) {
  if (pattern.find_first_of("*?[") == std::string::npos) return {pattern};
  std::vector<std::string> programs;
  glob_t found{};
  // A folder that is there and cannot be read must not pass for an empty one.
  const int outcome = glob(
      pattern.c_str(), GLOB_MARK | GLOB_NOSORT, [](const char*, int cause) { return cause == ENOENT ? 0 : 1; }, &found);
  for (const std::string_view path : std::span(found.gl_pathv, found.gl_pathc)) {
    if (!path.ends_with('/')) programs.emplace_back(path);
  }
  globfree(&found);
  if (outcome != 0 && outcome != GLOB_NOMATCH) return {pattern};
  std::ranges::sort(programs, std::greater());
  return programs;
}

Status RunHook(const std::string& program, const HookRun& run) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return SystemError("cannot make a pipe for " + program);
  const Fd failures(ends[0]);
  const Fd writer(ends[1]);
  const pid_t pid = TRY(ForkHook(program, run, writer.get()));
  Status finished = FinishHook(pid, program, run);
  if (int cause = 0; read(failures.get(), &cause, sizeof cause) > 0) return SystemError("cannot run " + program, cause);
  return finished;
}

Status FinishHook(pid_t pid, const std::string& program, const HookRun& run) {
  const std::optional<std::string> given_up = AwaitHook(pid, run);
  if (given_up) kill(pid, SIGKILL);
  if (run.isolated && (given_up || !run.may_leave_children)) kill(-pid, SIGKILL);
  int status = 0;
  if (!given_up || EndsWithin(pid, std::chrono::seconds{5})) TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));

  if (given_up) return Error{program + " " + *given_up};
  if (WIFSIGNALED(status)) return Error{fmt::format("{} was killed by signal {}", program, WTERMSIG(status))};
  if (status != 0) return Error{fmt::format("{} exited with {}", program, WEXITSTATUS(status))};
  return Ok{};
}

}  // namespace sluice
