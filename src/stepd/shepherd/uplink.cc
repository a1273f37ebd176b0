#include "stepd/shepherd/uplink.h"

#include "model/limits.h"

namespace sluice {
namespace {

constexpr std::size_t kAllWindows = 32 * kMiB;  // What srun may have to hold.
constexpr std::size_t kRecentBytes = 16 * kKiB;
constexpr std::size_t kMostBacklog = 8 * kMiB;

}  // namespace

Uplink::Uplink(int nodes_in_step)
    : window_(std::clamp(kAllWindows / static_cast<std::size_t>(nodes_in_step), 32 * kKiB, kMiB)) {}

void Uplink::Attach(Fd connection, bool is_runner) {
  FramedSocket& socket = peers_.emplace_back(Peer{FramedSocket(std::move(connection)), is_runner}).socket;
  socket.Send(Progress(true));
  if (!is_runner) {
    for (const std::string& message : recent_) socket.Send(message);
  }
  for (const std::string& message : unacknowledged_) socket.Send(message);
}

bool Uplink::has_runner() const {
  return std::ranges::any_of(peers_, [](const Peer& peer) { return peer.is_runner && peer.socket; });
}

void Uplink::Send(pb::FromStep message) {
  message.set_number(++sent_);
  const std::string& bytes = unacknowledged_.emplace_back(message.SerializeAsString());
  unacknowledged_bytes_ += bytes.size();
  for (Peer& peer : peers_) peer.socket.Send(bytes);
}

void Uplink::Remark(std::string lines) {
  pb::FromStep message;
  message.set_remark(std::move(lines));
  if (!message.remark().empty()) Send(std::move(message));
}

void Uplink::SendFence(const std::string& name, std::uint32_t nodes, std::string_view data) {
  do {
    pb::FromStep message;
    pb::Fence& fence = *message.mutable_fence();
    fence.set_name(name);
    fence.set_nodes(nodes);
    fence.set_data(std::string(data.substr(0, kMiB)));
    data.remove_prefix(fence.data().size());
    fence.set_more(!data.empty());
    Send(std::move(message));
  } while (!data.empty());
}

void Uplink::Acknowledge(std::uint64_t number) {
  for (; !unacknowledged_.empty() && sent_ - unacknowledged_.size() < number; unacknowledged_.pop_front()) {
    unacknowledged_bytes_ -= unacknowledged_.front().size();
    recent_bytes_ += recent_.emplace_back(std::move(unacknowledged_.front())).size();
  }
  for (; recent_bytes_ > kRecentBytes; recent_.pop_front()) recent_bytes_ -= recent_.front().size();
}

std::string Uplink::Progress(bool fresh) const {
  pb::FromStep message;
  message.mutable_progress()->set_acknowledged(received_);
  message.mutable_progress()->set_input_taken(input_taken_);
  message.mutable_progress()->set_fresh(fresh);
  return message.SerializeAsString();
}

void Uplink::Prepare(Poller& poller, std::uint64_t input_taken,
                     const std::function<void(const pb::ToStep&)>& on_message) {
  // A link that has been replaced may look alive for a while, and an observer may fall behind.
  std::erase_if(peers_, [&](const Peer& peer) {
    return !peer.socket || peer.socket.unsent() > unacknowledged_bytes_ + kMostBacklog;
  });
  owes_progress_ |= std::exchange(input_taken_, input_taken) != input_taken;
  for (Peer& peer : peers_) {
    if (owes_progress_ && peer.is_runner) peer.socket.Send(Progress(false));
    peer.socket.Prepare(poller, [this, &peer, on_message](std::string_view bytes) {
      pb::ToStep message;
      if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return;
      if (message.has_acknowledged() && peer.is_runner) return Acknowledge(message.acknowledged());
      // One that is early follows a gap, and will come again.
      if (message.number() != 0 && (!peer.is_runner || message.number() != received_ + 1)) return;
      received_ = std::max(received_, message.number());
      owes_progress_ = true;
      on_message(message);
    });
  }
  owes_progress_ = false;
}

void Uplink::Flush() {
  for (Peer& peer : peers_) peer.socket.Flush();
}

}  // namespace sluice
