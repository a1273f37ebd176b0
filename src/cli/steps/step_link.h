// A command's end of its link to a step's nodes, which runs through the node daemon on this host.
//
// What it sends is kept until every node has acknowledged it, so that nothing is lost when a daemon on the way
// restarts.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "cli/steps/call.h"

namespace sluice {

class StepLink {
 public:
  static Result<std::unique_ptr<StepLink>> Open(const pb::SignedCredential& credential, pb::TaskLaunch launch = {},
                                                std::span<const pb::SignedCredential> joined = {});

  const pb::Step& step() const { return credential_.step(); }
  const std::string& NameOf(std::uint32_t node) const { return step().shares(static_cast<int>(node)).share().node(); }
  // Otherwise it only looks on.
  bool runs_step() const;

  // To every node.
  void Send(pb::ToStep message);
  // Frees the node to send more. It is for the caller to say when a message has been dealt with.
  void Acknowledge(std::uint32_t node, std::uint64_t number);
  // `on_message` gets each message once, in order. It also hears, as `unreachable`, when this host's daemon is.
  void Prepare(Poller& poller, const std::function<void(std::uint32_t node, pb::FromStep&)>& on_message);
  void Flush();

  // Whether the step has been heard from on that node.
  bool reached(std::uint32_t node) const { return nodes_[node].reached; }
  // Unset until every node has been reached.
  std::optional<std::uint64_t> input_taken() const { return input_taken_; }
  std::size_t backlog() const { return socket_.unsent(); }

 private:
  struct Node {
    bool reached = false;
    bool over = false;
    std::uint64_t received = 0;
    std::uint64_t dealt_with = 0;
    std::uint64_t acknowledged = 0;  // Of what was sent to it.
    std::uint64_t input_taken = 0;
  };

  StepLink() = default;

  void Connect();
  void Receive(std::uint32_t position, pb::FromStep& message,
               const std::function<void(std::uint32_t, pb::FromStep&)>& on_message);
  void SendTo(std::optional<std::uint32_t> node, const std::string& message);
  void SendAcknowledgement(std::uint32_t node);
  void ReviewProgress();

  pb::StepCredential credential_;
  std::string opening_;
  std::vector<std::string> paths_;
  FramedSocket socket_;
  Backoff backoff_;
  std::vector<Node> nodes_;
  std::vector<std::uint32_t> owed_;  // The nodes that are due an acknowledgement.
  std::deque<std::string> kept_;     // The last of those sent.
  std::uint64_t sent_ = 0;
  bool progressed_ = false;
  std::optional<std::uint64_t> input_taken_;
};

}  // namespace sluice
