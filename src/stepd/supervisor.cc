#include "stepd/supervisor.h"

#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "model/limits.h"
#include "model/sizes.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/files.h"
#include "os/process.h"
#include "os/sockets.h"
#include "stepd/descendants.h"
#include "stepd/job_user.h"
#include "stepd/script.h"
#include "stepd/signal_pipe.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// What Slurm records as the signal in these two cases, and scripts look for.
constexpr std::uint32_t kCouldNotStart = 53;
constexpr std::uint32_t kOutOfMemory = 125;

constexpr Seconds kShutdownGrace{5};

pb::AttemptEnd Ending(pb::AttemptEnd::Cause cause, std::string explanation) {
  pb::AttemptEnd end;
  end.set_cause(cause);
  end.set_explanation(std::move(explanation));
  return end;
}

std::uint64_t Microseconds(const timeval& time) {
  return static_cast<std::uint64_t>(time.tv_sec * 1'000'000 + time.tv_usec);
}

// `survivors` reaps and lists what is left. Returns those that outlast `patience`.
template <class Kill, class Survivors>
std::vector<pid_t> KillUntilGone(Clock::duration patience, Kill kill_all, Survivors survivors) {
  const Clock::time_point deadline = Clock::now() + patience;
  for (Clock::duration pause = 100us;; pause = std::min<Clock::duration>(2 * pause, 100ms)) {
    std::vector<pid_t> left = survivors();
    if (left.empty() || Clock::now() >= deadline) return left;
    kill_all();
    std::this_thread::sleep_for(pause);
  }
}

std::string DescribeUnkillable(const std::vector<pid_t>& pids) {
  return fmt::format("Kill task failed: process {} would not die", pids.front());
}

// These stay open until the result is on disk.
struct Sockets {
  Fd listener;
  Fd daemon;
};

class Supervisor {
 public:
  Supervisor(const Spool::Attempt& attempt, pb::StepSpec spec, Sockets& sockets, Cgroup cgroup)
      : attempt_(attempt),
        spec_(std::move(spec)),
        listener_(sockets.listener),
        daemon_(sockets.daemon),
        cgroup_(std::move(cgroup)) {}

  pb::AttemptEnd Run() {
    Result<Script> script = Start();
    pb::AttemptEnd end = script ? Follow(*script) : Ending(pb::AttemptEnd::NODE_FAULT, script.error().message);
    if (end.cause() == pb::AttemptEnd::NODE_FAULT) end.set_node_fault("cannot start jobs: " + end.explanation());
    for (const std::string& folder : cgroup_.Folders()) RemoveCgroup(folder);
    return end;
  }

 private:
  const pb::Job& job() const { return spec_.launch().job(); }
  const pb::Share& share() const { return job().allocation().shares(0); }

  Result<Script> Start() {
    TRY(ReplaceFile(attempt_.started(), Join(cgroup_.Folders(), "\n"), 0600));
    TRY(cgroup_.Make());
    TRY(cgroup_.Confine(spec_));
    const Cgroup batch = cgroup_.Child("batch");
    TRY(batch.Make());
    return Script::Start(spec_, attempt_.script(), batch);
  }

  pb::AttemptEnd Follow(const Script& script) {
    script_pid_ = script.pid();
    // A shell dies at once of SIGTERM, but the programs that it started are still owed their time to save their work.
    while ((!status_ || (kill_at_ && has_children_)) && (!kill_at_ || Clock::now() < *kill_at_)) Wait();

    const std::vector<pid_t> unkillable = KillUntilGone(
        Seconds{spec_.settings().unkillable_seconds()}, [&] { SignalAll(SIGKILL); },
        [&] {
          Reap();
          if (!has_children_ && cgroup_.tracker().empty()) return std::vector<pid_t>{};
          std::vector<pid_t> left = Processes();
          return left.empty() && has_children_ ? std::vector{script_pid_} : left;
        });

    pb::AttemptEnd end = Judge(script);
    end.set_terminated(terminated_);
    *end.mutable_usage() = Measure();
    if (!unkillable.empty()) end.set_node_fault(DescribeUnkillable(unkillable));
    return end;
  }

  void Wait() {
    std::vector<pollfd> watched = {{.fd = signals_.fd(), .events = POLLIN}, {.fd = listener_.get(), .events = POLLIN}};
    if (daemon_) watched.push_back({.fd = daemon_.get(), .events = POLLIN});
    const auto patience =
        kill_at_ ? std::max(std::chrono::ceil<std::chrono::milliseconds>(*kill_at_ - Clock::now()), 0ms) : -1ms;
    if (poll(watched.data(), watched.size(), static_cast<int>(patience.count())) <= 0) return;

    if (watched[0].revents != 0) {
      const int signal = signals_.Take();
      Reap();
      if (signal == SIGTERM && !status_) {
        lost_ = true;
        Terminate("DUE TO NODE SHUTDOWN", false);
        kill_at_ = std::min(*kill_at_, Clock::now() + kShutdownGrace);
      }
    } else if (daemon_ && watched[2].revents != 0) {
      const Result<std::string> frame = ReceiveFrame(daemon_.get(), kMaxMessageBytes);
      pb::Order order;
      frame&& order.ParseFromString(*frame) ? Obey(order) : void(daemon_ = Fd());
    } else {
      daemon_ = Fd(accept4(listener_.get(), nullptr, nullptr, SOCK_CLOEXEC));
    }
  }

  void Obey(const pb::Order& order) {
    if (order.has_terminate()) return Terminate(order.terminate().why(), order.terminate().at_once());
    const pb::Signal& signal = order.signal();
    if (signal.target() == pb::Signal::EVERYTHING) SignalAll(signal.number());
    if (signal.target() == pb::Signal::SCRIPT && !status_) kill(script_pid_, signal.number());
  }

  void Terminate(const std::string& why, bool at_once) {
    if (!std::exchange(terminated_, true)) {
      TellJob(spec_.launch(), fmt::format("*** JOB {} ON {} CANCELLED AT {}{}{} ***", job().id(), share().node(),
                                          FormatTime(Now()), why.empty() ? "" : " ", why));
      if (!at_once) SignalAll(SIGCONT);
      if (!at_once) SignalAll(SIGTERM);
      kill_at_ = Clock::now() + Seconds{spec_.settings().kill_wait_seconds()};
    }
    if (at_once) kill_at_ = Clock::now();
  }

  void Reap() {
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
      if (pid == script_pid_ && !status_) status_ = status;
    }
    has_children_ = pid == 0;
  }

  // The script comes first, so that it does not see a command die and run on to the next.
  std::vector<pid_t> Processes() const {
    std::vector<pid_t> pids = cgroup_.tracker().empty() ? OwnDescendants() : ProcessesIn(cgroup_.tracker());
    if (status_) return pids;
    std::erase(pids, script_pid_);
    pids.insert(pids.begin(), script_pid_);
    return pids;
  }

  void SignalAll(int signal) const {
    if (signal == SIGKILL && !cgroup_.tracker().empty()) KillProcessesIn(cgroup_.tracker());
    for (const pid_t pid : Processes()) kill(pid, signal);
  }

  pb::AttemptEnd Judge(const Script& script) const {
    if (std::optional<pb::AttemptEnd> fault = script.Fault()) {
      if (fault->cause() == pb::AttemptEnd::JOB_FAULT) fault->set_signal(kCouldNotStart);
      return *fault;
    }
    if (const std::uint64_t kills = cgroup_.OutOfMemoryKills(); kills > 0 && !lost_) return ReportOutOfMemory(kills);
    pb::AttemptEnd end =
        lost_ ? Ending(pb::AttemptEnd::LOST, fmt::format("node {} was shut down", share().node())) : pb::AttemptEnd();
    const int status = status_.value_or(SIGKILL);
    if (WIFEXITED(status)) end.set_exit_code(static_cast<std::uint32_t>(WEXITSTATUS(status)));
    if (WIFSIGNALED(status)) end.set_signal(static_cast<std::uint32_t>(WTERMSIG(status)));
    return end;
  }

  pb::AttemptEnd ReportOutOfMemory(std::uint64_t kills) const {
    const pb::Confinement& confinement = spec_.settings().confinement();
    const std::string limit = FormatMegabytes(share().memory_megabytes());
    const std::string cause =
        confinement.memory() || confinement.swap()
            ? fmt::format("the job reached its memory limit of {} on {}", limit, share().node())
            : fmt::format("{} ran out of memory, where the job had asked for {}", share().node(), limit);
    TellJob(spec_.launch(), fmt::format("Detected {} oom_kill event{} in StepId={}.batch: {}. Ask for more with --mem.",
                                        kills, kills == 1 ? "" : "s", job().id(), cause));
    pb::AttemptEnd end = Ending(pb::AttemptEnd::OUT_OF_MEMORY, cause);
    end.set_signal(kOutOfMemory);
    return end;
  }

  pb::Usage Measure() const {
    rusage children{};
    getrusage(RUSAGE_CHILDREN, &children);
    pb::Usage usage;
    usage.set_peak_memory_bytes(
        cgroup_.PeakMemoryBytes().value_or(static_cast<std::uint64_t>(children.ru_maxrss) * kKiB));
    usage.set_user_cpu_microseconds(Microseconds(children.ru_utime));
    usage.set_system_cpu_microseconds(Microseconds(children.ru_stime));
    return usage;
  }

  const Spool::Attempt& attempt_;
  const pb::StepSpec spec_;
  const Fd& listener_;
  Fd& daemon_;
  const Cgroup cgroup_;
  const SignalPipe signals_;

  pid_t script_pid_ = 0;
  std::optional<int> status_;  // The script's, once it has ended.
  bool has_children_ = true;
  std::optional<Clock::time_point> kill_at_;
  bool terminated_ = false;
  bool lost_ = false;
};

pb::AttemptEnd SweepAfterDeadSupervisor(const std::string& cgroup_list) {
  pb::AttemptEnd end = Ending(pb::AttemptEnd::LOST, "the job's supervisor was killed, or its node was restarted");
  for (const std::string_view line : Split(cgroup_list, '\n')) {
    if (line.empty()) continue;
    if (const std::vector<pid_t> left = DestroyCgroup(std::string(line)); !left.empty())
      end.set_node_fault(DescribeUnkillable(left));
  }
  return end;
}

pb::AttemptEnd RunAttempt(const Spool::Attempt& attempt, const pb::AttemptId& id, Sockets& sockets,
                          const Cgroup& root) {
  if (const Result<std::string> started = ReadFile(attempt.started())) return SweepAfterDeadSupervisor(*started);
  const Result<std::string> bytes = ReadFile(attempt.spec());
  pb::StepSpec spec;
  if (!bytes || !spec.ParseFromString(*bytes) || spec.format_version() > Spool::kFormatVersion ||
      spec.launch().job().allocation().shares().empty()) {
    pb::AttemptEnd end = Ending(pb::AttemptEnd::NODE_FAULT, "sluice-stepd cannot read " + attempt.spec());
    end.set_node_fault(end.explanation());
    return end;
  }
  const Cgroup cgroup = root.ForJob("job_" + AttemptName(id), spec.settings().confinement());
  return Supervisor(attempt, std::move(spec), sockets, cgroup).Run();
}

}  // namespace

std::vector<pid_t> DestroyCgroup(const std::string& folder) {
  std::vector<pid_t> left = KillUntilGone(
      60s, [&] { KillProcessesIn(folder); }, [&] { return ProcessesIn(folder); });
  RemoveCgroup(folder);
  return left;
}

void Supervise(const Spool::Attempt& attempt, const pb::AttemptId& id, Fd listener, const Cgroup& root) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  const Result<Fd> lock = LockPidFile(attempt.pid_file());
  Sockets sockets{.listener = std::move(listener)};

  pb::StepResult result;
  result.set_format_version(Spool::kFormatVersion);
  pb::AttemptEnd& end = *result.mutable_end() = RunAttempt(attempt, id, sockets, root);
  *end.mutable_id() = id;
  end.set_end_time(ToUnix(Now()));
  // The result exists nowhere else, so a full disk is waited out.
  for (Status saved;
       !(saved = ReplaceFile(attempt.result(), result.SerializeAsString(), 0600)) && Exists(attempt.folder);) {
    PrintError(saved.error().message);
    std::this_thread::sleep_for(5s);
  }
}

}  // namespace sluice
