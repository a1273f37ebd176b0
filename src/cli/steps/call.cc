#include "cli/steps/call.h"

#include "cli/client.h"
#include "os/locations.h"
#include "os/sockets.h"

namespace sluice {

using namespace std::chrono_literals;

bool Backoff::IsDue(Poller& poller) {
  const bool due = Clock::now() >= next_;
  if (due) {
    pause_ = std::clamp<Clock::duration>(2 * pause_, 5ms, 500ms);
    next_ = Clock::now() + pause_;
  }
  poller.WakeAt(next_);
  return due;
}

void Call::Prepare(Poller& poller, const std::function<void(const pb::Reply&)>& on_reply) {
  if (answered_) return;
  if (!socket_ && backoff_.IsDue(poller)) {
    const std::optional<std::string> path = FindCommandSocket();
    if (!out_of_reach_since_) out_of_reach_since_ = Clock::now();
    if (patience_ && (!path || Clock::now() - *out_of_reach_since_ > *patience_)) {
      answered_ = true;
      return on_reply(ReplyWith(path ? Refuse(Refusal::OUT_OF_REACH, "is sluice-ctld running?") : NoCluster()));
    }
    if (path) socket_ = FramedSocket(ConnectTo(*path, 1s));
    socket_.Send(request_);
  }
  socket_.Prepare(poller, [this, on_reply](std::string_view bytes) {
    pb::Reply reply;
    if (!reply.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return;
    if (reply.refusal().code() == Refusal::OUT_OF_REACH) return;
    backoff_.Reset();
    out_of_reach_since_.reset();
    answered_ = !reply.more();
    on_reply(reply);
  });
}

pb::Request Attend(std::uint32_t job, std::optional<std::uint32_t> step) {
  pb::Request request;
  request.mutable_watch()->set_job(job);
  if (step) request.mutable_watch()->set_step(*step);
  request.mutable_watch()->set_attend(true);
  return request;
}

}  // namespace sluice
