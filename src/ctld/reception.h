// The controller's socket, its port and its HTTP server, which are open whether or not it leads.
// A standby passes commands on to the leader, as a login node does.
#pragma once

#include "ctld/context.h"
#include "net/controller_link.h"
#include "net/unix.h"

namespace sluice {

// Its methods are for the main thread.
class Reception {
 public:
  struct Leader {
    OnCall serve_node;
    OnCommand serve_command;
    std::uint64_t epoch;
  };

  // `address`: where nodes connect.
  Reception(Context& context, std::string address, std::string run_folder)
      : context_(context), address_(std::move(address)), run_folder_(std::move(run_folder)) {}

  Status OpenSocket();
  // It does nothing the second time.
  Status OpenPorts(const pb::Authority& authority);
  void Lead(Leader leader);

  // These are for a standby.
  void FindLeader(const pb::Authority& authority, const std::string& own_host);
  void ReportTrouble(const std::string& trouble);
  Status FetchSnapshot(const std::string& path);

 private:
  Status OpenWeb(const pb::Authority& authority);

  // These run on the I/O thread, to which all that follows `has_ports_` belongs.
  void ServeCommand(pb::Credentials credentials, std::string request, const ChannelPtr& replies);
  void ServeCall(Method method, const std::optional<NodeIdentity>& peer, const ChannelPtr& channel);
  void KeepVigil(const ChannelPtr& channel);
  void Announce(const ChannelPtr& vigil) const;
  pb::Reply NoLeader() const;

  Context& context_;
  const std::string address_;
  const std::string run_folder_;
  bool has_ports_ = false;
  std::optional<Leader> leader_;
  std::optional<ControllerLink> link_;
  std::string trouble_;
  std::set<ChannelPtr> vigils_;
};

}  // namespace sluice
