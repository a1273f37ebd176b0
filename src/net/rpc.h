// Channels over gRPC calls, for the service in proto/node.proto. Servers and clients last as long as the process.
#pragma once

#include "net/certificates.h"
#include "net/channel.h"

namespace sluice {

enum class Method { kJoin, kSession, kRelay, kVigil, kLink };

struct MethodRow {
  Method method;
  std::string_view path;
};
inline constexpr MethodRow kMethods[] = {{Method::kJoin, "/sluice.pb.Controller/Join"},
                                         {Method::kSession, "/sluice.pb.Controller/Session"},
                                         {Method::kRelay, "/sluice.pb.Controller/Relay"},
                                         {Method::kVigil, "/sluice.pb.Controller/Vigil"},
                                         {Method::kLink, "/sluice.pb.Node/Link"}};

// `peer` is unset only for kJoin: other calls without a certificate are turned away.
using OnCall = std::function<void(Method method, const std::optional<NodeIdentity>& peer, ChannelPtr channel)>;

struct Traffic {
  static constexpr std::chrono::seconds kUsualPingInterval{10};

  // A peer is pinged after so much silence, and dropped if it leaves that or any message unanswered for `patience`.
  std::chrono::seconds ping_interval = kUsualPingInterval;
  std::chrono::seconds patience = kUsualPingInterval;
  // Then windows are large. A client sizes its own, which costs a ping for nearly each message that comes by itself.
  bool is_bulky = false;
};

// The process must ignore SIGPIPE, as a daemon does.
Status ServeRpc(Loop& loop, const std::string& address, const TlsFiles& files, Traffic traffic, OnCall on_call);

class RpcClient {
 public:
  // Connects when needed, and again after a failure. `files` may hold only the authority.
  RpcClient(Loop& loop, const std::string& address, const TlsFiles& files, Traffic traffic = {},
            const std::string& server_name = kControllerName);
  ~RpcClient();

  // On the loop's thread.
  ChannelPtr Open(Method method);

 private:
  struct State;
  Loop& loop_;
  std::unique_ptr<State> state_;
};

}  // namespace sluice
