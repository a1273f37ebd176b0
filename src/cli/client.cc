#include "cli/client.h"

#include <fmt/format.h>

#include <thread>

#include "model/limits.h"
#include "os/command_line.h"
#include "os/locations.h"
#include "os/poller.h"
#include "os/process.h"
#include "os/sockets.h"

namespace sluice {
namespace {

using namespace std::chrono_literals;

thread_local const std::function<Fd()>* own_connect = nullptr;

std::optional<std::string> SocketFor(const Patience& patience) {
  if (own_connect != nullptr) return "the controller";
  return patience.socket.empty() ? FindCommandSocket() : patience.socket;
}

Fd ConnectToDaemon(const std::string& socket, const Patience& patience) {
  if (own_connect == nullptr) return ConnectTo(socket, patience.to_answer);
  Fd daemon = (*own_connect)();
  if (daemon) SetPatience(daemon.get(), patience.to_answer);
  return daemon;
}

Replies NoReplies() {
  google::protobuf::ArenaOptions room;
  room.max_block_size = kMiB;
  return {std::make_unique<google::protobuf::Arena>(room), {}};
}

// Returns whether more follow.
OrRefusal<bool> Receive(const Fd& daemon, Replies& replies) {
  const Result<std::string> frame = ReceiveFrame(daemon.get(), kMaxReplyBytes);
  if (!frame) return Refuse(Refusal::OUT_OF_REACH, frame.error());
  pb::Reply* reply = replies.pages.emplace_back(google::protobuf::Arena::CreateMessage<pb::Reply>(replies.arena.get()));
  if (!reply->ParseFromString(*frame)) return Refuse(Refusal::OTHER, "the controller's reply is malformed");
  if (reply->has_refusal()) return reply->refusal();
  return reply->more();
}

OrRefusal<> Converse(const pb::Request& request, const Patience& patience,
                     const std::function<OrRefusal<>(const Fd& daemon)>& listen) {
  const std::string bytes = request.SerializeAsString();
  if (bytes.size() > kMaxMessageBytes)
    return Refuse(Refusal::TOO_LARGE, fmt::format("a request may be at most {} bytes", kMaxMessageBytes));
  std::optional<Clock::time_point> deadline;
  bool may_have_arrived = false;
  for (std::chrono::milliseconds pause = 5ms;; pause = std::min(2 * pause, 250ms)) {
    const std::optional<std::string> socket = SocketFor(patience);
    Refusal refusal = NoCluster();
    bool hopeless = !socket;
    if (const Fd daemon = socket ? ConnectToDaemon(*socket, patience) : Fd()) {
      // A daemon that is too busy answers without reading, so its reply is worth more than the failure to send.
      std::ignore = SendFrame(daemon.get(), bytes);
      const OrRefusal<> heard = listen(daemon);
      if (heard) return Ok{};
      refusal = heard.error();
      if (refusal.code() != Refusal::OUT_OF_REACH && refusal.code() != Refusal::ASK_AGAIN) return refusal;
      may_have_arrived |= refusal.code() == Refusal::OUT_OF_REACH;
      hopeless = may_have_arrived && !patience.repeatable;
    } else if (socket) {
      hopeless = errno == EACCES;
      refusal.set_hint(SystemError(*socket).message + "; is its daemon running?");
    }

    if (!deadline) deadline = Clock::now() + patience.to_connect;
    if (hopeless || Clock::now() >= *deadline) {
      if (may_have_arrived && !patience.if_unknown.empty())
        refusal.set_hint(fmt::format("{}\n{}", refusal.hint(), patience.if_unknown));
      return refusal;
    }
    std::this_thread::sleep_for(pause);
  }
}

}  // namespace

OwnConnections::OwnConnections(std::function<Fd()> connect) : connect_(std::move(connect)) { own_connect = &connect_; }
OwnConnections::~OwnConnections() { own_connect = nullptr; }

Refusal NoCluster() {
  const auto conf = GetVariable("SLURM_CONF");
  return Refuse(Refusal::OUT_OF_REACH,
                conf ? fmt::format("no cluster is running for SLURM_CONF={}; `sluice up` starts one", *conf)
                     : "no cluster is running on this host; `sluice up` starts one, or SLURM_CONF can name one");
}

OrRefusal<> AskPageByPage(const pb::Request& request, const std::function<void(Replies page)>& take,
                          const Patience& patience) {
  const auto take_all = [&](Replies page) {
    take(std::move(page));
    return true;
  };
  return AskWhile(request, take_all, patience);
}

OrRefusal<> AskWhile(const pb::Request& request, const std::function<bool(Replies page)>& take,
                     const Patience& patience) {
  return Converse(request, patience, [&](const Fd& daemon) -> OrRefusal<> {
    for (bool is_first = true;; is_first = false) {
      Replies page = NoReplies();
      const OrRefusal<bool> more = Receive(daemon, page);
      if (!more)
        return is_first ? more.error() : Refuse(Refusal::OTHER, "the listing broke off: " + more.error().hint());
      if (!take(std::move(page)) || !*more) return Ok{};
    }
  });
}

OrRefusal<> AskUntilWhole(const pb::Request& request, const std::function<void()>& begin,
                          const std::function<void(const pb::Reply& page)>& take) {
  return Converse(request, {}, [&](const Fd& daemon) -> OrRefusal<> {
    begin();
    for (bool more = true; more;) {
      Replies page = NoReplies();
      more = TRY(Receive(daemon, page));
      take(*page.pages.front());
    }
    return Ok{};
  });
}

OrRefusal<Replies> AskForPages(const pb::Request& request, const Patience& patience) {
  Replies replies;
  const auto listen = [&](const Fd& daemon) -> OrRefusal<> {
    replies = NoReplies();
    for (bool more = true; more;) more = TRY(Receive(daemon, replies));
    return Ok{};
  };
  TRY(Converse(request, patience, listen));
  return replies;
}

OrRefusal<pb::Reply> Ask(const pb::Request& request, const Patience& patience) {
  return *TRY(AskForPages(request, patience)).pages.back();
}

OrRefusal<pb::ClusterListing> AskForCluster() {
  pb::Request request;
  request.mutable_list_cluster();
  return std::move(*TRY(Ask(request)).mutable_cluster());
}

int Report(const Refusal& refusal, std::string_view before, std::string_view after) {
  return Complain({fmt::format("{}{}{}", before, MessageOf(refusal), after), refusal.hint()});
}

int ReportWithDetail(const Refusal& refusal, std::string_view before) {
  if (!refusal.detail().empty()) PrintError(refusal.detail());
  return Report(refusal, before);
}

}  // namespace sluice
