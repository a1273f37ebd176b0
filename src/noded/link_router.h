// Carries a command's link to a step's nodes, as one branch point of a tree.
//
// It keeps nothing that matters. When a branch breaks it makes it anew around the node that was at its head, and the
// two ends of the link send again whatever was lost.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "net/rpc.h"
#include "proto/spool.pb.h"

namespace sluice {

class LinkRouter {
 public:
  struct Local {
    ChannelPtr supervisor;  // Null if the job is not on this node.
    const pb::AttemptEnd* end = nullptr;
  };
  using CallSupervisor = std::function<Local(const pb::AttemptId& id, const pb::SupervisorCall& call)>;

  LinkRouter(Loop& loop, const TlsFiles& files, std::string name, CallSupervisor call_supervisor)
      : loop_(loop),
        files_(files),
        verifier_(files.authority),
        name_(std::move(name)),
        call_supervisor_(std::move(call_supervisor)) {}

  // `uid` is that of the command, if it is on this host. Otherwise the daemon on its host has checked it.
  void Serve(pb::OpenLink open, std::optional<std::uint32_t> uid, const ChannelPtr& upstream);
  // A call from another node's daemon.
  void ServePeer(const ChannelPtr& upstream);

 private:
  class Link;

  RpcClient& Peer(const std::string& name, const std::string& address);

  Loop& loop_;
  const TlsFiles files_;
  const Verifier verifier_;
  const std::string name_;
  const CallSupervisor call_supervisor_;
  std::map<std::pair<std::string, std::string>, RpcClient> peers_;
};

}  // namespace sluice
