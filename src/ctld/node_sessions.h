// The controller's end of each node's calls: joining, and the one long-lived stream that carries orders and reports.
#pragma once

#include "ctld/context.h"
#include "ctld/engine.h"
#include "net/certificates.h"

namespace sluice {

class NodeSessions {
 public:
  NodeSessions(Context& context, Engine& engine) : context_(context), engine_(engine) {}

  // With a certificate, and no secret, it is a renewal.
  void Join(const std::optional<NodeIdentity>& peer, const ChannelPtr& channel);
  void Begin(const NodeIdentity& peer, const ChannelPtr& channel);

  // These four are for the core's thread.
  Engine::Effect Deliver(std::vector<NodeOrder> orders, std::uint64_t epoch);
  Engine::Effect Follow(const Config& config, std::uint64_t epoch);
  void Expel(const std::string& node);
  void DropAll();

 private:
  using Parcels = std::vector<std::pair<ChannelPtr, std::vector<NodeOrder>>>;
  struct Session {
    ChannelPtr channel;
    std::size_t settings_hash = 0;   // Of those that it was last sent.
    bool parked = false;             // Its node has left the configuration. It stays, so that it can end its jobs.
    std::vector<NodeOrder> put_off;  // To forget ended jobs, which can wait for another order to go with.
    bool is_due = false;             // Those are to go now.
  };

  // For the session to be sent, unless it has them.
  static std::optional<std::string> NewSettings(Session& session, const Config& config, NodeId node,
                                                std::uint64_t epoch);
  void Greet(const NodeIdentity& peer, const ChannelPtr& channel, pb::NodeMessage message);
  void Listen(const std::string& name, const ChannelPtr& channel);
  void SendPutOffSoon();
  Engine::Effect Sending(Parcels parcels, std::uint64_t epoch) const;

  Context& context_;
  Engine& engine_;
  Timer put_off_timer_{context_.io};
  // These belong to the core's thread.
  std::unordered_map<std::string, Session> current_;  // By node.
  std::vector<std::string> put_off_for_;
};

}  // namespace sluice
