#include "ctld/node_sessions.h"

#include <spdlog/spdlog.h>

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

void AddSubmission(StoreReader& reader, pb::Launch& launch) {
  if (launch.share() == 0 && HasScript(launch.job())) {
    *launch.mutable_submission() = reader.SubmissionOf(launch.job());
  } else {
    *launch.mutable_submission()->mutable_details() = reader.DetailsOf(launch.job());
  }
}

// A node that gives only its port is reached where its session comes from, unless that is the controller's own host.
std::string LinkAddressOf(const std::string& stated, const std::string& origin, const NodeConfig& node) {
  if (!stated.starts_with(':')) return stated.substr(0, kMaxNameBytes);
  const bool is_local =
      origin.starts_with("ipv4:127.") || origin.starts_with("ipv6:%5B::1%5D") || origin.starts_with("unix:");
  return (is_local ? node.address : origin.substr(0, origin.rfind(':'))) + stated.substr(0, kMaxHostNameBytes);
}

}  // namespace

void NodeSessions::Join(const ChannelPtr& channel) {
  channel->ReadWithin(kFirstMessagePatience, [this, channel](const std::optional<std::string>& bytes) {
    const auto request = Parse<pb::JoinRequest>(bytes);
    if (!request || !IsPublicKey(request->public_key())) return channel->Abort();
    engine_.Post([=, this, digest = Sha256(request->secret())](Cluster& cluster, Time now) {
      const Result<pb::Role> role = cluster.RedeemToken(digest, request->node(), request->public_key(), now);
      return [=, this](const Status& stored) {
        if (!stored) return channel->Abort();
        context_.workers.Post([=, this] {
          pb::JoinReply reply;
          if (role) {
            reply.set_certificate(CertifyNode(engine_.authority(), {*role, request->node()}, request->public_key()));
            spdlog::info("{} has joined", request->node());
          } else {
            reply.set_error(role.error().message);
            spdlog::warn("{} may not join: {}", Excerpt(request->node()), reply.error());
          }
          channel->WriteLast(reply.SerializeAsString());
        });
      };
    });
  });
}

void NodeSessions::Begin(const NodeIdentity& peer, const ChannelPtr& channel) {
  const std::optional<NodeId> node = context_.config()->FindNode(peer.name);
  if (peer.role != pb::COMPUTE) return Dismiss(channel, peer.name + " has no compute certificate");
  if (!node) return Dismiss(channel, "slurm.conf has no node called " + peer.name);
  channel->ReadWithin(kFirstMessagePatience, [this, node, channel](const std::optional<std::string>& bytes) {
    auto message = Parse<pb::NodeMessage>(bytes);
    if (!message || !message->has_hello()) return channel->Abort();
    pb::Hello& hello = *message->mutable_hello();
    hello.set_link_address(LinkAddressOf(hello.link_address(), channel->origin(), (*context_.config())[*node]));
    Greet(*node, channel, std::move(*message));
    Listen(*node, channel);
  });
}

void NodeSessions::Greet(NodeId node, const ChannelPtr& channel, pb::NodeMessage message) {
  const std::string name = (*context_.config())[node].name;
  spdlog::info("{} is connected, with {} jobs running", name, message.hello().running_size());
  engine_.Post([=, this, &name, message = std::move(message)](Cluster& cluster, Time now) {
    engine_.Flush();  // Orders that were meant for the old stream must not reach the new one.
    if (const ChannelPtr old = std::exchange(current_[node.value()], channel)) {
      Dismiss(old, "another daemon has connected as " + name);
    }
    cluster.NodeConnected(node, message.hello(), now);
    cluster.NodeReported(node, message, now);
    return [=, this, epoch = cluster.epoch()](const Status& stored) {
      pb::ControllerMessage welcome;
      welcome.set_epoch(epoch);
      *welcome.mutable_settings() = SettingsFor(*context_.config(), node);
      stored ? channel->Write(welcome.SerializeAsString()) : channel->Abort();
    };
  });
}

// The next message is read only once the core has had this one, so a node cannot flood it.
void NodeSessions::Listen(NodeId node, const ChannelPtr& channel) {
  channel->Read([this, node, channel](const std::optional<std::string>& bytes) {
    engine_.Post([=, this, message = Parse<pb::NodeMessage>(bytes)](Cluster& cluster, Time now) -> Engine::Effect {
      if (current_[node.value()] != channel) return {};
      if (message) {
        cluster.NodeReported(node, *message, now);
        Listen(node, channel);
        return {};
      }
      spdlog::warn("{} is out of touch", (*context_.config())[node].name);
      current_[node.value()].reset();
      cluster.NodeDisconnected(node, now);
      channel->Abort();
      return {};
    });
  });
}

Engine::Effect NodeSessions::Deliver(std::vector<NodeOrder> orders, std::uint64_t epoch) {
  std::map<ChannelPtr, std::vector<pb::Order>> by_channel;
  for (NodeOrder& order : orders) {
    if (const ChannelPtr& channel = current_[order.node.value()]) by_channel[channel].push_back(std::move(order.order));
  }
  return [this, epoch, by_channel = std::move(by_channel)](const Status& stored) mutable {
    if (!stored) return;
    for (auto& [channel, its_orders] : by_channel) Send(channel, std::move(its_orders), epoch);
  };
}

void NodeSessions::Send(const ChannelPtr& channel, std::vector<pb::Order> orders, std::uint64_t epoch) const {
  pb::ControllerMessage message;
  std::size_t bytes = 0;
  const auto send = [&] {
    message.set_epoch(epoch);
    channel->Write(std::exchange(message, {}).SerializeAsString());
    bytes = 0;
  };
  try {
    for (pb::Order& order : orders) {
      if (order.has_launch()) AddSubmission(context_.reader(), *order.mutable_launch());
      bytes += order.ByteSizeLong();
      *message.add_orders() = std::move(order);
      if (bytes >= kMiB) send();
    }
    if (bytes > 0) send();
  } catch (const StoreError& failure) {
    spdlog::error("cannot read a job's script: {}", failure.what());
    channel->Abort();  // The node gets its orders again when it reconnects.
  }
}

void NodeSessions::DropAll() {
  for (ChannelPtr& channel : current_) {
    if (channel) std::exchange(channel, nullptr)->Abort();
  }
}

}  // namespace sluice
