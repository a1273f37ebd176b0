#include "noded/relay.h"

#include "model/refusal.h"
#include "net/unix.h"

namespace sluice {
namespace {

// One reply at a time, so that a slow command holds back its own listing and costs no memory here.
void PassReplies(const ChannelPtr& call, const ChannelPtr& replies, bool first) {
  call->Read([=](std::optional<std::string> reply) {
    if (reply) {
      return replies->Write(*std::move(reply),
                            [=](bool sent) { sent ? PassReplies(call, replies, false) : call->Abort(); });
    }
    if (first)
      replies->Write(
          ReplyWith(Refuse(Refusal::OUT_OF_REACH, "sluice-noded says: " + call->failure())).SerializeAsString());
    call->Abort();
    replies->Close();
  });
}

}  // namespace

Status ServeRelay(Loop& loop, const std::string& socket, RpcClient& controller, LinkRouter& links) {
  return ServeCommands(
      loop, socket, [&controller, &links](pb::Credentials credentials, std::string request, const ChannelPtr& replies) {
        if (pb::Request parsed; parsed.ParseFromString(request) && parsed.has_open_link()) {
          return links.Serve(std::move(*parsed.mutable_open_link()), credentials.uid(), replies);
        }
        pb::RelayedRequest relayed;
        *relayed.mutable_credentials() = std::move(credentials);
        relayed.set_request(std::move(request));
        const ChannelPtr call = controller.Open(Method::kRelay);
        call->Write(relayed.SerializeAsString());
        PassReplies(call, replies, true);
        replies->Read([call](const std::optional<std::string>& /*hang_up*/) { call->Write(""); });
      });
}

}  // namespace sluice
