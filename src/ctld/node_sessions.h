// The controller's end of each node's calls: joining, and the one long-lived stream that carries orders and reports.
#pragma once

#include "ctld/context.h"
#include "ctld/engine.h"
#include "net/certificates.h"

namespace sluice {

class NodeSessions {
 public:
  NodeSessions(Context& context, Engine& engine)
      : context_(context), engine_(engine), current_(context.config()->nodes.size()) {}

  void Join(const ChannelPtr& channel);
  void Begin(const NodeIdentity& peer, const ChannelPtr& channel);

  // These two are for the core's thread.
  Engine::Effect Deliver(std::vector<NodeOrder> orders, std::uint64_t epoch);
  void DropAll();

 private:
  void Greet(NodeId node, const ChannelPtr& channel, pb::NodeMessage message);
  void Listen(NodeId node, const ChannelPtr& channel);
  void Send(const ChannelPtr& channel, std::vector<pb::Order> orders, std::uint64_t epoch) const;

  Context& context_;
  Engine& engine_;
  std::vector<ChannelPtr> current_;  // By node. It belongs to the core's thread.
};

}  // namespace sluice
