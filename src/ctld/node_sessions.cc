#include "ctld/node_sessions.h"

#include <spdlog/spdlog.h>

#include "ctld/callers.h"
#include "ctld/node_settings.h"
#include "model/job.h"
#include "model/text.h"

namespace sluice {
namespace {

constexpr std::chrono::seconds kFirstMessagePatience{30};

template <class Message>
std::optional<Message> Parse(const std::optional<std::string>& bytes) {
  Message message;
  if (!bytes || !message.ParseFromString(*bytes)) return std::nullopt;
  return message;
}

void Dismiss(const ChannelPtr& channel, const std::string& why) {
  spdlog::warn("dismissed a node daemon: {}", why);
  pb::ControllerMessage message;
  message.set_dismissal(why);
  channel->WriteLast(message.SerializeAsString());
}

// Messages that follow each other are read as one.
std::string Pack(NodeOrder order, StoreReader& reader) {
  if (!order.job) return order.order.SerializeAsString();
  pb::Launch& launch = *order.order.mutable_launch();
  *launch.mutable_submission() =
      reader.ReadSubmission(order.job->submission, launch.share() == 0 && order.job->has_script);
  Amend(*launch.mutable_submission()->mutable_details(), order.job->amended);
  pb::PackedOrder rest;
  rest.mutable_launch()->set_job(order.job->packed);
  return order.order.SerializeAsString() + rest.SerializeAsString();
}

void Send(const ChannelPtr& channel, std::vector<NodeOrder> orders, std::uint64_t epoch, StoreReader& reader) {
  for (auto next = orders.begin(); next != orders.end();) {
    pb::PackedOrders message;
    message.set_epoch(epoch);
    for (std::size_t bytes = 0; next != orders.end() && bytes < kMiB; ++next)
      bytes += (*message.add_orders() = Pack(std::move(*next), reader)).size();
    channel->Write(message.SerializeAsString());
  }
}

// A node that gives only its port is reached where its session comes from, unless that is the controller's own host.
std::string LinkAddressOf(const std::string& stated, const std::string& origin, const NodeConfig& node) {
  if (!stated.starts_with(':')) return stated.substr(0, kMaxNameBytes);
  const bool is_local =
      origin.starts_with("ipv4:127.") || origin.starts_with("ipv6:%5B::1%5D") || origin.starts_with("unix:");
  return (is_local ? node.address : origin.substr(0, origin.rfind(':'))) + stated.substr(0, kMaxHostNameBytes);
}

Result<NodeIdentity> Entitle(Cluster& cluster, const std::optional<NodeIdentity>& peer, const pb::JoinRequest& request,
                             const std::string& digest, Time now) {
  const std::uint32_t generation = cluster.revocations()->generation();
  if (!peer || !request.secret().empty())
    return NodeIdentity{TRY(cluster.RedeemToken(digest, request.node(), request.public_key(), now)), request.node(),
                        generation};
  if (cluster.revocations()->Void(peer->name, peer->generation)) return Error{WhyRevoked(peer->name)};
  return NodeIdentity{peer->role, peer->name, generation};
}

}  // namespace

void NodeSessions::Join(const std::optional<NodeIdentity>& peer, const ChannelPtr& channel) {
  channel->ReadWithin(kFirstMessagePatience, [=, this](const std::optional<std::string>& bytes) {
    const auto request = Parse<pb::JoinRequest>(bytes);
    if (!request || !IsPublicKey(request->public_key())) return channel->Abort();
    engine_.Post([=, this, digest = Sha256(request->secret())](Cluster& cluster, Time now) {
      const Result<NodeIdentity> identity = Entitle(cluster, peer, *request, digest, now);
      return [=, this](const Status& stored) {
        if (!stored) return channel->Abort();
        context_.workers.Post([=, this] {
          pb::JoinReply reply;
          if (identity) {
            reply.set_certificate(CertifyNode(engine_.authority(), *identity, request->public_key(),
                                              context_.config()->certificate_lifetime));
            reply.set_spread_milliseconds(static_cast<std::uint32_t>(SpreadFor(*context_.config()).count()));
            spdlog::info("{} has {}", identity->name, request->secret().empty() ? "renewed its certificate" : "joined");
          } else {
            reply.set_error(identity.error().message);
            spdlog::warn("{} may not join: {}", Excerpt(request->node()), reply.error());
          }
          channel->WriteLast(reply.SerializeAsString());
        });
      };
    });
  });
}

void NodeSessions::Begin(const NodeIdentity& peer, const ChannelPtr& channel) {
  if (peer.role != pb::COMPUTE) return Dismiss(channel, peer.name + " has no compute certificate");
  channel->ReadWithin(kFirstMessagePatience, [this, peer, channel](const std::optional<std::string>& bytes) {
    auto message = Parse<pb::NodeMessage>(bytes);
    if (!message || !message->has_hello()) return channel->Abort();
    spdlog::info("{} is connected, with {} jobs running", peer.name, message->hello().running_size());
    Greet(peer, channel, std::move(*message));
    Listen(peer.name, channel);
  });
}

void NodeSessions::Greet(const NodeIdentity& peer, const ChannelPtr& channel, pb::NodeMessage message) {
  engine_.Post([=, this, message = std::move(message)](Cluster& cluster, Time now) mutable -> Engine::Effect {
    engine_.Flush();  // Orders that were meant for the old stream must not reach the new one.
    const Config& config = *cluster.config();
    const std::string& name = peer.name;
    const std::optional<NodeId> node = config.FindNode(name);
    if (!node || engine_.IsRevoked(peer)) {
      Dismiss(channel, node ? WhyRevoked(name) : "slurm.conf has no node called " + name);
      return {};
    }
    Session& session = current_[name];
    if (const ChannelPtr old = std::exchange(session, {channel}).channel)
      Dismiss(old, "another daemon has connected as " + name);
    pb::Hello& hello = *message.mutable_hello();
    hello.set_link_address(LinkAddressOf(hello.link_address(), channel->origin(), config[*node]));
    cluster.NodeConnected(*node, hello, now);
    cluster.NodeReported(*node, message, now);
    return [=, welcome = *NewSettings(session, config, *node, cluster.epoch())](const Status& stored) {
      stored ? channel->Write(welcome) : channel->Abort();
    };
  });
}

std::optional<std::string> NodeSessions::NewSettings(Session& session, const Config& config, NodeId node,
                                                     std::uint64_t epoch) {
  pb::ControllerMessage message;
  message.set_epoch(epoch);
  *message.mutable_settings() = SettingsFor(config, node);
  std::string bytes = message.SerializeAsString();
  const std::size_t hash = std::hash<std::string>()(bytes) | 1;
  return std::exchange(session.settings_hash, hash) != hash ? std::optional(std::move(bytes)) : std::nullopt;
}

// The next message is read only once the core has had this one, so a node cannot flood it.
void NodeSessions::Listen(const std::string& name, const ChannelPtr& channel) {
  channel->Read([this, name, channel](const std::optional<std::string>& bytes) {
    engine_.Post([=, this, message = Parse<pb::NodeMessage>(bytes)](Cluster& cluster, Time now) -> Engine::Effect {
      const auto session = current_.find(name);
      if (session == current_.end() || session->second.channel != channel) return {};
      const std::optional<NodeId> node = session->second.parked ? std::nullopt : cluster.config()->FindNode(name);
      if (message) {
        if (node) cluster.NodeReported(*node, *message, now);
        Listen(name, channel);
        return {};
      }
      spdlog::warn("{} is out of touch", name);
      current_.erase(session);
      if (node) cluster.NodeDisconnected(*node, now);
      channel->Abort();
      return {};
    });
  });
}

Engine::Effect NodeSessions::Follow(const Config& config, std::uint64_t epoch) {
  std::vector<std::pair<ChannelPtr, std::string>> news;
  for (auto& [name, session] : current_) {
    const std::optional<NodeId> node = config.FindNode(name);
    if (!node) {
      session.parked = true;
    } else if (session.parked) {
      session.channel->Abort();  // It says hello anew.
    } else if (std::optional<std::string> settings = NewSettings(session, config, *node, epoch)) {
      news.emplace_back(session.channel, *std::move(settings));
    }
  }
  return [news = std::move(news)](const Status& stored) {
    for (const auto& [channel, settings] : news) stored ? channel->Write(settings) : void();
  };
}

Engine::Effect NodeSessions::Deliver(std::vector<NodeOrder> orders, std::uint64_t epoch) {
  std::vector<Session*> due;
  for (NodeOrder& order : orders) {
    const auto found = current_.find(order.node);
    if (found == current_.end()) continue;
    Session& session = found->second;
    const bool can_wait = order.order.has_forget();
    if (can_wait && put_off_for_.empty()) SendPutOffSoon();
    if (can_wait && session.put_off.empty()) put_off_for_.push_back(order.node);
    if (!can_wait && !std::exchange(session.is_due, true)) due.push_back(&session);
    session.put_off.push_back(std::move(order));
  }
  Parcels parcels;
  for (Session* session : due) {
    session->is_due = false;
    parcels.emplace_back(session->channel, std::exchange(session->put_off, {}));
  }
  return Sending(std::move(parcels), epoch);
}

void NodeSessions::SendPutOffSoon() {
  // On a large cluster, each node's next order is further off.
  const auto wait = std::max<std::chrono::milliseconds>(Seconds{5}, SpreadFor(*context_.config()));
  const Engine::Event send = [this](Cluster& cluster, Time) {
    Parcels parcels;
    for (const std::string& node : std::exchange(put_off_for_, {})) {
      if (const auto found = current_.find(node); found != current_.end() && !found->second.put_off.empty())
        parcels.emplace_back(found->second.channel, std::exchange(found->second.put_off, {}));
    }
    return Sending(std::move(parcels), cluster.epoch());
  };
  context_.io.Post([=, this] { put_off_timer_.After(wait, [=, this] { engine_.Post(send); }); });
}

Engine::Effect NodeSessions::Sending(Parcels parcels, std::uint64_t epoch) const {
  return [this, epoch, parcels = std::move(parcels)](const Status& stored) mutable {
    if (!stored || parcels.empty()) return;
    try {
      StoreReader reader = engine_.ReaderForEffects();
      reader.AtOneMoment([&] {
        for (auto& [channel, orders] : parcels) Send(channel, std::move(orders), epoch, reader);
      });
    } catch (const StoreError& failure) {
      spdlog::error("cannot read jobs' scripts: {}", failure.what());
      for (const auto& [channel, orders] : parcels) channel->Abort();  // They get their orders on reconnecting.
    }
  };
}

// It is told why when it calls again.
void NodeSessions::Expel(const std::string& node) {
  if (const auto session = current_.find(node); session != current_.end()) session->second.channel->Abort();
}

void NodeSessions::DropAll() {
  for (const auto& [name, session] : std::exchange(current_, {})) session.channel->Abort();
}

}  // namespace sluice
