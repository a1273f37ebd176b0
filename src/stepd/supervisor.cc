#include "stepd/supervisor.h"

#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/time.h>
#include <sys/wait.h>

#include <list>
#include <thread>

#include "model/job.h"
#include "model/limits.h"
#include "model/step.h"
#include "model/text.h"
#include "os/attempt_record.h"
#include "os/command_line.h"
#include "os/files.h"
#include "os/framed_socket.h"
#include "os/process.h"
#include "os/remains.h"
#include "os/scratch_area.h"
#include "os/signal_pipe.h"
#include "os/sockets.h"
#include "stepd/chore.h"
#include "stepd/descendants.h"
#include "stepd/job_hooks.h"
#include "stepd/job_scratch.h"
#include "stepd/job_user.h"
#include "stepd/script.h"
#include "stepd/signalling.h"
#include "stepd/step_keeper.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

// What Slurm records as the signal in these two cases, and scripts look for.
constexpr std::uint32_t kCouldNotStart = 53;
constexpr std::uint32_t kOutOfMemory = 125;

constexpr Seconds kShutdownGrace{5};
constexpr Seconds kChoreShutdownGrace{20};  // From the same moment.
constexpr Seconds kTaskEpilogGrace{10};     // Beyond KillWait, once the job has been told to end.
constexpr Seconds kAnswerPatience{2};       // For the controller, which may be down.

constexpr std::string_view kSupervisorDied = "the job's supervisor was killed, or its node was restarted";

pb::AttemptEnd Ending(pb::AttemptEnd::Cause cause, std::string explanation) {
  pb::AttemptEnd end;
  end.set_cause(cause);
  end.set_explanation(std::move(explanation));
  if (cause == pb::AttemptEnd::NODE_FAULT) end.set_node_fault("cannot start jobs: " + end.explanation());
  return end;
}

// Adds those of `pids` that are still there. This process's own stands for any child that it has.
void NoteUnkillable(const std::vector<pid_t>& pids, pb::Remains& remains) {
  for (const pid_t pid : Contains(pids, getpid()) ? OwnDescendants() : pids) {
    if (std::optional<pb::StuckProcess> process = InspectProcess(pid)) *remains.add_processes() = *std::move(process);
  }
}

void ListCgroupsLeft(const std::vector<std::string>& folders, pb::Remains& remains) {
  for (const std::string& folder : folders) {
    for (std::string& each : CgroupsIn(folder)) remains.add_cgroups(std::move(each));
  }
}

void KillWhatIsLeft(const std::string& cgroup_list, Seconds patience, pb::Remains& remains) {
  std::vector<std::string> folders;
  for (const std::string_view line : Split(cgroup_list, '\n')) {
    if (!line.empty()) folders.emplace_back(line);
  }
  for (const std::string& folder : folders) {
    if (remains.processes().empty()) NoteUnkillable(DestroyCgroup(folder, patience), remains);
  }
  if (!remains.processes().empty()) ListCgroupsLeft(folders, remains);
}

pb::AttemptResult ResultOf(pb::AttemptEnd end, pb::Remains remains = {}) {
  pb::AttemptResult result;
  if (!remains.processes().empty()) {
    *remains.mutable_id() = end.id();
    remains.set_boot(BootId());
    end.set_fault_passes(end.node_fault().empty());
    if (end.fault_passes()) end.set_node_fault(DescribeRemains(remains));
    *result.mutable_remains() = std::move(remains);
  }
  *result.mutable_end() = std::move(end);
  return result;
}

// These stay open until the result is on disk, because the daemon takes a closed one for the end.
struct Sockets {
  Fd listener;
  std::list<Fd> callers;  // They have not said yet what they want.
  FramedSocket daemon;
};

class Supervisor {
 public:
  Supervisor(const Spool& spool, const pb::AttemptId& id, pb::AttemptSpec spec, Sockets& sockets, Cgroup cgroup)
      : spool_(spool),
        id_(id),
        cgroup_(std::move(cgroup)),
        tenancy_{std::move(spec), cgroup_.fences_devices()},
        sockets_(sockets) {}

  pb::AttemptResult Run(AttemptRecord& record) {
    std::optional<pb::AttemptEnd> stillborn = Start(record);
    pb::AttemptEnd end = stillborn ? *std::move(stillborn) : Follow();
    for (const std::string& folder : batch_.Folders()) RemoveCgroup(folder);
    // A process that was moved in from outside is no child, and is met only here.
    if (!cgroup_.tracker().empty() && remains_.processes().empty())
      NoteUnkillable(DestroyCgroup(cgroup_.tracker(), Patience()), remains_);
    for (const std::string& folder : cgroup_.Folders()) RemoveCgroup(folder);
    if (!remains_.processes().empty()) ListCgroupsLeft(cgroup_.Folders(), remains_);
    return ClearUp(std::move(end));
  }

  // For an attempt whose supervisor has died. If that was while it cleared up, the job keeps the end that it had.
  pb::AttemptResult Sweep(const std::string& cgroup_list) {
    KillWhatIsLeft(cgroup_list, Patience(), remains_);
    RecallScratch(tenancy_, spool_);
    pb::AttemptEnd end;
    if (const Result<std::string> saved = ReadFile(attempt_.ending());
        saved && !saved->empty() && end.ParseFromString(*saved))
      return ClearUp(std::move(end));
    end = Ending(pb::AttemptEnd::LOST, std::string(kSupervisorDied));
    if (RunsScriptOn(tenancy_.job(), tenancy_.share().node())) {
      TellJob(tenancy_.spec.launch(), CancellationLine("JOB " + std::to_string(id_.job()), tenancy_.share().node(),
                                                       "DUE TO NODE FAILURE (" + end.explanation() + ")"));
    }
    return ClearUp(std::move(end));
  }

 private:
  const pb::NodeHooks& hooks() const { return tenancy_.spec.settings().hooks(); }
  Seconds Patience() const { return Seconds{tenancy_.spec.settings().unkillable_seconds()}; }
  Seconds KillWait() const { return Seconds{tenancy_.spec.settings().kill_wait_seconds()}; }

  // Returns how the attempt has ended, if it cannot run.
  std::optional<pb::AttemptEnd> Start(AttemptRecord& record) {
    Status ready = record.Write(AttemptRecord::kStarted, Join(cgroup_.Folders(), "\n"));
    if (ready) ready = MakeScratch(tenancy_, spool_);
    if (ready && !hooks().prologs().empty()) {
      in_prolog_ = true;
      const Status prepared = Await([&] { return RunPrologs(tenancy_, spool_); });
      while (prepared && suspended_ && !terminated_) Turn();
      in_prolog_ = false;
      if (!prepared && !lost_) return AfterFailedProlog(prepared.error());
    }
    if (ready && !terminated_) ready = Confine();
    if (!ready) return Ending(pb::AttemptEnd::NODE_FAULT, ready.error().message);
    steps_.Admit();
    return std::nullopt;
  }

  pb::AttemptEnd AfterFailedProlog(const Error& error) const {
    pb::AttemptEnd end = Ending(pb::AttemptEnd::PROLOG_FAILED,
                                fmt::format("the Prolog failed on {}: {}", tenancy_.share().node(), error.message));
    end.set_exit_code(1);
    end.set_terminated(terminated_);
    end.set_node_fault(Blame("Prolog", error));
    return end;
  }

  // Slurm's reason for the drain, and then the cause.
  std::string Blame(std::string_view hook, const Error& error) const {
    std::string reason = fmt::format("{} error: {} (job {})", hook, error.message, id_.job());
    PrintError(reason);
    return reason;
  }

  Status Confine() {
    TRY(cgroup_.Make());
    TRY(cgroup_.LimitMemory(tenancy_.spec.settings().confinement(), tenancy_.share().memory_megabytes()));
    TRY(cgroup_.Pin(CpusOf(tenancy_.spec.cpus())));
    TRY(cgroup_.Fence(tenancy_.spec));
    if (!RunsScriptOn(tenancy_.job(), tenancy_.share().node())) return Ok{};
    TRY(cgroup_.ShareControllers());
    TRY(batch_.Make());
    script_ = TRY(Script::Start(tenancy_, attempt_.script(), batch_));
    return Ok{};
  }

  pb::AttemptEnd Follow() {
    while (!MainPartIsOver()) Turn();
    if (script_ && has_children_) SignalScript(SIGKILL, true);
    if (!terminated_) CloseSteps();
    while (!steps_.overdue()) Turn();
    KillEverything();

    pb::AttemptEnd end = Judge();
    end.set_terminated(terminated_);
    if (status_ && !hooks().task_epilogs().empty() && end.cause() != pb::AttemptEnd::JOB_FAULT) RunTaskEpilog();
    *end.mutable_usage() = cgroup_.Measure(children_usage_);
    if (script_) *end.mutable_script_usage() = batch_.Measure(script_usage_);
    for (const auto& [step, step_end] : steps_.ends()) *end.add_steps_ended() = step_end;
    return end;
  }

  void CloseSteps() {
    pb::Terminate at_once;
    at_once.set_at_once(true);
    steps_.Terminate(std::nullopt, at_once);
  }

  void KillEverything() {
    const std::vector<pid_t> unkillable = KillUntilGone(remains_.processes().empty() ? Patience() : Seconds{1}, [&] {
      Reap();
      if (!has_children_) return std::vector<pid_t>{};  // Every orphan of the job's becomes a child of this process.
      if (!cgroup_.tracker().empty()) KillProcessesIn(cgroup_.tracker());
      std::vector<pid_t> left = cgroup_.tracker().empty() ? OwnDescendants() : ProcessesIn(cgroup_.tracker());
      for (const pid_t pid : left) kill(pid, SIGKILL);
      return left.empty() ? std::vector{getpid()} : left;  // One may be left to wait for.
    });
    remains_.clear_processes();
    NoteUnkillable(unkillable, remains_);
  }

  // It is part of the job, so the time limit applies.
  void RunTaskEpilog() {
    awaited_ = script_->StartTaskEpilog(tenancy_, batch_);
    const auto deadline = [&] {
      return std::min(told_at_ ? *told_at_ + KillWait() + kTaskEpilogGrace : Clock::time_point::max(),
                      shutdown_at_ ? *shutdown_at_ + 2 * kShutdownGrace : Clock::time_point::max());
    };
    while (awaited_ > 0 && Clock::now() < deadline()) Turn(deadline());
    KillEverything();
  }

  // Once the job's processes have gone, or been given up on.
  pb::AttemptResult ClearUp(pb::AttemptEnd end) {
    *end.mutable_id() = id_;
    if (end.end_time() == 0) end.set_end_time(ToUnix(Now()));
    const bool is_stuck = !remains_.processes().empty();
    const bool has_scratch = !ScratchArea::UsesIn(tenancy_.spec.settings()).empty();
    const bool has_epilog = !hooks().epilogs().empty();
    const bool tells_of_remains = is_stuck && !hooks().unkillable_program().empty();
    const bool prolog_failed = end.cause() == pb::AttemptEnd::PROLOG_FAILED;
    tenancy_.mounts = Fd();
    CloseSteps();
    if (has_epilog || has_scratch || tells_of_remains || prolog_failed) Announce(end);
    // The answer brings the steps' worst status. It also means that a step which now fails cannot decide the job's end.
    if (has_epilog || prolog_failed) AwaitAnswer();
    steps_.Refuse(prolog_failed ? end.explanation() : "");

    const auto log = [](const Status& done) { done ? void() : PrintError(done.error().message); };
    if (tells_of_remains) log(Await([&] { return RunUnkillableProgram(tenancy_, remains_); }));
    if (has_epilog) {
      pb::Terminate statuses = told_;
      if (RunsScriptOn(tenancy_.job(), tenancy_.share().node()))
        statuses.set_script_status(WaitStatusOf(end.exit_code(), end.signal()));
      const Status ran = Await([&] { return RunEpilogs(tenancy_, spool_, statuses); });
      if (const std::string fault = ran ? "" : Blame("Epilog", ran.error()); end.node_fault().empty())
        end.set_node_fault(fault);
    }
    if (has_scratch) log(Await([&] { return EraseScratch(tenancy_, spool_); }));
    return ResultOf(std::move(end), std::move(remains_));
  }

  // So that the controller shows the job as completing, and so that its end outlives this process.
  void Announce(const pb::AttemptEnd& end) {
    std::ignore = ReplaceFile(attempt_.ending(), end.SerializeAsString(), 0600);
    for (const pb::StepEnd& step : steps_.TakeNewEnds()) sockets_.daemon.Send(step.SerializeAsString());
    pb::StepEnd& note = ending_.emplace();
    *note.mutable_id() = id_;
    note.set_step(kBatchStep);
    *note.mutable_ending() = end;
    note.mutable_ending()->clear_steps_ended();
    sockets_.daemon.Send(note.SerializeAsString());
  }

  void AwaitAnswer() {
    const Clock::time_point deadline = Clock::now() + kAnswerPatience;
    while (!told_at_ && !shutdown_at_ && Clock::now() < deadline) Turn(deadline);
  }

  // No process of the job's runs meanwhile, and a daemon that a hook starts must not be taken for one.
  Status Await(const std::function<Status()>& work) {
    prctl(PR_SET_CHILD_SUBREAPER, 0);
    const Result<Chore> chore = Chore::Start(work);
    for (awaited_ = chore ? chore->pid() : 0; awaited_ > 0;) {
      const Clock::time_point stop_at = !shutdown_at_ ? Clock::time_point::max()
                                        : in_prolog_  ? *shutdown_at_
                                                      : *shutdown_at_ + kChoreShutdownGrace;
      if (Clock::now() >= stop_at) kill(awaited_, SIGTERM);
      Turn(Clock::now() < stop_at ? stop_at : Clock::now() + 100ms);
    }
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return chore ? chore->Outcome(awaited_status_) : chore.error();
  }

  // A shell dies at once of SIGTERM, but the programs that it started are still owed their time to save their work.
  bool MainPartIsOver() const {
    if (!script_) return terminated_;
    return terminated_ ? Clock::now() >= kill_at_ || (status_ && ScriptProcesses().empty()) : status_.has_value();
  }

  void Turn(Clock::time_point deadline = Clock::time_point::max()) {
    for (const pb::StepEnd& end : steps_.TakeNewEnds()) sockets_.daemon.Send(end.SerializeAsString());
    std::erase_if(sockets_.callers, [](const Fd& caller) { return !caller; });
    Poller poller;
    poller.WakeAt(deadline);
    if (Clock::now() < kill_at_) poller.WakeAt(kill_at_);
    steps_.Prepare(poller);
    poller.Watch(signals_.fd(), POLLIN, [&] { signals_.Take() == SIGTERM ? ShutDown() : Reap(); });
    sockets_.daemon.Prepare(poller, [&](std::string_view bytes) {
      if (pb::Order order; order.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) Obey(order);
    });
    for (Fd& caller : sockets_.callers) poller.Watch(caller.get(), POLLIN, [&] { Answer(std::exchange(caller, {})); });
    poller.Watch(sockets_.listener.get(), POLLIN, [&] {
      sockets_.callers.emplace_back(accept4(sockets_.listener.get(), nullptr, nullptr, SOCK_CLOEXEC));
    });
    poller.Wait();
  }

  void Answer(Fd connection) {
    SetPatience(connection.get(), 5s);
    const Result<std::string> frame = ReceiveFrame(connection.get(), 2 * kMaxMessageBytes);
    pb::SupervisorCall call;
    if (!frame || !call.ParseFromString(*frame)) return;
    if (call.has_link()) return steps_.Link(call.link(), std::move(connection));
    sockets_.daemon = FramedSocket(std::move(connection));
    for (const auto& [step, end] : steps_.ends()) sockets_.daemon.Send(end.SerializeAsString());
    if (ending_) sockets_.daemon.Send(ending_->SerializeAsString());
  }

  void Obey(const pb::Order& order) {
    const std::optional<std::uint32_t> step = order.has_step() ? std::optional(order.step()) : std::nullopt;
    if (order.has_forget()) steps_.Forget(order.step());
    if (order.has_terminate() && !step)
      std::tie(told_, told_at_) = std::pair(order.terminate(), told_at_.value_or(Clock::now()));
    if (order.has_terminate()) step ? steps_.Terminate(step, order.terminate()) : Terminate(order.terminate());
    if (!order.has_signal()) return;
    if (const std::uint32_t limit = order.signal().limit_minutes(); limit != 0) {
      if (limit <= warned_of_limit_) return;
      warned_of_limit_ = limit;
    }
    const pb::Signal::Target target = order.signal().target();
    if (const int number = order.signal().number();
        target == pb::Signal::EVERYTHING && (number == SIGSTOP || number == SIGCONT))
      suspended_ = number == SIGSTOP;
    if (target != pb::Signal::SCRIPT) steps_.Signal(step, order.signal().number());
    if (target != pb::Signal::STEPS && script_ && !ending_)
      SignalScript(order.signal().number(), target == pb::Signal::EVERYTHING);
  }

  void ShutDown() {
    shutdown_at_ = shutdown_at_.value_or(Clock::now());
    Reap();
    if (status_ || terminated_) return;
    lost_ = true;
    pb::Terminate terminate;
    terminate.set_why("DUE TO NODE SHUTDOWN");
    terminate.set_at_once(!script_);
    Terminate(terminate);
    kill_at_ = std::min(kill_at_, Clock::now() + kShutdownGrace);
  }

  void Terminate(const pb::Terminate& terminate) {
    if (ending_ || (status_ && !terminated_)) return;  // It is ending already, by itself.
    const bool first = !std::exchange(terminated_, true);
    if (first && script_)
      TellJob(tenancy_.spec.launch(),
              CancellationLine("JOB " + std::to_string(tenancy_.job().id()), tenancy_.share().node(), terminate.why()));
    steps_.Terminate(std::nullopt, terminate);
    if (first) kill_at_ = Clock::now() + KillWait();
    if (terminate.at_once()) kill_at_ = Clock::now();
    if (!first || !script_ || terminate.at_once()) return;
    SignalScript(SIGCONT, true);
    SignalScript(SIGTERM, true);
  }

  void Reap() {
    int status = 0;
    rusage usage{};
    pid_t pid = 0;
    while ((pid = wait4(-1, &status, WNOHANG, &usage)) > 0) {
      if (pid == awaited_) {
        std::tie(awaited_, awaited_status_) = std::pair(0, status);
        continue;
      }
      if (script_ && pid == script_->pid() && !status_) std::tie(status_, script_usage_) = std::pair(status, usage);
      timeradd(&children_usage_.ru_utime, &usage.ru_utime, &children_usage_.ru_utime);
      timeradd(&children_usage_.ru_stime, &usage.ru_stime, &children_usage_.ru_stime);
      children_usage_.ru_maxrss = std::max(children_usage_.ru_maxrss, usage.ru_maxrss);
      steps_.Reaped(pid, status, usage);
    }
    has_children_ = pid == 0;
  }

  std::vector<pid_t> ScriptProcesses() const {
    if (!batch_.tracker().empty()) return ProcessesIn(batch_.tracker());
    return has_children_ ? OwnDescendants(steps_.Shepherds()) : std::vector<pid_t>{};
  }

  void SignalScript(int signal, bool with_offspring) const {
    const auto list_all = [&] { return with_offspring ? ScriptProcesses() : std::vector<pid_t>(); };
    SignalFamily(status_ ? std::set<pid_t>() : std::set{script_->pid()}, list_all, signal);
  }

  pb::AttemptEnd Judge() const {
    if (std::optional<pb::AttemptEnd> fault = script_ ? script_->Fault() : std::nullopt) {
      if (fault->cause() == pb::AttemptEnd::JOB_FAULT) fault->set_signal(kCouldNotStart);
      return fault->cause() == pb::AttemptEnd::NODE_FAULT ? Ending(fault->cause(), fault->explanation()) : *fault;
    }
    const std::uint64_t script_kills = script_ ? batch_.OutOfMemoryKills() : 0;
    if (script_kills + steps_.out_of_memory_kills() > 0 && !lost_) {
      const std::string cause = DescribeMemoryLimit(tenancy_, tenancy_.share().memory_megabytes());
      if (script_kills > 0)
        TellJob(tenancy_.spec.launch(),
                OutOfMemoryLine(script_kills, StepLabel(tenancy_.job().id(), kBatchStep), cause));
      pb::AttemptEnd end = Ending(pb::AttemptEnd::OUT_OF_MEMORY, cause);
      end.set_signal(kOutOfMemory);
      return end;
    }
    pb::AttemptEnd end =
        lost_ ? Ending(pb::AttemptEnd::LOST, fmt::format("node {} was shut down", tenancy_.share().node()))
              : pb::AttemptEnd();
    const int status = status_.value_or(SIGKILL);
    if (WIFEXITED(status)) end.set_exit_code(static_cast<std::uint32_t>(WEXITSTATUS(status)));
    if (WIFSIGNALED(status)) end.set_signal(static_cast<std::uint32_t>(WTERMSIG(status)));
    return end;
  }

  const Spool& spool_;
  const pb::AttemptId id_;
  const Spool::Attempt attempt_ = spool_.attempt(AttemptName(id_));
  const Cgroup cgroup_;
  const Cgroup batch_ = cgroup_.Child("batch");
  Tenancy tenancy_;
  Sockets& sockets_;
  const SignalPipe signals_{SIGCHLD, SIGTERM};
  StepKeeper steps_{tenancy_, cgroup_, attempt_.folder};

  std::optional<Script> script_;
  std::optional<int> status_;  // The script's, once it has ended.
  rusage script_usage_{};
  rusage children_usage_{};  // The kernel's own sum includes earlier attempts.
  bool has_children_ = true;
  Clock::time_point kill_at_ = Clock::time_point::max();
  std::uint32_t warned_of_limit_ = 0;
  bool terminated_ = false;
  bool lost_ = false;
  bool in_prolog_ = false;
  bool suspended_ = false;
  pb::Terminate told_;  // The controller's last order to end, and when its first came.
  std::optional<Clock::time_point> told_at_;
  std::optional<Clock::time_point> shutdown_at_;
  pid_t awaited_ = 0;  // A chore or the TaskEpilog, until it ends.
  int awaited_status_ = 0;
  std::optional<pb::StepEnd> ending_;
  pb::Remains remains_;
};

pb::AttemptResult RunAttempt(const Spool& spool, AttemptRecord& record, const pb::AttemptId& id, Sockets& sockets,
                             const Cgroup& root) {
  pb::AttemptSpec spec;
  const bool readable = spec.ParseFromString(record.At(AttemptRecord::kSpec).value_or("")) &&
                        spec.format_version() <= Spool::kFormatVersion &&
                        std::cmp_less(spec.launch().share(), spec.launch().job().allocation().shares_size());
  const std::optional<std::string> cgroups = record.At(AttemptRecord::kStarted);
  if (readable) {
    const Cgroup cgroup = root.ForJob("job_" + AttemptName(id), spec.settings().confinement());
    Supervisor supervisor(spool, id, std::move(spec), sockets, cgroup);
    return cgroups ? supervisor.Sweep(*cgroups) : supervisor.Run(record);
  }
  pb::Remains remains;
  KillWhatIsLeft(cgroups.value_or(""), 60s, remains);
  pb::AttemptEnd end = cgroups ? Ending(pb::AttemptEnd::LOST, std::string(kSupervisorDied))
                               : Ending(pb::AttemptEnd::NODE_FAULT,
                                        "sluice-stepd cannot read " + spool.attempt(AttemptName(id)).record());
  *end.mutable_id() = id;
  end.set_end_time(ToUnix(Now()));
  return ResultOf(std::move(end), std::move(remains));
}

// Returns whether this process is fit for another attempt.
bool Supervise(const Spool& spool, const pb::AttemptId& id, Fd listener, const Cgroup& root) {
  const Spool::Attempt attempt = spool.attempt(AttemptName(id));
  Sockets sockets{.listener = std::move(listener)};
  Result<AttemptRecord> record = AttemptRecord::Open(attempt.record());
  if (!record) {
    PrintError(record.error().message);
    return false;
  }
  record->Claim();

  pb::AttemptResult result = RunAttempt(spool, *record, id, sockets, root);
  result.set_format_version(Spool::kFormatVersion);
  // The result exists nowhere else, so a full disk is waited out.
  for (Status saved;
       !(saved = record->Write(AttemptRecord::kResult, result.SerializeAsString())) && Exists(attempt.folder);) {
    PrintError(saved.error().message);
    std::this_thread::sleep_for(5s);
  }
  return result.end().cause() == pb::AttemptEnd::EXITED && result.end().node_fault().empty();
}

}  // namespace

void RunSupervisor(const Fd& launcher, const Spool& spool, const Cgroup& root) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_NAME, "sluice-job");
  while (Result<NotedDescriptor> request = ReceiveDescriptor(launcher.get())) {
    const std::optional<pb::AttemptId> id = ParseAttemptName(request->note);
    if (!id || !Supervise(spool, *id, std::move(request->fd), root)) return;
    if (!WriteAll(launcher.get(), ".")) return;
  }
}

}  // namespace sluice
