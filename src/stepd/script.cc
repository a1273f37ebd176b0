#include "stepd/script.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <array>
#include <csignal>

#include "model/job.h"
#include "model/limits.h"
#include "model/text.h"
#include "os/files.h"
#include "os/process.h"
#include "os/signal_pipe.h"
#include "stepd/job_scratch.h"
#include "stepd/job_user.h"
#include "stepd/task_hooks.h"

namespace sluice {
namespace {

// What an earlier attempt wrote may stop in the middle of a line, as a progress bar does.
void AppendLine(int stream, const std::string& path, const std::string& line) {
  const off_t size = lseek(stream, 0, SEEK_END);
  const Fd file(size > 0 ? open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1);
  char last = '\n';
  if (file) std::ignore = pread(file.get(), &last, 1, size - 1);
  std::ignore = WriteAll(stream, last == '\n' ? line : "\n" + line);
}

Status OpenStreams(const pb::AttemptSpec& spec) {
  const pb::Job& job = spec.launch().job();
  const pb::JobDetails& details = spec.launch().submission().details();
  const bool append = details.open_mode() == pb::JobDetails::SITE_DEFAULT
                          ? spec.settings().append_output() || job.attempt() > 0
                          : details.open_mode() == pb::JobDetails::APPEND;
  const StreamPaths paths = StreamPathsOf(job, details);
  dup2(TRY(OpenOutput(paths.output, append)).get(), STDOUT_FILENO);
  dup2(STDOUT_FILENO, STDERR_FILENO);
  if (paths.error != paths.output) dup2(TRY(OpenOutput(paths.error, append)).get(), STDERR_FILENO);
  if (append && job.attempt() > 0) {
    const std::string line = fmt::format("*** JOB {} RESTARTED ON {} AT {} BECAUSE {} (restart {}) ***\n", job.id(),
                                         job.allocation().shares(0).node(), FormatTime(Now()),
                                         Printable(job.restart_cause()), job.attempt());
    AppendLine(STDOUT_FILENO, paths.output, line);
    if (paths.error != paths.output) AppendLine(STDERR_FILENO, paths.error, line);
  }
  const Fd input(open(paths.input.c_str(), O_RDONLY | O_NOCTTY | O_CLOEXEC));
  if (!input) return SystemError("cannot open the input file " + paths.input);
  dup2(input.get(), STDIN_FILENO);
  return Ok{};
}

// In a child, which then keeps only the descriptor `spared`. While it holds the supervisor's socket, the node daemon
// takes the supervisor to be alive.
Status MoveIn(const Tenancy& tenancy, const Cgroup& cgroup, int spared) {
  const Status mounted = EnterMounts(tenancy);
  CloseAllBut(spared);
  if (!mounted) return mounted.error();
  TRY(cgroup.Enter());
  setsid();
  RestoreSignals();
  // Where there is a cpuset it does this too, and in a way that the job cannot undo.
  const pb::NodeSettings& settings = tenancy.spec.settings();
  if (settings.confinement().cores() || settings.affinity()) PinTo(CpusOf(tenancy.spec.cpus()));
  return Ok{};
}

Environment ScriptEnvironment(const Tenancy& tenancy, pid_t script) {
  const pb::Submission& submission = tenancy.spec.launch().submission();
  Environment environment = UnpackEnvironment(submission.environment());
  if (submission.details().login_environment()) environment.merge(LoginEnvironment());
  SetScriptVariables(tenancy, environment);
  environment["SLURM_TASK_PID"] = std::to_string(script);
  return environment;
}

// In the child. Returns only if the script cannot be started.
pb::AttemptEnd Execute(const Tenancy& tenancy, const std::string& path, const Cgroup& cgroup, int faults) {
  const pb::AttemptSpec& spec = tenancy.spec;
  const auto fault = [](pb::AttemptEnd::Cause cause, const Error& error) {
    pb::AttemptEnd end;
    end.set_cause(cause);
    end.set_explanation(error.message.substr(0, 2 * PATH_MAX));
    return end;
  };
  if (const Status entered = MoveIn(tenancy, cgroup, faults); !entered)
    return fault(pb::AttemptEnd::NODE_FAULT, entered.error());
  if (const Status became = BecomeUser(spec.launch()); !became) return fault(pb::AttemptEnd::JOB_FAULT, became.error());
  if (const Status opened = OpenStreams(spec); !opened) return fault(pb::AttemptEnd::JOB_FAULT, opened.error());

  const pb::Submission& submission = spec.launch().submission();
  const auto give_up = [&](const Error& error, int exit_code) {
    std::ignore = WriteAll(STDERR_FILENO, ErrorLine(error.message));
    pb::AttemptEnd end = fault(pb::AttemptEnd::EXITED, error);
    end.set_exit_code(static_cast<std::uint32_t>(exit_code));
    return end;
  };
  Environment environment = ScriptEnvironment(tenancy, getpid());
  std::ignore = WriteAll(STDERR_FILENO, SettleFolders(submission.details().work_dir(), environment));
  if (const Status ran = RunTaskPrologs(spec.settings().hooks(), "", 0, environment); !ran)
    return give_up(ran.error(), 1);

  std::vector<std::string> command = {path};
  command.insert(command.end(), submission.details().arguments().begin(), submission.details().arguments().end());
  const std::vector<std::string> entries = EntriesOf(environment);
  const std::vector<char*> argument_pointers = CStrings(command);
  const std::vector<char*> entry_pointers = CStrings(entries);
  ApplyLimits(submission.details(), spec.settings());  // Last, since they may leave no room for the work above.
  execve(path.c_str(), argument_pointers.data(), entry_pointers.data());

  const int cause = errno;
  const std::string_view interpreter =
      Trim(Cut(submission.script(), '\n').before.substr(std::min<std::size_t>(2, submission.script().find('\n'))));
  return give_up(SystemError(fmt::format("execve(): {}: bad interpreter {}", path, Excerpt(interpreter)), cause),
                 cause);
}

Status Save(const pb::Launch& launch, const std::string& path) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0700));
  if (!file || (geteuid() == 0 && fchown(file.get(), launch.job().uid(), launch.job().gid()) != 0))
    return SystemError(path);
  if (!WriteAll(file.get(), launch.submission().script())) return SystemError(path);
  return Ok{};
}

}  // namespace

Result<Script> Script::Start(const Tenancy& tenancy, const std::string& path, const Cgroup& cgroup) {
  TRY(Save(tenancy.spec.launch(), path));
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return SystemError("cannot make a pipe");
  Fd reader(ends[0]);
  const Fd writer(ends[1]);
  const pid_t pid = cgroup.Fork();
  if (pid < 0) return SystemError("cannot fork");
  if (pid > 0) return Script(pid, std::move(reader));

  std::ignore = WriteAll(writer.get(), Execute(tenancy, path, cgroup, writer.get()).SerializeAsString());
  _exit(1);
}

pid_t Script::StartTaskEpilog(const Tenancy& tenancy, const Cgroup& cgroup) const {
  const pid_t pid = cgroup.Fork();
  if (pid != 0) return pid;
  if (!MoveIn(tenancy, cgroup, STDERR_FILENO) || !BecomeUser(tenancy.spec.launch())) _exit(1);
  const int nothing = open("/dev/null", O_WRONLY | O_CLOEXEC);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(nothing, stream);
  Environment environment = ScriptEnvironment(tenancy, pid_);
  SettleFolders(tenancy.details().work_dir(), environment);
  RunTaskEpilogs(tenancy.spec.settings().hooks(), "", std::move(environment));
  _exit(0);
}

std::optional<pb::AttemptEnd> Script::Fault() const {
  std::string bytes(4 * PATH_MAX, '\0');
  const ssize_t size = read(faults_.get(), bytes.data(), bytes.size());
  pb::AttemptEnd end;
  if (size <= 0 || !end.ParseFromArray(bytes.data(), static_cast<int>(size))) return std::nullopt;
  return end;
}

}  // namespace sluice
