#include <fmt/format.h>
#include <sys/wait.h>

#include "cli/commands.h"
#include "cli/job_filter.h"
#include "cli/steps/allocation.h"
#include "cli/steps/task_exits.h"
#include "cli/submit/surroundings.h"
#include "model/job_variables.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/process.h"
#include "os/users.h"

namespace sluice {
namespace {

constexpr std::string_view kSallocUsage = R"(Usage: salloc [OPTION...] [COMMAND [ARGUMENT...]]
Waits for a job's resources, runs the command or your shell, and gives them back when it ends.

The command runs on this host. Within it, srun runs programs on the job's nodes.)";

std::vector<std::string> DefaultCommand(const Allocation& allocation) {
  const std::optional<SystemUser> user = FindUser(getuid());
  const std::string shell = GetVariable("SHELL").value_or(user && !user->shell.empty() ? user->shell : "/bin/sh");
  if (!allocation.submitted().shell_on_node()) return {shell};
  return {SiblingProgram("srun"), "--interactive", "--preserve-env", "--pty", "--job-name=interactive", shell};
}

Result<Environment> EnvironmentFor(const Allocation& allocation, const JobOptions& options) {
  Environment environment = CurrentEnvironment();
  LeaveJob(environment);
  for (const auto& [name, value] : options.variables) environment[name] = value;
  Variables variables(environment);
  DescribeJob(allocation.job(), options.details, variables);
  DescribeShape(allocation.job(), variables);
  variables.Set({"SLURM_CLUSTER_NAME"}, allocation.submitted().cluster());
  if (!IsComponent(allocation.job())) return environment;
  pb::ListJobs list;
  list.mutable_filter()->add_ids(std::to_string(allocation.job().id()));
  list.set_parts(pb::REQUESTED_RESOURCES | pb::SHARES);
  const OrRefusal<JobListing> components = AskForJobs(list);
  if (!components) return ToError(components.error());
  for (const JobView& component : components->jobs) DescribeComponent(component.job(), options.details, environment);
  return environment;
}

Result<pid_t> Start(const std::vector<std::string>& command, const Environment& environment,
                    const std::string& folder) {
  const pid_t pid = fork();
  if (pid < 0) return SystemError("cannot fork");
  if (pid > 0) return pid;
  RestoreSignals();
  if (chdir(folder.c_str()) != 0) _exit(Fail(SystemError(folder)));
  execvpe(command.front().c_str(), CStrings(command).data(), CStrings(EntriesOf(environment)).data());
  _exit(Fail(SystemError("Unable to exec command \"" + command.front() + "\"")));
}

void TellOfRevocation(const pb::Job& job) {
  const bool timed_out = job.outcome().state() == pb::TIMEOUT;
  PrintRemark(timed_out
                  ? fmt::format("Job {} has exceeded its time limit and its allocation has been revoked.", job.id())
                  : fmt::format("Job allocation {} has been revoked.", job.id()));
  if (job.outcome().state() == pb::NODE_FAIL) PrintError("Node failure: " + job.outcome().explanation());
}

// Keys such as Ctrl-C reach the command from the terminal itself. Returns its status, as from wait.
int Await(pid_t command, Allocation& allocation, const JobOptions& options, const SignalPipe& signals) {
  int status = 0;
  bool hung_up = false;
  for (bool told = false; !hung_up && waitpid(command, &status, WNOHANG) == 0;) {
    Poller poller;
    allocation.Prepare(poller);
    poller.Watch(signals.fd(), POLLIN, [&] {
      const int signal = signals.Take();
      if (signal == SIGHUP || signal == SIGTERM || signal == SIGUSR1 || signal == SIGUSR2) kill(command, signal);
      hung_up = signal == SIGHUP;
    });
    poller.Wait();
    if (!allocation.revoked() || std::exchange(told, true)) continue;
    TellOfRevocation(allocation.job());
    if (options.kill_command) kill(command, *options.kill_command);
  }
  return hung_up ? SIGHUP : status;
}

// Leaves at least one component, even if there is a mistake.
OrMistake<Words> ReadSallocOptions(Words words, std::vector<JobOptions>& components) {
  const JobOptions fresh{.command = JobOptions::Command::kSalloc};
  const ComponentWords line = TRY(SplitComponents(words, components.emplace_back(fresh)));
  components.front() = fresh;
  for (const Words& own : line.options) {
    if (&own != &line.options.front()) components.push_back(NextComponent(components.back()));
    TRY(ApplyEnvironment(CurrentEnvironment(), components.back()));
    TRY(ApplyCommandLine(own, components.back()));
  }
  const bool no_shell = components.back().no_shell;
  if (no_shell && !line.operands.empty()) return Mistake{{"--no-shell runs no command", "leave out one or the other"}};
  for (JobOptions& options : components) {
    if (options.request.name().empty()) options.request.set_name(no_shell ? "no-shell" : "interactive");
    if (!line.operands.empty()) options.details.set_command(line.operands.front());
  }
  return line.operands;
}

}  // namespace

int RunSalloc(Words words) {
  std::vector<JobOptions> components;
  const OrMistake<Words> operands = ReadSallocOptions(words, components);
  const JobOptions& options = components.back();
  if (!operands) return Report(operands.error(), options);
  if (PrintHelp(kSallocUsage, options)) return 0;

  const SignalPipe signals = CatchSignals();
  const auto obtained = Allocation::Obtain("salloc " + Join(words, " "), components, signals);
  if (!obtained) return obtained.error();
  Allocation& allocation = **obtained;
  const std::uint32_t id = allocation.job().id();
  if (!options.quiet) PrintRemark(fmt::format("Granted job allocation {}", id));
  if (!options.quiet) PrintRemark(fmt::format("Nodes {} are ready for job", allocation.job().allocation().node_list()));
  if (options.no_shell) return 0;

  const Result<Environment> environment = EnvironmentFor(allocation, options);
  const Result<pid_t> command =
      !environment
          ? environment.error()
          : Start(operands->empty() ? DefaultCommand(allocation) : std::vector(operands->begin(), operands->end()),
                  *environment, options.details.work_dir());
  std::signal(SIGTTOU, SIG_IGN);  // A shell has the terminal now, and may not give it back.
  const int status = command ? Await(*command, allocation, options, signals) : Fail(command.error(), W_EXITCODE(1, 0));
  if (!allocation.revoked()) {
    if (!options.quiet) PrintRemark(fmt::format("Relinquishing job allocation {}", id));
    allocation.Relinquish(status);
  }
  return ShellStatus(status);
}

}  // namespace sluice
