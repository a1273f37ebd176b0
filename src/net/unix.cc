#include "net/unix.h"

#include <fmt/core.h>
#include <spdlog/spdlog.h>

#include <array>
#include <utility>  // Boost 1.74 needs it, and does not include it.

#include <boost/asio/io_context.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/write.hpp>

#include "model/limits.h"
#include "model/refusal.h"
#include "net/quotas.h"
#include "os/sockets.h"

namespace sluice {
namespace {

namespace asio = boost::asio;
using Protocol = asio::local::stream_protocol;
using boost::system::error_code;

constexpr std::chrono::seconds kRequestPatience{30};

class SocketChannel : public Channel {
 public:
  SocketChannel(Loop& loop, Protocol::socket socket, std::shared_ptr<Quotas::Claim> claim = {})
      : Channel(loop), socket_(std::move(socket)), claim_(std::move(claim)) {}

 private:
  void StartRead(OnRead on_read) override {
    asio::async_read(
        socket_, asio::buffer(header_),
        [this, self = shared_from_this(), on_read = std::move(on_read)](error_code error, std::size_t) mutable {
          const std::size_t length = FrameLength({header_.data(), header_.size()});
          const bool fits = !error && length <= kMaxMessageBytes + kMiB && MayHold(length);
          fits ? ReadBody(length, std::move(on_read)) : on_read(std::nullopt);
        });
  }

  bool MayHold(std::size_t bytes) const { return !claim_ || claim_->Cover(bytes); }

  // The buffer grows as bytes arrive, so a length alone costs no memory.
  void ReadBody(std::size_t length, OnRead on_read) {
    asio::async_read(socket_, asio::dynamic_buffer(incoming_), asio::transfer_exactly(length),
                     [this, self = shared_from_this(), on_read = std::move(on_read)](error_code error, std::size_t) {
                       on_read(error ? std::nullopt : std::optional(std::exchange(incoming_, {})));
                     });
  }

  void StartWrite(std::string message, OnWritten on_written) override {
    if (!MayHold(message.size())) return loop_.Post([on_written = std::move(on_written)] { on_written(false); });
    outgoing_ = Frame(message);
    asio::async_write(socket_, asio::buffer(outgoing_),
                      [on_written = std::move(on_written)](error_code error, std::size_t) { on_written(!error); });
  }

  void Shut(bool /*graceful*/) override {
    error_code ignored;
    socket_.close(ignored);
  }

  Protocol::socket socket_;
  const std::shared_ptr<Quotas::Claim> claim_;
  std::array<char, kFrameHeaderBytes> header_{};
  std::string incoming_;
  std::string outgoing_;
};

std::optional<pb::Credentials> CredentialsOf(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  std::vector<gid_t> groups;
  // Given too little room, the kernel says how much is needed.
  for (size = 0; getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) != 0;) {
    if (errno != ERANGE) return std::nullopt;
    groups.resize(size / sizeof(gid_t));
  }
  pb::Credentials credentials;
  credentials.set_uid(peer.uid);
  credentials.set_gid(peer.gid);
  credentials.mutable_groups()->Add(groups.begin(), groups.end());
  return credentials;
}

class CommandServer : public std::enable_shared_from_this<CommandServer> {
 public:
  CommandServer(Loop& loop, Fd listener, OnCommand on_command)
      : loop_(loop),
        acceptor_(loop.context(), Protocol(), listener.Release()),
        pause_(loop),
        on_command_(std::move(on_command)) {}

  void Accept() {
    acceptor_.async_accept([this, self = shared_from_this()](error_code error, Protocol::socket socket) {
      if (!error) {
        Serve(std::move(socket));
        return Accept();
      }
      spdlog::warn("cannot accept a command: {}", error.message());
      pause_.After(std::chrono::seconds{1}, [self] { self->Accept(); });
    });
  }

 private:
  void Serve(Protocol::socket socket) {
    std::optional<pb::Credentials> credentials = CredentialsOf(socket.native_handle());
    if (!credentials) return;
    const std::shared_ptr<Quotas::Claim> claim = quotas_->Open(credentials->uid());
    const ChannelPtr channel = std::make_shared<SocketChannel>(loop_, std::move(socket), claim);
    if (!claim) return TurnAway(channel, fmt::format("{} commands", Quotas::kConnections));
    channel->ReadWithin(kRequestPatience, [self = shared_from_this(), channel, claim,
                                           who = std::move(*credentials)](std::optional<std::string> request) mutable {
      if (request) return self->on_command_(std::move(who), std::move(*request), channel);
      claim->was_refused() ? TurnAway(channel, fmt::format("{} MiB of requests", Quotas::kBytes / kMiB))
                           : channel->Abort();
    });
  }

  static void TurnAway(const ChannelPtr& channel, const std::string& limit) {
    channel->WriteLast(
        ReplyWith(Refuse(Refusal::OUT_OF_REACH, fmt::format("a user may have at most {} at work at once", limit)))
            .SerializeAsString());
  }

  Loop& loop_;
  Protocol::acceptor acceptor_;
  Timer pause_;
  const OnCommand on_command_;
  const std::shared_ptr<Quotas> quotas_ = std::make_shared<Quotas>();
};

}  // namespace

ChannelPtr UnixChannel(Loop& loop, Fd socket) {
  return std::make_shared<SocketChannel>(loop, Protocol::socket(loop.context(), Protocol(), socket.Release()));
}

Status ServeCommands(Loop& loop, const std::string& path, OnCommand on_command) {
  std::make_shared<CommandServer>(loop, TRY(ListenAt(path, 0666)), std::move(on_command))->Accept();
  return Ok{};
}

}  // namespace sluice
