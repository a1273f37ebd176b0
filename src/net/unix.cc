#include "net/unix.h"

#include <fmt/core.h>
#include <poll.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <array>
#include <utility>  // Boost 1.74 needs it, and does not include it.

#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

#include "model/limits.h"
#include "model/refusal.h"
#include "net/quotas.h"
#include "os/sockets.h"

namespace sluice {
namespace {

namespace asio = boost::asio;
using Descriptor = asio::posix::stream_descriptor;
using boost::system::error_code;

constexpr std::chrono::seconds kRequestPatience{30};

// Most commands have sent their request when they are accepted, and their answer fits in the socket. So the loop is
// told of a socket only once there is something to wait for.
class SocketChannel : public Channel {
 public:
  SocketChannel(Loop& loop, Fd socket, std::shared_ptr<Quotas::Claim> claim = {})
      : Channel(loop), socket_(std::move(socket)), claim_(std::move(claim)) {}
  ~SocketChannel() override { Unwatch(); }

  bool HasHungUp() const override {
    pollfd only_ends{.fd = socket_.get(), .events = 0, .revents = 0};
    return poll(&only_ends, 1, 0) > 0;
  }

  // The next message, if all of it has come. The buffer grows as bytes arrive, so a length alone costs no memory.
  std::optional<std::string> TryToRead() {
    while (!has_ended_) {
      if (incoming_.size() >= kFrameHeaderBytes) {
        const std::size_t length = FrameLength(incoming_);
        has_ended_ = length > kMaxMessageBytes + kMiB || !MayHold(length);
        if (has_ended_) break;
        if (incoming_.size() >= kFrameHeaderBytes + length) return TakeMessage(length);
      }
      std::array<char, 16 * kKiB> piece;
      const ssize_t got = TEMP_FAILURE_RETRY(recv(socket_.get(), piece.data(), piece.size(), MSG_DONTWAIT));
      if (got < 0 && errno == EAGAIN) break;
      got > 0 ? void(incoming_.append(piece.data(), static_cast<std::size_t>(got))) : void(has_ended_ = true);
    }
    return std::nullopt;
  }

 private:
  bool MayHold(std::size_t bytes) const { return !claim_ || claim_->Cover(bytes); }

  std::string TakeMessage(std::size_t length) {
    std::string message = std::exchange(incoming_, incoming_.substr(kFrameHeaderBytes + length));
    message.erase(0, kFrameHeaderBytes).resize(length);
    return message;
  }

  void StartRead(OnRead on_read) override {
    std::optional<std::string> message = TryToRead();
    if (message || has_ended_) return on_read(std::move(message));
    Await(Descriptor::wait_read, [this, on_read = std::move(on_read)](bool ready) mutable {
      ready ? StartRead(std::move(on_read)) : on_read(std::nullopt);
    });
  }

  void StartWrite(std::string message, OnWritten on_written) override {
    if (!MayHold(message.size())) return loop_.Post([on_written = std::move(on_written)] { on_written(false); });
    outgoing_ = Frame(message);
    WriteFrom(0, std::move(on_written));
  }

  void WriteFrom(std::size_t sent, OnWritten on_written) {
    const ssize_t more = TEMP_FAILURE_RETRY(
        send(socket_.get(), outgoing_.data() + sent, outgoing_.size() - sent, MSG_DONTWAIT | MSG_NOSIGNAL));
    const bool has_failed = more < 0 && errno != EAGAIN;
    if (more > 0) sent += static_cast<std::size_t>(more);
    if (has_failed || sent == outgoing_.size())
      return loop_.Post([has_failed, on_written = std::move(on_written)] { on_written(!has_failed); });
    Await(Descriptor::wait_write, [this, sent, on_written = std::move(on_written)](bool ready) mutable {
      ready ? WriteFrom(sent, std::move(on_written)) : on_written(false);
    });
  }

  void Await(Descriptor::wait_type event, std::function<void(bool ready)> then) {
    error_code failure;
    if (!watch_) watch_.emplace(loop_.context()).assign(socket_.get(), failure);  // If that fails, so does the wait.
    watch_->async_wait(event, [self = shared_from_this(), then = std::move(then)](error_code error) { then(!error); });
  }

  void Unwatch() {
    if (watch_) watch_->release();
    watch_.reset();
  }

  void Shut(bool /*graceful*/) override {
    Unwatch();
    socket_ = {};
    has_ended_ = true;
  }

  Fd socket_;
  std::optional<Descriptor> watch_;
  const std::shared_ptr<Quotas::Claim> claim_;
  std::string incoming_;
  bool has_ended_ = false;  // No more will be read.
  std::string outgoing_;
};

std::optional<pb::Credentials> CredentialsOf(int socket) {
  ucred peer{};
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return std::nullopt;
  std::vector<gid_t> groups(32);
  size = static_cast<socklen_t>(groups.size() * sizeof(gid_t));
  // Given too little room, the kernel says how much is needed.
  for (bool fits = false; !fits; groups.resize(size / sizeof(gid_t))) {
    fits = getsockopt(socket, SOL_SOCKET, SO_PEERGROUPS, groups.data(), &size) == 0;
    if (!fits && errno != ERANGE) return std::nullopt;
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
      : loop_(loop), listener_(loop.context(), listener.Release()), pause_(loop), on_command_(std::move(on_command)) {
    listener_.non_blocking(true);
  }

  // A few at a time, so that a flood takes turns with the loop's other work.
  void Accept() {
    constexpr int kInATurn = 16;
    const Task again = [self = shared_from_this()] { self->Accept(); };
    for (int accepted = 0; accepted < kInATurn; ++accepted) {
      if (Fd socket{accept4(listener_.native_handle(), nullptr, nullptr, SOCK_CLOEXEC)}) {
        Serve(std::move(socket));
      } else if (errno == EAGAIN) {
        return listener_.async_wait(Descriptor::wait_read, [again](error_code /*error*/) { again(); });
      } else if (errno != ECONNABORTED && errno != EINTR) {
        spdlog::warn("{}", SystemError("cannot accept a command").message);
        return pause_.After(std::chrono::seconds{1}, again);
      }
    }
    loop_.Post(again);
  }

 private:
  void Serve(Fd socket) {
    std::optional<pb::Credentials> credentials = CredentialsOf(socket.get());
    if (!credentials) return;
    const std::shared_ptr<Quotas::Claim> claim = quotas_->Open(credentials->uid());
    const auto channel = std::make_shared<SocketChannel>(loop_, std::move(socket), claim);
    if (!claim) return TurnAway(channel, fmt::format("{} commands", Quotas::kConnections));
    if (std::optional<std::string> request = channel->TryToRead())
      return on_command_(*std::move(credentials), *std::move(request), channel);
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
  Descriptor listener_;
  Timer pause_;
  const OnCommand on_command_;
  const std::shared_ptr<Quotas> quotas_ = std::make_shared<Quotas>();
};

}  // namespace

ChannelPtr UnixChannel(Loop& loop, Fd socket) { return std::make_shared<SocketChannel>(loop, std::move(socket)); }

Status ServeCommands(Loop& loop, const std::string& path, OnCommand on_command) {
  const auto server = std::make_shared<CommandServer>(loop, TRY(ListenAt(path, 0666)), std::move(on_command));
  loop.Post([server] { server->Accept(); });
  return Ok{};
}

}  // namespace sluice
