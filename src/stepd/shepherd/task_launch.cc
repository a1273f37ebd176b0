#include "stepd/shepherd/task_launch.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/ioctl.h>

#include "model/job.h"
#include "model/text.h"
#include "os/process.h"
#include "os/signal_pipe.h"
#include "stepd/job_user.h"
#include "stepd/shepherd/file_copy.h"
#include "stepd/shepherd/task_binding.h"
#include "stepd/task_hooks.h"

namespace sluice {
namespace {

[[noreturn]] void GiveUp(const Error& error, int status) {
  std::ignore = WriteAll(STDERR_FILENO, ErrorLine(error.message));
  _exit(status);
}

std::vector<std::string> CommandFor(const pb::TaskLaunch& launch, std::uint32_t rank) {
  for (const pb::Program& program : launch.programs()) {
    const auto place = std::ranges::find(program.ranks(), rank);
    if (place == program.ranks().end() && !program.ranks().empty()) continue;
    std::vector<std::string> command(program.arguments().begin(), program.arguments().end());
    const std::string offset = std::to_string(program.ranks().empty() ? rank : place - program.ranks().begin());
    for (std::string& word : command) {
      if (launch.multi_program()) word = ReplaceAll(ReplaceAll(word, "%t", std::to_string(rank)), "%o", offset);
    }
    return command;
  }
  return {};
}

// Gives this process the variables and the binding of the task whose process is `pid`.
Status SettleIn(const StepPart& part, const TaskSetup& setup, pid_t pid, Environment& environment) {
  for (const auto& [name, value] : setup.variables) environment[name] = value;
  environment["SLURM_PROCID"] = std::to_string(setup.rank);
  environment["SLURM_LOCALID"] = std::to_string(setup.local);
  environment["SLURM_TASK_PID"] = std::to_string(pid);
  return BindTask(part, setup, environment);
}

[[noreturn]] void Execute(const StepPart& part, Environment environment, const TaskSetup& setup) {
  const StandardStreams& streams = setup.streams;
  streams.is_terminal ? void(setsid()) : void(setpgid(0, 0));
  if (streams.is_terminal) ioctl(streams.input.get(), TIOCSCTTY, 0);
  dup2(streams.input.get(), STDIN_FILENO);
  dup2(streams.output.get(), STDOUT_FILENO);
  dup2(streams.errors.get(), STDERR_FILENO);
  if (setup.inherited) fcntl(setup.inherited.get(), F_SETFD, 0);
  RestoreSignals();
  if (part.launch().has_copy()) {
    closefrom(STDERR_FILENO + 1);
    const std::string path = ExpandFilePattern(part.launch().copy().path(), part.tenancy.job(),
                                               {.node = part.held().share().node(), .node_position = part.link.node()});
    const Status saved = SaveInput(part.launch().copy(), path);
    if (!saved)
      std::ignore = WriteAll(STDERR_FILENO,
                             fmt::format("sbcast: error: {}: {}\n", part.held().share().node(), saved.error().message));
    _exit(saved ? 0 : 1);
  }

  if (const Status bound = SettleIn(part, setup, getpid(), environment); !bound) GiveUp(bound.error(), 1);
  const pb::NodeHooks& hooks = part.tenancy.spec.settings().hooks();
  if (const Status ran = RunTaskPrologs(hooks, part.launch().task_prolog(), setup.local, environment); !ran)
    GiveUp(ran.error(), 1);

  const std::vector<std::string> command = CommandFor(part.launch(), setup.rank);
  if (command.empty()) GiveUp({"there is no program for this task"}, 1);
  const std::vector<std::string> entries = EntriesOf(environment);
  std::vector<char*> entry_pointers = CStrings(entries);
  const std::vector<char*> argument_pointers = CStrings(command);
  const std::string here = "./" + command.front();
  environ = entry_pointers.data();  // So that the search is on the task's PATH.
  ApplyLimits(part.launch().details(), part.tenancy.spec.settings());
  execvp(command.front().c_str(), argument_pointers.data());
  // As in Slurm, the working folder is searched last.
  if (errno == ENOENT && !Contains(command.front(), '/')) execvp(here.c_str(), argument_pointers.data());
  const int cause = errno;
  GiveUp(SystemError("execve(): " + command.front(), cause), cause);
}

}  // namespace

Result<pid_t> StartTask(const StepPart& part, const Environment& of_step, const TaskSetup& setup) {
  const pid_t pid = fork();
  if (pid == 0) Execute(part, of_step, setup);
  if (pid < 0) return SystemError("cannot fork a task");
  return pid;
}

std::optional<pid_t> StartTaskEpilog(const StepPart& part, const Environment& of_step, std::size_t local, pid_t task) {
  const pb::NodeHooks& hooks = part.tenancy.spec.settings().hooks();
  if (part.launch().has_copy() || (hooks.task_epilogs().empty() && part.launch().task_epilog().empty()))
    return std::nullopt;
  const pid_t pid = fork();
  if (pid != 0) return pid > 0 ? std::optional(pid) : std::nullopt;
  closefrom(STDERR_FILENO + 1);
  RestoreSignals();
  Environment environment = of_step;
  std::ignore = SettleIn(part, {.local = local, .rank = part.held().ranks(static_cast<int>(local))}, task, environment);
  RunTaskEpilogs(hooks, part.launch().task_epilog(), std::move(environment));
  _exit(0);
}

}  // namespace sluice
