#include <arpa/inet.h>
#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/wait.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/steps/joint_step.h"
#include "cli/steps/multi_prog.h"
#include "cli/steps/srun_hooks.h"
#include "cli/steps/stream_routes.h"
#include "cli/steps/task_exits.h"
#include "cli/steps/terminal.h"
#include "cli/submit/surroundings.h"
#include "model/job_variables.h"
#include "model/step.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/process.h"

namespace sluice {
namespace {

constexpr std::string_view kUsage = R"(Usage: srun [OPTION...] PROGRAM [ARGUMENT...]
Runs a program's tasks as a step of the job that it is called in. Outside a job, it makes one for them.

The command line beats the variables in brackets, by which a job passes its shape on to its steps.
With " : " between them, several sets of options and programs run as one step, each in a component of its own.)";

constexpr int kFailure = W_EXITCODE(1, 0);

// The first that is not loopback's, if there is one.
std::string HostAddress() {
  std::string address = "127.0.0.1";
  ifaddrs* all = nullptr;
  if (getifaddrs(&all) != 0) return address;
  for (const ifaddrs* each = all; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || each->ifa_addr->sa_family != AF_INET ||
        (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP)
      continue;
    address = inet_ntoa(reinterpret_cast<const sockaddr_in*>(each->ifa_addr)->sin_addr);
    break;
  }
  freeifaddrs(all);
  return address;
}

void ReportRefusal(const Refusal& refusal, std::uint32_t job, Allocation* allocation) {
  const Refusal::Code code = refusal.code();
  if (code != Refusal::JOB_FINISHED && code != Refusal::JOB_NOT_RUNNING && code != Refusal::INVALID_JOB) {
    Fail({refusal.detail().empty() ? fmt::format("Unable to create step for job {}: {}", job, MessageOf(refusal))
                                   : refusal.detail(),
          refusal.hint()});
    return;
  }
  if (allocation != nullptr && allocation->AwaitRevocation()) return allocation->ReportRevocation();
  PrintError(code == Refusal::JOB_FINISHED
                 ? fmt::format("Slurm job {} has expired", job)
                 : fmt::format("Unable to confirm allocation for job {}: {}", job, MessageOf(refusal)));
  PrintRemark(fmt::format("Check SLURM_JOB_ID environment variable. Expired or invalid job {}", job));
}

// Waits for the step's turn among the job's others.
OrRefusal<pb::StepGrant> CreateStep(const JobOptions& options, Allocation* allocation, const SignalPipe& signals) {
  constexpr std::chrono::minutes kControllerPatience{10};
  pb::Request request;
  *request.mutable_create_step() = options.step;
  Call call(request, kControllerPatience);
  Clock::time_point give_up_at = Clock::time_point::max();
  std::optional<Refusal> obstacle;
  std::optional<pb::Reply> answer;
  const auto hear = [&](const pb::Reply& reply) {
    if (!reply.has_waiting()) return void(answer = reply);
    if (std::exchange(obstacle, reply.waiting())) return;
    if (options.immediate) return void(give_up_at = Clock::now() + *options.immediate);
    if (options.quiet) return;
    PrintRemark(fmt::format("Job {} step creation temporarily disabled, retrying ({})", options.step.job(),
                            MessageOf(*obstacle)));
    if (isatty(STDERR_FILENO) != 0) PrintHint(obstacle->hint());
  };
  while (!answer) {
    Poller poller;
    poller.WakeAt(give_up_at);
    call.Prepare(poller, hear);
    if (allocation != nullptr) allocation->Prepare(poller);
    poller.Watch(signals.fd(), POLLIN, [&] {
      if (IsRequestToStop(signals.Take()) && !answer)
        answer = ReplyWith(Refuse(Refusal::OTHER, "", "Cancelled pending job step"));
    });
    if (!answer) poller.Wait();
    if (!answer && Clock::now() >= give_up_at) return *obstacle;
  }
  if (answer->has_refusal()) return answer->refusal();
  if (obstacle && !options.quiet && !options.immediate)
    PrintRemark(fmt::format("Step created for job {}", options.step.job()));
  return answer->grant();
}

pb::TaskLaunch LaunchFor(std::span<const StepPlan> parts, std::span<const pb::StepGrant> grants) {
  const JobOptions& options = parts.back().options;
  const pb::StepGrant& grant = grants.front();
  Environment environment = parts.front().environment;
  Variables variables(environment);
  if (options.step.whole_job()) DescribeShape(grant.job(), variables);
  for (const pb::StepGrant& each : grants) {
    if (options.step.whole_job() && grants.size() > 1) DescribeComponent(each.job(), options.details, environment);
  }
  variables.Set({"SLURM_LAUNCH_NODE_IPADDR", "SLURM_SRUN_COMM_HOST"}, HostAddress());
  pb::TaskLaunch launch = options.launch;
  launch.set_environment(PackEnvironment(environment));
  launch.set_mpi(options.step.interactive() ? pb::TaskLaunch::NO_MPI : parts.back().mpi.value_or(grant.mpi()));
  pb::JobDetails& details = *launch.mutable_details() = options.details;
  if (details.open_mode() == pb::JobDetails::SITE_DEFAULT && grant.append_output())
    details.set_open_mode(pb::JobDetails::APPEND);
  if (options.pty) CopyTerminal(launch);
  return launch;
}

Result<int> Launch(std::span<const StepPlan> parts, std::span<const pb::StepGrant> grants, Allocation* allocation,
                   const SignalPipe& signals) {
  const JobOptions& options = parts.back().options;
  const pb::StepGrant& grant = grants.front();
  pb::TaskLaunch launch = LaunchFor(parts, grants);
  pb::StepCredential credential;
  std::vector<pb::SignedCredential> joined;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    pb::StepCredential own;
    own.ParseFromString(grants[index].credential().credential());
    TRY(CheckEveryRankHasProgram(parts[index].programs, own.step().tasks(), parts[index].program_file));
    AddPrograms(parts[index], credential.step().tasks(), index + 1 < parts.size() ? own.step().tasks() : 0, launch);
    index == 0 ? credential.Swap(&own) : JoinSteps(credential, own);
    if (index > 0) joined.push_back(grants[index].credential());
  }
  SessionOptions session{
      .input = STDIN_FILENO,
      .label = launch.label() && !options.pty,
      .terminal = options.pty,
      .quiet = options.quiet,
      .kill_on_bad_exit = options.kill_on_bad_exit.value_or(grant.kill_on_bad_exit()),
      .straggler_wait = options.straggler_wait.value_or(Seconds{options.pty ? 0 : grant.wait_seconds()}),
      .first_interrupt = options.quit_on_interrupt ? 2
                         : options.disable_status  ? 1
                                                   : 0,
      .allocation = allocation};
  const std::vector<Fd> files =
      options.pty ? std::vector<Fd>() : TRY(RouteStreams(grant.job(), credential.step(), launch, session));
  const std::unique_ptr<StepLink> link = TRY(StepLink::Open(grant.credential(), std::move(launch), joined));
  TRY(RunSrunProlog(parts.back(), grant));
  const int status = FollowStep(*link, session, signals);
  if (const Status ran = RunSrunEpilog(parts.back(), grant); !ran) PrintError(ran.error().message);
  return status;
}

// For a step that has been made and will not be launched.
void Withdraw(const pb::StepGrant& grant) {
  pb::StepCredential credential;
  credential.ParseFromString(grant.credential().credential());
  pb::Request request;
  request.mutable_control_step()->mutable_id()->set_job(credential.step().job());
  request.mutable_control_step()->mutable_id()->set_step(credential.step().id());
  std::ignore = Ask(request);
}

// Returns a status as from wait.
int RunStep(std::span<StepPlan> parts, Allocation* allocation, const SignalPipe& signals) {
  std::vector<pb::StepGrant> grants;
  for (StepPlan& part : parts) {
    pb::StepRequest& step = part.options.step;
    // A heterogeneous job's components have ids that follow one another.
    step.set_job(allocation != nullptr ? allocation->job().id() + static_cast<std::uint32_t>(grants.size())
                                       : *part.options.job);
    step.set_key(MakeKey());
    OrRefusal<pb::StepGrant> grant = CreateStep(part.options, allocation, signals);
    if (!grant) {
      ReportRefusal(grant.error(), step.job(), allocation);
      break;
    }
    grants.push_back(*std::move(grant));
  }
  if (grants.size() == parts.size()) {
    const Result<int> status = Launch(parts, grants, allocation, signals);
    if (status) return *status;
    Fail(status.error());
  }
  std::ranges::for_each(grants, Withdraw);
  return kFailure;
}

}  // namespace

int RunSrun(Words words) {
  std::vector<StepPlan> parts;
  const OrMistake<> read = ReadStepPlans(words, CurrentEnvironment(), parts);
  JobOptions& options = parts.back().options;
  if (!read) return Report(read.error(), options);
  if (PrintHelp(kUsage, options)) return 0;
  if (options.mpi == "list") {
    Print("MPI plugin types are...\n\tnone\n\tpmi2\n\tpmix\n");
    return 0;
  }
  for (const StepPlan& part : parts) {
    if (!part.warning.empty()) PrintRemark("warning: " + part.warning);
  }
  if (options.pty && isatty(STDIN_FILENO) == 0) {
    options.pty = false;
    if (!options.step.interactive()) PrintError("Not using a pseudo-terminal, disregarding --pty option");
  }

  const SignalPipe signals = CatchSignals();
  const auto joins_a_job = [](const StepPlan& part) { return part.options.job.has_value(); };
  if (std::ranges::any_of(parts, joins_a_job) && !options.test_only) {
    if (!std::ranges::all_of(parts, joins_a_job)) return Fail({"either every part of a step has --jobid, or none has"});
    DescribeSubmitter(options.details);
    return ShellStatus(RunStep(parts, nullptr, signals));
  }
  std::vector<JobOptions> components;
  for (const StepPlan& part : parts) components.push_back(part.options);
  const auto allocation = Allocation::Obtain("srun " + Join(words, " "), components, signals);
  if (!allocation) return allocation.error();
  options.details = components.back().details;
  const int status = RunStep(parts, allocation->get(), signals);
  (*allocation)->Relinquish(status);
  return ShellStatus(status);
}

}  // namespace sluice
