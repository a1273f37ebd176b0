#include "load/crowd.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <ctime>
#include <iostream>

#include "net/daemon.h"
#include "net/unix.h"
#include "os/sockets.h"

namespace sluice {
namespace {

pb::Request QueueListing() {
  pb::Request request;
  for (const pb::JobState state : {pb::PENDING, pb::RUNNING, pb::COMPLETING})
    request.mutable_list_jobs()->mutable_filter()->add_states(state);
  return request;
}

}  // namespace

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
  ReadReplies(Send(uid, request), request.has_submit() ? std::optional(uid) : std::nullopt,
              [this, round = round_, then = std::move(then)] {
                if (round == round_) then();
              });
}

// A listing is read to its end and dropped: on a real site, formatting it costs another machine's time.
void Crowd::ReadReplies(const ChannelPtr& channel, std::optional<std::uint32_t> submitter, const Task& then) {
  channel->Read([=, this, round = round_](const std::optional<std::string>& bytes) {
    if (bytes && !submitter && round == round_) return ReadReplies(channel, submitter, then);
    if (submitter) TakeOutcome(*submitter, bytes.value_or(""));
    channel->Abort();
    then();
  });
}

// On a fast machine a flood passes MaxRequestRate. Anyone else who is put off spoils the run.
void Crowd::TakeOutcome(std::uint32_t submitter, const std::string& bytes) {
  pb::Reply reply;
  if (reply.ParseFromString(bytes) && reply.has_submitted()) {
    last_job_ = reply.submitted().job_id();
  } else if (submitter != kFlooder || reply.refusal().code() != pb::Refusal::ASK_AGAIN) {
    if (++refusals_ == 1) std::cerr << "a submission was answered with {" << reply.ShortDebugString() << "}\n";
  }
}

void Crowd::Submit(int clients, std::optional<std::uint32_t> uid, const std::function<void(Task next)>& then) {
  for (int client = 0; client < clients; ++client) {
    const std::uint32_t user = uid.value_or(workload_.SomeUser());
    Ask(user, workload_.Submission(user),
        [=, this] { then([=, this, round = round_] { round == round_ ? Submit(1, uid, then) : void(); }); });
  }
}

void Crowd::Poll(int clients) {
  for (int client = 0; client < clients; ++client) {
    Timer& timer = timers_.emplace_back(loop_);
    timer.After(std::chrono::milliseconds{workload_.Below(1000)}, [=, this, &timer] { PollOnce(timer, client % 4); });
  }
}

void Crowd::PollOnce(Timer& timer, int kind) {
  constexpr std::int64_t kHour = 3600;
  const std::uint32_t uid = workload_.SomeUser();
  pb::Request request = QueueListing();
  pb::ListJobs& listing = *request.mutable_list_jobs();
  if (kind == 0) listing.mutable_filter()->add_uids(uid);
  if (kind == 1) listing.mutable_filter()->add_ids(std::to_string(1 + workload_.Below(last_job_)));
  if (kind == 2) request.mutable_list_cluster();
  if (kind == 3) {
    listing.mutable_filter()->clear_states();
    listing.mutable_filter()->add_uids(uid);
    listing.set_parts(pb::ALL_STEPS);
    listing.mutable_window()->set_since(std::time(nullptr) - kHour);
  }
  Ask(uid, request, [=, this, &timer] {
    ++polls_;
    timer.After(std::chrono::seconds{1}, [=, this, &timer, round = round_] {
      if (round == round_) PollOnce(timer, kind);
    });
  });
}

void Crowd::ListTheQueue() {
  Ask(workload_.SomeUser(), QueueListing(), [this] { ListTheQueue(); });
}

void Crowd::Stall() { stalled_.push_back(Send(workload_.SomeUser(), QueueListing())); }

}  // namespace sluice
