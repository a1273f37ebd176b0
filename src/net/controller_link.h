// The way to whichever controller leads.
//
// It keeps a vigil on each of them: a call that is answered when that one takes over. So a leader that has frozen, or
// been cut off, is left as soon as it has a successor, and no time-out has to pass.
#pragma once

#include <map>

#include "net/rpc.h"
#include "proto/node.pb.h"

namespace sluice {

// For use on the loop's thread. It lasts as long as the process.
class ControllerLink {
 public:
  using OnLeader = std::function<void(const pb::Leadership& news)>;

  // Until one has spoken, calls go to the first of `addresses`, and `spread` is taken to be the leader's.
  ControllerLink(Loop& loop, TlsFiles files, const std::vector<std::string>& addresses, OnLeader on_leader = {},
                 Seconds spread = {});

  // The call is aborted if another controller takes over.
  ChannelPtr Open(Method method);
  // Passes on a command's request, with the kernel's word on who sent it, and passes the replies back.
  void Relay(pb::Credentials credentials, std::string request, const ChannelPtr& replies);
  bool has_leader() const { return leader_->leads; }
  // For a call that has failed so often. On a large cluster it is long, so call again as soon as a leader is heard of.
  std::chrono::milliseconds PauseAfter(int failures) const;

 private:
  struct Candidate {
    Candidate(Loop& loop, std::string its_address) : address(std::move(its_address)), pause(loop) {}

    const std::string address;
    std::optional<RpcClient> client;
    Timer pause;
    int failures = 0;
    bool leads = false;  // By its own word, on a vigil that is still open.
  };

  Candidate& Add(const std::string& address);
  RpcClient& ClientOf(Candidate& candidate);
  bool is_one_of_many() const { return spread_ > Seconds{2}; }
  void BeginVigil(Candidate& candidate);
  void Listen(Candidate& candidate, const ChannelPtr& vigil);
  void Hear(Candidate& candidate, const pb::Leadership& news);

  Loop& loop_;
  const TlsFiles files_;
  const OnLeader on_leader_;
  std::map<std::string, Candidate> candidates_;
  std::chrono::milliseconds spread_;
  Candidate* leader_;
  std::uint64_t epoch_ = 0;
  std::vector<std::weak_ptr<Channel>> calls_;
};

}  // namespace sluice
