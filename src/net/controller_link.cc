#include "net/controller_link.h"

#include "model/refusal.h"
#include "net/reconnecting.h"

namespace sluice {
namespace {

// One reply at a time, so that a slow command holds back its own listing and costs no memory here.
void PassReplies(const ChannelPtr& call, const ChannelPtr& replies, bool first) {
  call->Read([=](std::optional<std::string> reply) {
    if (reply) {
      return replies->Write(*std::move(reply),
                            [=](bool sent) { sent ? PassReplies(call, replies, false) : call->Abort(); });
    }
    if (first) {
      const std::string hint = std::string(program_invocation_short_name) + " says: " + call->failure();
      replies->Write(ReplyWith(Refuse(Refusal::OUT_OF_REACH, hint)).SerializeAsString());
    }
    call->Abort();
    replies->Close();
  });
}

}  // namespace

ControllerLink::ControllerLink(Loop& loop, TlsFiles files, const std::vector<std::string>& addresses,
                               OnLeader on_leader, Seconds spread)
    : loop_(loop),
      files_(std::move(files)),
      on_leader_(std::move(on_leader)),
      spread_(spread),
      leader_(&Add(addresses.front())) {
  for (const std::string& address : addresses) Add(address);
}

ControllerLink::Candidate& ControllerLink::Add(const std::string& address) {
  const auto [entry, is_new] = candidates_.try_emplace(address, loop_, address);
  if (is_new) BeginVigil(entry->second);
  return entry->second;
}

RpcClient& ControllerLink::ClientOf(Candidate& candidate) {
  // So the controller of a cluster of any size gets only some hundreds of pings a second.
  const Traffic traffic{.ping_interval = std::max(Traffic::kUsualPingInterval, std::chrono::floor<Seconds>(spread_))};
  return candidate.client ? *candidate.client : candidate.client.emplace(loop_, candidate.address, files_, traffic);
}

std::chrono::milliseconds ControllerLink::PauseAfter(int failures) const {
  return is_one_of_many() ? RandomPause(spread_, 2 * spread_) : PauseBeforeReconnecting(failures);
}

void ControllerLink::BeginVigil(Candidate& candidate) {
  const ChannelPtr vigil = ClientOf(candidate).Open(Method::kVigil);
  vigil->Write("");
  Listen(candidate, vigil);
}

void ControllerLink::Listen(Candidate& candidate, const ChannelPtr& vigil) {
  vigil->Read([this, &candidate, vigil](const std::optional<std::string>& bytes) {
    pb::Leadership news;
    candidate.leads = bytes && news.ParseFromString(*bytes);
    if (candidate.leads) {
      Hear(candidate, news);
      return Listen(candidate, vigil);
    }
    vigil->Abort();
    const int failures = candidate.failures++;
    if (is_one_of_many()) candidate.client.reset();  // Or gRPC would go on calling, at its own pace.
    candidate.pause.After(is_one_of_many() ? RandomPause(std::min(failures, 1) * spread_ / 2, spread_)
                                           : PauseBeforeReconnecting(failures),
                          [this, &candidate] { BeginVigil(candidate); });
  });
}

// One controller may be known by two addresses, so an equal epoch counts if the way in use has broken.
void ControllerLink::Hear(Candidate& candidate, const pb::Leadership& news) {
  candidate.failures = 0;
  if (news.epoch() < epoch_ || (news.epoch() == epoch_ && leader_ != &candidate && leader_->leads)) return;
  epoch_ = news.epoch();
  spread_ = std::chrono::milliseconds{news.spread_milliseconds()};
  if (std::exchange(leader_, &candidate) != &candidate) {
    for (const std::weak_ptr<Channel>& weak : std::exchange(calls_, {})) {
      if (const ChannelPtr call = weak.lock()) call->Abort();
    }
  }
  for (const std::string& address : news.controllers()) Add(address);
  if (on_leader_) on_leader_(news);
}

ChannelPtr ControllerLink::Open(Method method) {
  if (calls_.size() == calls_.capacity()) std::erase_if(calls_, std::mem_fn(&std::weak_ptr<Channel>::expired));
  ChannelPtr call = ClientOf(*leader_).Open(method);
  calls_.push_back(call);
  return call;
}

void ControllerLink::Relay(pb::Credentials credentials, std::string request, const ChannelPtr& replies) {
  pb::RelayedRequest relayed;
  *relayed.mutable_credentials() = std::move(credentials);
  relayed.set_request(std::move(request));
  const ChannelPtr call = Open(Method::kRelay);
  call->Write(relayed.SerializeAsString());
  PassReplies(call, replies, true);
  replies->Read([call](const std::optional<std::string>& /*hang_up*/) { call->Write(""); });
}

}  // namespace sluice
