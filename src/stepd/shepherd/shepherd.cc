#include "stepd/shepherd/shepherd.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "model/step.h"
#include "model/times.h"
#include "os/signal_pipe.h"
#include "os/sockets.h"
#include "stepd/descendants.h"
#include "stepd/job_user.h"
#include "stepd/shepherd/mpi.h"
#include "stepd/shepherd/task_launch.h"
#include "stepd/shepherd/task_streams.h"
#include "stepd/shepherd/uplink.h"
#include "stepd/signalling.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

constexpr auto kLinger = 5s;         // For srun to take the last output of a step that was told to end.
constexpr auto kCopyPatience = 60s;  // For sbcast to come back. The controller does not know of its step.

class Shepherd {
 public:
  Shepherd(const StepPart& part, Fd control) : part_(part), control_(std::move(control)) {}

  void Run() {
    const Status started = Start();
    if (!started) {
      uplink_.Remark(ErrorLine(started.error().message));
      SignalAll(SIGKILL);
      end_.set_exit_code(1);
      while (tasks_.size() < static_cast<std::size_t>(part_.held().ranks_size()))
        tasks_.push_back({.status = W_EXITCODE(1, 0)});
    }
    while (!TasksAreOver()) Turn();
    SignalAll(SIGKILL);
    if (const std::uint64_t kills = part_.cgroup.OutOfMemoryKills(); kills > 0) {
      const Megabytes limit =
          (part_.held().limits_memory() ? part_.held().share() : part_.tenancy.share()).memory_megabytes();
      uplink_.Remark(ErrorLine(OutOfMemoryLine(kills, Label(), DescribeMemoryLimit(part_.tenancy, limit))));
    }
    // From here on a Terminate only cuts short the wait for srun.
    end_.set_terminated(kill_at_.has_value());
    std::ignore = SendFrame(control_.get(), end_.SerializeAsString());

    finished_at_ = Clock::now();
    AwaitTaskEpilogs();
    finished_at_ = Clock::now();
    while (!(streams_.Drain() && ReportExits()) && !GivesUp()) Turn();
    pb::FromStep done;
    done.set_done(true);
    uplink_.Send(std::move(done));
    while (!uplink_.all_acknowledged() && !GivesUp()) Turn();
    uplink_.Flush();
  }

 private:
  struct Task {
    pid_t pid = 0;
    std::optional<int> status;
    bool reported = false;
  };

  std::string Label() const { return StepLabel(part_.step().job(), part_.step().id()); }

  Status Start() {
    SetStepVariables(part_.tenancy, part_.link, environment_);
    umask(part_.launch().details().umask() & 0777);
    uplink_.Remark(SettleFolders(part_.launch().details().work_dir(), environment_));
    mpi_ = TRY(StartMpi(part_, uplink_));
    for (int task = 0; task < part_.held().ranks_size(); ++task) {
      TaskSetup setup{.local = static_cast<std::size_t>(task), .rank = part_.held().ranks(task)};
      setup.streams = TRY(streams_.Open(setup.rank));
      if (mpi_) TRY(mpi_->Admit(setup));
      tasks_.push_back({.pid = TRY(StartTask(part_, environment_, setup))});
    }
    return Ok{};
  }

  // They run once the node's tasks have all gone, so that what kills those spares them. If the step is told to end,
  // the supervisor bounds the wait.
  void AwaitTaskEpilogs() {
    for (std::size_t local = 0; local < tasks_.size() && tasks_[local].pid != 0 && !orphaned_; ++local) {
      if (const auto pid = StartTaskEpilog(part_, environment_, local, tasks_[local].pid)) epilogs_.insert(*pid);
    }
    while (!epilogs_.empty() && !orphaned_) Turn();
  }

  // A shell dies at once of SIGTERM, but the programs that it started are still owed their time to save their work.
  bool TasksAreOver() const {
    const bool all_exited = std::ranges::all_of(tasks_, [](const Task& task) { return task.status.has_value(); });
    return all_exited && (!kill_at_ || !has_children_ || Clock::now() >= *kill_at_);
  }

  bool GivesUp() const {
    return orphaned_ || (told_to_end_at_ &&
                         (!uplink_.has_runner() || Clock::now() > std::max(*told_to_end_at_, *finished_at_) + kLinger));
  }

  void Turn() {
    Poller poller;
    if (kill_at_ && !finished_at_) Clock::now() >= *kill_at_ ? SignalAll(SIGKILL) : poller.WakeAt(*kill_at_);
    if (finished_at_ || part_.launch().has_copy()) poller.WakeAt(Clock::now() + 500ms);
    if (uplink_.has_runner()) last_seen_ = Clock::now();
    if (part_.launch().has_copy() && Clock::now() > last_seen_ + kCopyPatience) Terminate({});
    ReportExits();
    streams_.Prepare(poller);
    if (mpi_) mpi_->Prepare(poller);
    poller.Watch(signals_.fd(), POLLIN, [&] {
      if (signals_.Take() == SIGCHLD) Reap();
    });
    if (!orphaned_) poller.Watch(control_.get(), POLLIN, [&] { HearSupervisor(); });
    uplink_.Prepare(poller, streams_.input_taken(), [&](const pb::ToStep& message) { Obey(message); });
    poller.Wait();
  }

  void HearSupervisor() {
    Result<NotedDescriptor> received = ReceiveDescriptor(control_.get());
    pb::ToStep message;
    if (received && received->fd) return uplink_.Attach(std::move(received->fd), received->note == kRunnerNote);
    if (received && message.ParseFromString(received->note)) return Obey(message);
    orphaned_ = true;
    kill_at_ = Clock::now();
  }

  void Obey(const pb::ToStep& message) {
    if (message.has_input()) streams_.AddInput(message.input(), message.number() != 0);
    if (message.has_input_ended()) streams_.EndInput();
    if (message.has_resize()) streams_.Resize(message.resize());
    if (message.has_signal()) SignalAll(message.signal());
    if (message.has_terminate()) Terminate(message.terminate());
    if (mpi_ && (message.has_fence() || message.has_letter())) mpi_->Receive(message);
  }

  void Terminate(const pb::Terminate& terminate) {
    if (!told_to_end_at_) told_to_end_at_ = Clock::now();
    Reap();
    if (finished_at_ || (!kill_at_ && TasksAreOver())) return;
    if (!kill_at_) {
      if (part_.link.node() == 0 && !part_.launch().has_copy()) {
        uplink_.Remark(ErrorLine(CancellationLine("STEP " + Label(), part_.held().share().node(), terminate.why())));
      }
      kill_at_ = Clock::now() + Seconds{part_.tenancy.spec.settings().kill_wait_seconds()};
      if (!terminate.at_once()) SignalAll(SIGCONT);
      // An interactive shell ignores SIGTERM, and ends when its terminal does.
      if (!terminate.at_once()) SignalAll(part_.launch().has_terminal() ? SIGHUP : SIGTERM);
    }
    if (terminate.at_once()) kill_at_ = Clock::now();
  }

  void Reap() {
    int status = 0;
    pid_t pid = 0;
    while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
      const auto task = std::ranges::find_if(tasks_, [&](const Task& each) { return each.pid == pid && !each.status; });
      if (epilogs_.erase(pid) > 0 || task == tasks_.end()) continue;
      task->status = status;
      const auto code = static_cast<std::uint32_t>(WIFEXITED(status) ? WEXITSTATUS(status) : 0);
      const auto signal = static_cast<std::uint32_t>(WIFSIGNALED(status) ? WTERMSIG(status) : 0);
      if (Badness(code, signal) <= Badness(end_.exit_code(), end_.signal())) continue;
      end_.set_exit_code(code);
      end_.set_signal(signal);
    }
    has_children_ = pid == 0;
  }

  // A task's exit is told after its output. Returns whether all have been.
  bool ReportExits() {
    bool all = true;
    for (std::size_t local = 0; local < tasks_.size(); ++local) {
      Task& task = tasks_[local];
      if (task.status && !task.reported && streams_.CatchUp(local)) {
        pb::FromStep message;
        message.mutable_exit()->set_rank(part_.held().ranks(static_cast<int>(local)));
        message.mutable_exit()->set_status(*task.status);
        message.mutable_exit()->set_out_of_memory(*task.status == SIGKILL && part_.cgroup.OutOfMemoryKills() > 0);
        uplink_.Send(std::move(message));
        task.reported = true;
      }
      all &= task.reported;
    }
    return all;
  }

  void SignalAll(int signal) const {
    std::set<pid_t> leaders;
    for (const Task& task : tasks_) {
      if (!task.status) leaders.insert(task.pid);
    }
    const auto list_all = [&] {
      if (!has_children_) return std::vector<pid_t>();
      return part_.cgroup.tracker().empty() ? OwnDescendants() : ProcessesIn(part_.cgroup.tracker());
    };
    SignalFamily(leaders, list_all, signal);
  }

  const StepPart& part_;
  const Fd control_;
  // The others are blocked so that a task which signals its process group or its user's processes spares the shepherd.
  const SignalPipe signals_{SIGCHLD, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2};
  Uplink uplink_{part_.step().shares_size()};
  TaskStreams streams_{part_, uplink_};
  std::unique_ptr<Mpi> mpi_;
  Environment environment_ = UnpackEnvironment(part_.launch().environment());
  std::vector<Task> tasks_;
  std::set<pid_t> epilogs_;
  pb::StepEnd end_;
  bool has_children_ = true;
  bool orphaned_ = false;  // The supervisor has died.
  std::optional<Clock::time_point> kill_at_;
  std::optional<Clock::time_point> told_to_end_at_;
  std::optional<Clock::time_point> finished_at_;
  Clock::time_point last_seen_ = Clock::now();
};

}  // namespace

void RunShepherd(const StepPart& part, Fd control) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  prctl(PR_SET_NAME, "sluice-step");
  setsid();
  clearenv();
  const Fd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) dup2(nothing.get(), stream);
  Shepherd(part, std::move(control)).Run();
}

}  // namespace sluice
