#include "stepd/step_keeper.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <array>

#include "model/limits.h"
#include "model/step.h"
#include "os/command_line.h"
#include "os/process.h"
#include "os/sockets.h"
#include "stepd/job_scratch.h"
#include "stepd/job_user.h"
#include "stepd/shepherd/shepherd.h"

namespace sluice {
namespace {

// Beyond KillWait, for a shepherd to hand over the last output. One that takes longer has been stopped, or is hung.
constexpr Seconds kShepherdPatience{10};

void Tell(const Fd& control, const pb::ToStep& message) {
  std::ignore = SendFrame(control.get(), message.SerializeAsString());
}

}  // namespace

void StepKeeper::Link(const pb::SupervisorCall::Link& link, Fd connection) {
  const pb::StepCredential::Purpose purpose = link.credential().purpose();
  const std::uint32_t step = link.credential().step().id();
  const bool runs = purpose == pb::StepCredential::RUN || purpose == pb::StepCredential::COPY;
  if (runs && !admits_) return void(waiting_[step] = {link, std::move(connection)});
  pb::FromStep answer;
  if (runs && !refusal_.empty()) {
    answer.set_refused(refusal_);
    std::ignore = SendFrame(connection.get(), answer.SerializeAsString());
  } else if (runs && !closed_ && !over_.contains(step) && !running_.contains(step)) {
    if (Result<Running> started = Start(link)) {
      running_.emplace(step, *std::move(started));
    } else {
      answer.set_refused(started.error().message);
      std::ignore = SendFrame(connection.get(), answer.SerializeAsString());
      pb::StepEnd end;
      end.set_exit_code(1);
      Record(step, end);
    }
  }

  const auto found = running_.find(step);
  if (purpose == pb::StepCredential::MEASURE && (found != running_.end() || step == kBatchStep)) {
    *answer.mutable_usage() = (step == kBatchStep ? cgroup_.Child("batch") : found->second.cgroup).Measure({});
    std::ignore = SendFrame(connection.get(), answer.SerializeAsString());
  } else if (found != running_.end()) {
    std::ignore = SendDescriptor(found->second.control.get(), runs ? kRunnerNote : kObserverNote, connection.get());
    return;
  } else if (purpose == pb::StepCredential::ATTACH && !closed_ && !over_.contains(step)) {
    return;  // It is early, and the daemon will call again.
  }
  answer.set_gone(true);
  std::ignore = SendFrame(connection.get(), answer.SerializeAsString());
}

void StepKeeper::Admit() {
  admits_ = true;
  for (auto& [step, call] : std::exchange(waiting_, {})) Link(call.first, std::move(call.second));
}

void StepKeeper::Refuse(const std::string& why) {
  refusal_ = why;
  Admit();
}

Result<StepKeeper::Running> StepKeeper::Start(const pb::SupervisorCall::Link& link) const {
  const pb::Step& step = link.credential().step();
  const pb::StepShare& held = step.shares(static_cast<int>(link.node()));
  const std::string name = "step_" + StepName(step.id());
  const Cgroup cgroup = cgroup_.Child(name);
  TRY(cgroup_.ShareControllers());
  TRY(cgroup.Make());
  if (held.limits_memory())
    TRY(cgroup.LimitMemory(tenancy_.spec.settings().confinement(), held.share().memory_megabytes()));
  if (held.slots_size() > 0 && held.slots_size() < tenancy_.spec.slots_size()) {
    std::set<std::uint32_t> cpus;
    for (const std::uint32_t slot : held.slots()) cpus.insert(tenancy_.spec.slots(static_cast<int>(slot)).number());
    TRY(cgroup.Pin(cpus));
  }
  // Nodes that share a machine share its /tmp, so a PMIx server keeps its files in the spool.
  const std::string scratch = folder_ + "/" + name;
  if (link.launch().mpi() == pb::TaskLaunch::PMIX &&
      (mkdir(scratch.c_str(), 0700) != 0 ||
       chown(scratch.c_str(), tenancy_.job().uid(), static_cast<gid_t>(-1)) != 0)) {
    return SystemError(scratch);
  }

  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) return SystemError("cannot make a socket");
  Fd ours(ends[0]);
  Fd theirs(ends[1]);
  const pid_t pid = cgroup.Fork();
  if (pid < 0) return SystemError("cannot fork");
  if (pid > 0) {
    fcntl(ours.get(), F_SETFL, O_NONBLOCK);  // The user can stop a shepherd, and must not stop the supervisor that way.
    return Running{pid, std::move(ours), cgroup};
  }
  Status ready = EnterMounts(tenancy_);
  CloseAllBut(theirs.get());
  if (ready) ready = cgroup.Enter();
  if (ready) ready = BecomeUser(tenancy_.spec.launch());
  if (!ready) _exit(Fail(ready.error()));
  RunShepherd({tenancy_, link, cgroup, scratch}, std::move(theirs));
  _exit(0);
}

void StepKeeper::Terminate(std::optional<std::uint32_t> step, const pb::Terminate& terminate) {
  closed_ |= !step;
  if (step && !running_.contains(*step) && !over_.contains(*step)) {
    pb::StepEnd end;
    end.set_terminated(true);
    return Record(*step, end);
  }
  pb::ToStep message;
  *message.mutable_terminate() = terminate;
  const auto deadline = Clock::now() + Seconds{terminate.at_once() ? 0 : tenancy_.spec.settings().kill_wait_seconds()} +
                        kShepherdPatience;
  for (auto& [id, running] : running_) {
    if (id != step.value_or(id)) continue;
    kill(running.shepherd, SIGCONT);
    Tell(running.control, message);
    running.kill_at = std::min(running.kill_at.value_or(deadline), deadline);
  }
}

void StepKeeper::Signal(std::optional<std::uint32_t> step, int signal) {
  pb::ToStep message;
  message.set_signal(signal);
  for (const auto& [id, running] : running_) {
    if (step ? id == *step : id < kFirstCopyStep) Tell(running.control, message);
  }
}

void StepKeeper::Prepare(Poller& poller) {
  for (auto& [id, running] : running_) {
    if (!running.kill_at) continue;
    Clock::now() >= *running.kill_at ? void(kill(running.shepherd, SIGKILL)) : poller.WakeAt(*running.kill_at);
  }
}

void StepKeeper::Reaped(pid_t pid, int status, const rusage& usage) {
  const auto found = std::ranges::find(running_, pid, [](const auto& entry) { return entry.second.shepherd; });
  if (found == running_.end()) return;
  const auto entry = running_.extract(found);
  const Running& running = entry.mapped();

  pb::StepEnd told;
  if (const auto frame = ReceiveFrame(running.control.get(), kKiB); !frame || !told.ParseFromString(*frame)) {
    WIFSIGNALED(status) ? told.set_signal(static_cast<std::uint32_t>(WTERMSIG(status))) : told.set_exit_code(1);
    told.set_terminated(running.kill_at.has_value());
  }
  pb::StepEnd end;  // Of what the user's process says, only this much is taken.
  end.set_exit_code(told.exit_code() & 0xFF);
  end.set_signal(told.signal() & 0x7F);
  end.set_terminated(told.terminated());
  *end.mutable_usage() = running.cgroup.Measure(usage);
  const std::uint64_t kills = running.cgroup.OutOfMemoryKills();
  end.set_out_of_memory(kills > 0);
  out_of_memory_kills_ += kills;
  // What will not die by then stays in the job's cgroup, and is dealt with when the job ends.
  for (const std::string& folder : running.cgroup.Folders()) DestroyCgroup(folder, std::chrono::milliseconds{200});
  Record(entry.key(), std::move(end));
}

void StepKeeper::Record(std::uint32_t step, pb::StepEnd end) {
  over_.insert(step);
  if (step >= kFirstCopyStep && step != kInteractiveStep) return;
  end.mutable_id()->set_job(tenancy_.job().id());
  end.mutable_id()->set_attempt(tenancy_.job().attempt());
  end.set_step(step);
  end.set_end_time(ToUnix(Now()));
  new_ends_.push_back(ends_[step] = std::move(end));
}

bool StepKeeper::overdue() const {
  return std::ranges::all_of(
      running_, [](const auto& entry) { return entry.second.kill_at && Clock::now() >= *entry.second.kill_at; });
}

std::set<pid_t> StepKeeper::Shepherds() const {
  std::set<pid_t> pids;
  for (const auto& [id, running] : running_) pids.insert(running.shepherd);
  return pids;
}

}  // namespace sluice
