#include "load/crowd.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <iostream>

#include "net/daemon.h"
#include "net/unix.h"
#include "os/sockets.h"

namespace sluice {
// Unlike the C library's, the system calls change only this thread.
ChannelPtr Crowd::Send(std::uint32_t uid, const pb::Request& request) {
  const std::string bytes = request.SerializeAsString();
  syscall(SYS_setresgid, -1, uid, -1);
  syscall(SYS_setresuid, -1, uid, -1);
  Fd socket = ConnectTo(socket_);
  if (!socket) Die(SystemError("cannot connect to " + socket_));
  std::ignore = SendFrame(socket.get(), bytes);  // A failure shows in the reply.
  syscall(SYS_setresuid, -1, 0, -1);
  return UnixChannel(loop_, std::move(socket));
}

void Crowd::Ask(std::uint32_t uid, const pb::Request& request, Task then) {
  Task go_on = [this, round = round_, then = std::move(then)] { round == round_ ? then() : void(); };
  const ChannelPtr channel = Send(uid, request);
  if (!request.has_submit() || is_flooding_) return ReadToTheEnd(channel, std::move(go_on));
  channel->Read([this, channel, go_on = std::move(go_on)](const std::optional<std::string>& bytes) {
    TakeOutcome(bytes.value_or(""));
    channel->Abort();
    go_on();
  });
}

// A listing is dropped: on a real site, formatting it costs another machine's time.
void Crowd::ReadToTheEnd(const ChannelPtr& channel, Task then) {
  channel->Read([this, channel, round = round_, then = std::move(then)](const std::optional<std::string>& bytes) {
    if (bytes && round == round_) return ReadToTheEnd(channel, then);
    channel->Abort();
    then();
  });
}

void Crowd::TakeOutcome(const std::string& bytes) {
  pb::Reply reply;
  if (reply.ParseFromString(bytes) && reply.has_submitted()) {
    last_job_ = reply.submitted().job_id();
  } else if (++refusals_ == 1) {
    std::cerr << "a submission was answered with {" << reply.ShortDebugString() << "}\n";
  }
}

void Crowd::Submit(int clients, std::uint32_t users, const std::function<void(Task next)>& then) {
  for (int client = 0; client < clients; ++client) {
    const std::uint32_t uid = workload_.SomeUser(users);
    Ask(uid, workload_.Submission(uid),
        [=, this] { then([=, this, round = round_] { round == round_ ? Submit(1, users, then) : void(); }); });
  }
}

void Crowd::Flood(int clients, const std::string& command) {
  is_flooding_ = true;
  for (int client = 0; client < clients; ++client)
    Ask(kFlooder, workload_.RequestOf(command, kFlooder, last_job_), [=, this] { Flood(1, command); });
}

void Crowd::Poll(unsigned clients) {
  constexpr std::array kCommands = {"squeue -u", "squeue -j", "sinfo", "sacct"};
  for (unsigned client = 0; client < clients; ++client) {
    Timer& timer = timers_.emplace_back(loop_);
    timer.After(std::chrono::milliseconds{workload_.Below(1000)},
                [this, &timer, command = kCommands[client % kCommands.size()]] { PollOnce(timer, command); });
  }
}

void Crowd::PollOnce(Timer& timer, std::string_view command) {
  const std::uint32_t uid = workload_.SomeUser();
  Ask(uid, workload_.RequestOf(command, uid, last_job_), [=, this, &timer] {
    timer.After(std::chrono::seconds{1}, [=, this, &timer, round = round_] {
      if (round == round_) PollOnce(timer, command);
    });
  });
}

void Crowd::ListTheQueue() {
  Ask(workload_.SomeUser(), Workload::QueueListing(), [this] { ListTheQueue(); });
}

void Crowd::Stall() { stalled_.push_back(Send(workload_.SomeUser(), Workload::QueueListing())); }

}  // namespace sluice
