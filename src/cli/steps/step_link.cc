#include "cli/steps/step_link.h"

#include <fmt/format.h>

#include "model/limits.h"
#include "model/step.h"
#include "os/locations.h"
#include "os/sockets.h"

namespace sluice {

Result<std::unique_ptr<StepLink>> StepLink::Open(const pb::SignedCredential& credential, pb::TaskLaunch launch,
                                                 std::span<const pb::SignedCredential> joined) {
  std::unique_ptr<StepLink> link(new StepLink);
  if (!link->credential_.ParseFromString(credential.credential())) return Error{"the controller's reply is malformed"};
  pb::Request request;
  pb::OpenLink& open = *request.mutable_open_link();
  *open.mutable_credential() = credential;
  *open.mutable_launch() = std::move(launch);
  for (const pb::SignedCredential& part : joined) {
    pb::StepCredential next;
    next.ParseFromString(part.credential());
    JoinSteps(link->credential_, next);
    *open.add_joined() = part;
  }
  std::vector<std::string> names;
  for (const pb::StepShare& held : link->step().shares()) {
    open.add_nodes(static_cast<std::uint32_t>(names.size()));
    names.push_back(held.share().node());
  }
  link->nodes_.resize(names.size());
  link->opening_ = request.SerializeAsString();
  if (link->opening_.size() > kMaxMessageBytes)
    return Error{
        fmt::format("the command, its environment and its layout are past the limit of {} bytes", kMaxMessageBytes)};
  link->paths_ = FindNodeSockets(names);
  if (link->paths_.empty())
    return Error{"this host has no node daemon to reach the step through", "run sluice-noded here, as on a login node"};
  return link;
}

bool StepLink::runs_step() const {
  return credential_.purpose() == pb::StepCredential::RUN || credential_.purpose() == pb::StepCredential::COPY;
}

void StepLink::Connect() {
  for (auto path = paths_.begin(); !socket_ && path != paths_.end(); ++path)
    socket_ = FramedSocket(ConnectTo(*path, std::chrono::seconds{1}));
  socket_.Send(opening_);
}

void StepLink::SendTo(std::optional<std::uint32_t> node, const std::string& message) {
  pb::Down down;
  if (node) down.set_node(*node);
  down.set_message(message);
  socket_.Send(down.SerializeAsString());
}

void StepLink::Send(pb::ToStep message) {
  if (!runs_step()) return SendTo(std::nullopt, message.SerializeAsString());
  message.set_number(++sent_);
  SendTo(std::nullopt, kept_.emplace_back(message.SerializeAsString()));
}

void StepLink::Acknowledge(std::uint32_t node, std::uint64_t number) {
  if (!runs_step() || number <= nodes_[node].dealt_with) return;
  nodes_[node].dealt_with = number;
  if (owed_.empty() || owed_.back() != node) owed_.push_back(node);
}

void StepLink::SendAcknowledgement(std::uint32_t node) {
  pb::ToStep message;
  message.set_acknowledged(nodes_[node].dealt_with);
  SendTo(node, message.SerializeAsString());
}

void StepLink::Flush() {
  for (const std::uint32_t node : std::exchange(owed_, {})) SendAcknowledgement(node);
  socket_.Flush();
}

void StepLink::ReviewProgress() {
  std::uint64_t acknowledged = sent_;
  std::uint64_t taken = std::numeric_limits<std::uint64_t>::max();
  bool all_reached = true;
  for (const Node& node : nodes_) {
    if (node.over) continue;
    acknowledged = std::min(acknowledged, node.acknowledged);
    taken = std::min(taken, node.input_taken);
    all_reached &= node.reached;
  }
  while (kept_.size() > sent_ - acknowledged) kept_.pop_front();
  if (all_reached) input_taken_ = taken;
}

void StepLink::Prepare(Poller& poller, const std::function<void(std::uint32_t, pb::FromStep&)>& on_message) {
  if (!socket_ && backoff_.IsDue(poller)) {
    Connect();
    pb::FromStep trouble;
    trouble.set_unreachable("the node daemon on this host does not answer");
    for (std::uint32_t node = 0; !socket_ && node < nodes_.size(); ++node) Receive(node, trouble, on_message);
  }
  if (std::exchange(progressed_, false)) ReviewProgress();
  Flush();
  socket_.Prepare(poller, [this, on_message](std::string_view bytes) {
    pb::Up up;
    pb::FromStep message;
    if (!up.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) || up.node() >= nodes_.size() ||
        !message.ParseFromString(up.message()))
      return;
    backoff_.Reset();
    Receive(up.node(), message, on_message);
  });
}

void StepLink::Receive(std::uint32_t position, pb::FromStep& message,
                       const std::function<void(std::uint32_t, pb::FromStep&)>& on_message) {
  Node& node = nodes_[position];
  if (message.number() != 0 && message.number() <= node.received) return;
  node.received = std::max(node.received, message.number());
  node.reached |= !message.has_unreachable();
  node.over |= message.done() || message.gone() || message.has_refused();
  progressed_ |= node.over || message.has_progress();
  if (message.has_progress()) {
    node.acknowledged = std::clamp(message.progress().acknowledged(), node.acknowledged, sent_);
    node.input_taken = message.progress().input_taken();
  }
  if (message.progress().fresh() && runs_step()) {
    if (node.dealt_with > 0) SendAcknowledgement(position);
    const std::size_t missed = node.over ? 0 : sent_ - node.acknowledged;
    for (std::size_t index = kept_.size() - missed; index < kept_.size(); ++index) SendTo(position, kept_[index]);
  }
  on_message(position, message);
}

}  // namespace sluice
