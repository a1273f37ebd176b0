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
#include "os/signal_pipe.h"
#include "os/sockets.h"
#include "stepd/descendants.h"
#include "stepd/job_user.h"
#include "stepd/script.h"
#include "stepd/step_keeper.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

// What Slurm records as the signal in these two cases, and scripts look for.
constexpr std::uint32_t kCouldNotStart = 53;
constexpr std::uint32_t kOutOfMemory = 125;

constexpr Seconds kShutdownGrace{5};

pb::AttemptEnd Ending(pb::AttemptEnd::Cause cause, std::string explanation) {
  pb::AttemptEnd end;
  end.set_cause(cause);
  end.set_explanation(std::move(explanation));
  if (cause == pb::AttemptEnd::NODE_FAULT) end.set_node_fault("cannot start jobs: " + end.explanation());
  return end;
}

void NoteUnkillable(const std::vector<pid_t>& pids, pb::AttemptEnd& end) {
  if (!pids.empty()) end.set_node_fault(fmt::format("Kill task failed: process {} would not die", pids.front()));
}

// These stay open until the result is on disk, because the daemon takes a closed one for the end.
struct Sockets {
  Fd listener;
  std::list<Fd> callers;  // They have not said yet what they want.
  FramedSocket daemon;
};

class Supervisor {
 public:
  Supervisor(const Spool::Attempt& attempt, pb::AttemptSpec spec, Sockets& sockets, Cgroup cgroup)
      : attempt_(attempt),
        cgroup_(std::move(cgroup)),
        tenancy_{std::move(spec), cgroup_.fences_devices()},
        sockets_(sockets) {}

  pb::AttemptEnd Run(AttemptRecord& record) {
    const Status started = Start(record);
    pb::AttemptEnd end = started ? Follow() : Ending(pb::AttemptEnd::NODE_FAULT, started.error().message);
    for (const std::string& folder : batch_.Folders()) RemoveCgroup(folder);
    // A process that was moved in from outside is no child, and is met only here.
    if (!cgroup_.tracker().empty() && end.node_fault().empty())
      NoteUnkillable(DestroyCgroup(cgroup_.tracker(), Patience()), end);
    for (const std::string& folder : cgroup_.Folders()) RemoveCgroup(folder);
    return end;
  }

 private:
  Seconds Patience() const { return Seconds{tenancy_.spec.settings().unkillable_seconds()}; }

  Status Start(AttemptRecord& record) {
    TRY(record.Write(AttemptRecord::kStarted, Join(cgroup_.Folders(), "\n")));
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
    pb::Terminate at_once;
    at_once.set_at_once(true);
    if (!terminated_) steps_.Terminate(std::nullopt, at_once);
    while (!steps_.idle()) Turn();

    const std::vector<pid_t> unkillable = KillUntilGone(Patience(), [&] {
      Reap();
      if (!has_children_) return std::vector<pid_t>{};  // Every orphan of the job's becomes a child of this process.
      if (!cgroup_.tracker().empty()) KillProcessesIn(cgroup_.tracker());
      std::vector<pid_t> left = cgroup_.tracker().empty() ? OwnDescendants() : ProcessesIn(cgroup_.tracker());
      for (const pid_t pid : left) kill(pid, SIGKILL);
      return left.empty() ? std::vector{getpid()} : left;  // One may be left to wait for.
    });

    pb::AttemptEnd end = Judge();
    end.set_terminated(terminated_);
    *end.mutable_usage() = cgroup_.Measure(children_usage_);
    if (script_) *end.mutable_script_usage() = batch_.Measure(script_usage_);
    for (const auto& [step, step_end] : steps_.ends()) *end.add_steps_ended() = step_end;
    NoteUnkillable(unkillable, end);
    return end;
  }

  // A shell dies at once of SIGTERM, but the programs that it started are still owed their time to save their work.
  bool MainPartIsOver() const {
    if (!script_) return terminated_;
    return terminated_ ? Clock::now() >= kill_at_ || (status_ && ScriptProcesses().empty()) : status_.has_value();
  }

  void Turn() {
    for (const pb::StepEnd& end : steps_.TakeNewEnds()) sockets_.daemon.Send(end.SerializeAsString());
    std::erase_if(sockets_.callers, [](const Fd& caller) { return !caller; });
    Poller poller;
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
    if (call.has_link()) return steps_.Link(call.link(), connection);
    sockets_.daemon = FramedSocket(std::move(connection));
    for (const auto& [step, end] : steps_.ends()) sockets_.daemon.Send(end.SerializeAsString());
  }

  void Obey(const pb::Order& order) {
    const std::optional<std::uint32_t> step = order.has_step() ? std::optional(order.step()) : std::nullopt;
    if (order.has_forget()) steps_.Forget(order.step());
    if (order.has_terminate()) step ? steps_.Terminate(step, order.terminate()) : Terminate(order.terminate());
    if (!order.has_signal()) return;
    if (const std::uint32_t limit = order.signal().limit_minutes(); limit != 0) {
      if (limit <= warned_of_limit_) return;
      warned_of_limit_ = limit;
    }
    const pb::Signal::Target target = order.signal().target();
    if (target != pb::Signal::SCRIPT) steps_.Signal(step, order.signal().number());
    if (target != pb::Signal::STEPS && script_) SignalScript(order.signal().number(), target == pb::Signal::EVERYTHING);
  }

  void ShutDown() {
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
    if (status_ && !terminated_) return;  // It is ending already, by itself.
    const bool first = !std::exchange(terminated_, true);
    if (first && script_)
      TellJob(tenancy_.spec.launch(),
              CancellationLine("JOB " + std::to_string(tenancy_.job().id()), tenancy_.share().node(), terminate.why()));
    steps_.Terminate(std::nullopt, terminate);
    if (first) kill_at_ = Clock::now() + Seconds{tenancy_.spec.settings().kill_wait_seconds()};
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

  // The script comes first, so that it does not see a command die and run on to the next.
  void SignalScript(int signal, bool with_offspring) const {
    if (!status_) kill(script_->pid(), signal);
    if (!with_offspring) return;
    for (const pid_t pid : ScriptProcesses()) {
      if (pid != script_->pid()) kill(pid, signal);
    }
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

  const Spool::Attempt& attempt_;
  const Cgroup cgroup_;
  const Cgroup batch_ = cgroup_.Child("batch");
  const Tenancy tenancy_;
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
};

pb::AttemptEnd SweepAfterDeadSupervisor(const pb::AttemptSpec& spec, const std::string& cgroup_list) {
  pb::AttemptEnd end = Ending(pb::AttemptEnd::LOST, "the job's supervisor was killed, or its node was restarted");
  for (const std::string_view line : Split(cgroup_list, '\n')) {
    if (!line.empty()) NoteUnkillable(DestroyCgroup(std::string(line), 60s), end);
  }
  if (!spec.launch().submission().script().empty()) {
    const pb::Job& job = spec.launch().job();
    TellJob(spec.launch(), CancellationLine("JOB " + std::to_string(job.id()), job.allocation().shares(0).node(),
                                            "DUE TO NODE FAILURE (" + end.explanation() + ")"));
  }
  return end;
}

pb::AttemptEnd RunAttempt(const Spool::Attempt& attempt, AttemptRecord& record, const pb::AttemptId& id,
                          Sockets& sockets, const Cgroup& root) {
  pb::AttemptSpec spec;
  const bool readable = spec.ParseFromString(record.At(AttemptRecord::kSpec).value_or("")) &&
                        spec.format_version() <= Spool::kFormatVersion &&
                        std::cmp_less(spec.launch().share(), spec.launch().job().allocation().shares_size());
  if (const std::optional<std::string> cgroups = record.At(AttemptRecord::kStarted))
    return SweepAfterDeadSupervisor(readable ? spec : pb::AttemptSpec(), *cgroups);
  if (!readable) return Ending(pb::AttemptEnd::NODE_FAULT, "sluice-stepd cannot read " + attempt.record());
  const Cgroup cgroup = root.ForJob("job_" + AttemptName(id), spec.settings().confinement());
  return Supervisor(attempt, std::move(spec), sockets, cgroup).Run(record);
}

// Returns whether this process is fit for another attempt.
bool Supervise(const Spool::Attempt& attempt, const pb::AttemptId& id, Fd listener, const Cgroup& root) {
  Sockets sockets{.listener = std::move(listener)};
  Result<AttemptRecord> record = AttemptRecord::Open(attempt.record());
  if (!record) {
    PrintError(record.error().message);
    return false;
  }
  record->Claim();

  pb::AttemptResult result;
  result.set_format_version(Spool::kFormatVersion);
  pb::AttemptEnd& end = *result.mutable_end() = RunAttempt(attempt, *record, id, sockets, root);
  *end.mutable_id() = id;
  end.set_end_time(ToUnix(Now()));
  // The result exists nowhere else, so a full disk is waited out.
  for (Status saved;
       !(saved = record->Write(AttemptRecord::kResult, result.SerializeAsString())) && Exists(attempt.folder);) {
    PrintError(saved.error().message);
    std::this_thread::sleep_for(5s);
  }
  return end.cause() == pb::AttemptEnd::EXITED && end.node_fault().empty();
}

}  // namespace

void RunSupervisor(const Fd& launcher, const Spool& spool, const Cgroup& root) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_NAME, "sluice-job");
  while (Result<NotedDescriptor> request = ReceiveDescriptor(launcher.get())) {
    const std::optional<pb::AttemptId> id = ParseAttemptName(request->note);
    if (!id || !Supervise(spool.attempt(request->note), *id, std::move(request->fd), root)) return;
    if (!WriteAll(launcher.get(), ".")) return;
  }
}

}  // namespace sluice
