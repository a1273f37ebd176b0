#include "net/porch.h"

#include <fcntl.h>
#include <netinet/tcp.h>
#include <spdlog/spdlog.h>

#include <list>
#include <map>
#include <utility>  // Boost 1.74 needs it, and does not include it.

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>

#include "model/address.h"
#include "model/text.h"

namespace sluice {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

// Both of these leave out an IPv6 zone, which gRPC and Asio write differently.
Address PeerAt(std::string_view origin) {
  origin = Cut(origin, ':').after.value_or("");
  Consume(origin, "%5B");
  const std::size_t colon = origin.rfind(':');
  return {std::string(Cut(origin.substr(0, colon), '%').before),
          ParseNumber<std::uint16_t>(origin.substr(colon + 1)).value_or(0)};
}

Address PeerAt(const tcp::endpoint& endpoint) {
  const std::string text = endpoint.address().to_string();
  std::string_view host = Cut(text, '%').before;
  if (Contains(host, '.')) Consume(host, "::ffff:");
  return {std::string(host), endpoint.port()};
}

std::string HostOf(const Address& peer) { return peer.is_loopback() ? "localhost" : peer.host; }

tcp::acceptor Bind(Loop& loop, const tcp::endpoint& place, std::chrono::milliseconds patience) {
  tcp::acceptor listener(loop.context(), place.protocol());
  fcntl(listener.native_handle(), F_SETFD, FD_CLOEXEC);
  listener.non_blocking(true);
  listener.set_option(tcp::acceptor::reuse_address(true));
  if (place.address().is_v6()) listener.set_option(asio::ip::v6_only(false));
  // Its connections inherit these two.
  listener.set_option(tcp::no_delay(true));
  const auto milliseconds = static_cast<unsigned>(patience.count());
  setsockopt(listener.native_handle(), IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds, sizeof milliseconds);
  listener.bind(place);
  listener.listen();
  return listener;
}

}  // namespace

std::string HostOfOrigin(std::string_view origin) { return HostOf(PeerAt(origin)); }

class Porch::State {
 public:
  State(Loop& loop, std::function<void(Fd)> hand_over) : loop_(loop), hand_over_(std::move(hand_over)) {}

  // It is enough that one of the host's addresses can be had.
  Status Listen(const Address& address, std::chrono::milliseconds patience) {
    error_code failure;
    std::vector<tcp::endpoint> places;
    for (const auto& entry : tcp::resolver(loop_.context()).resolve(address.host, "0", {}, failure))
      places.emplace_back(entry.endpoint().address(), address.port);
    // The first of these takes both kinds, where the kernel has IPv6.
    const bool is_everywhere = !places.empty() && places.front().address().is_unspecified();
    if (is_everywhere) places = {{tcp::v6(), address.port}, {tcp::v4(), address.port}};
    for (const tcp::endpoint& place : places) {
      try {
        doors_.emplace_back(Bind(loop_, place, patience), loop_);
        if (is_everywhere) break;
      } catch (const boost::system::system_error& error) {
        failure = error.code();
        if (failure == asio::error::address_in_use) return Error{failure.message()};
      }
    }
    if (doors_.empty()) return Error{failure.message()};
    for (Door& door : doors_) loop_.Post([this, &door] { Accept(door); });
    return Ok{};
  }

  void LetIn(const Address& peer) {
    Forget(HostOf(peer), [&](const Stranger& one) { return one.peer.port == peer.port && one.peer.host == peer.host; });
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Door {
    Door(tcp::acceptor bound, Loop& loop) : listener(std::move(bound)), pause(loop) {}
    tcp::acceptor listener;
    Timer pause;
  };

  struct Stranger {
    std::uint64_t serial;
    Address peer;
    Clock::time_point since;
    asio::posix::stream_descriptor socket;  // A copy, since gRPC may close its own at any time.
  };

  // One at a time, so that a flood takes turns with the loop's other work.
  void Accept(Door& door) {
    const Task again = [this, &door] { Accept(door); };
    tcp::endpoint from;
    auto size = static_cast<socklen_t>(from.capacity());
    Fd connection(accept4(door.listener.native_handle(), from.data(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!connection && errno == EAGAIN)
      return door.listener.async_wait(tcp::acceptor::wait_read, [again](error_code /*error*/) { again(); });
    if (connection ? !Take(std::move(connection), PeerAt(from)) : errno != ECONNABORTED) {
      spdlog::warn("{}", SystemError("cannot accept a node's connection").message);
      return door.pause.After(std::chrono::seconds{1}, again);
    }
    loop_.Post(again);
  }

  // When a whole cluster calls at once, those that came first are left to finish, or none would.
  bool MakeRoom() {
    constexpr std::chrono::seconds kAmpleForAHandshake{10};
    if (count_ < kRoom) return true;
    auto& [host, line] = *std::ranges::max_element(strangers_, {}, [](const auto& entry) {
      return std::pair(entry.second.size(), -entry.second.front().since.time_since_epoch());
    });
    Stranger& oldest = line.front();
    if (line.size() == 1 && Clock::now() - oldest.since < kAmpleForAHandshake) return false;
    shutdown(oldest.socket.native_handle(), SHUT_RDWR);
    Forget(host, [serial = oldest.serial](const Stranger& one) { return one.serial == serial; });
    return true;
  }

  // False if the process is short of something, and errno then says what.
  bool Take(Fd connection, const Address& peer) {
    if (!MakeRoom()) return true;
    Fd copy(fcntl(connection.get(), F_DUPFD_CLOEXEC, 0));
    asio::posix::stream_descriptor socket(loop_.context());
    if (error_code error; !copy || socket.assign(copy.get(), error)) return false;
    copy.Release();
    // gRPC shuts a connection down before it closes it, which ends this wait.
    socket.async_wait(asio::posix::stream_descriptor::wait_error,
                      [this, host = HostOf(peer), serial = ++last_serial_](error_code cancelled) {
                        if (!cancelled) Forget(host, [&](const Stranger& one) { return one.serial == serial; });
                      });
    strangers_[HostOf(peer)].push_back({last_serial_, peer, Clock::now(), std::move(socket)});
    ++count_;
    hand_over_(std::move(connection));
    return true;
  }

  void Forget(const std::string& host, const std::function<bool(const Stranger&)>& is_meant) {
    const auto line = strangers_.find(host);
    if (line == strangers_.end()) return;
    count_ -= line->second.remove_if(is_meant);
    if (line->second.empty()) strangers_.erase(line);
  }

  Loop& loop_;
  const std::function<void(Fd)> hand_over_;
  std::list<Door> doors_;
  std::map<std::string, std::list<Stranger>> strangers_;  // By host, and oldest first.
  std::size_t count_ = 0;
  std::uint64_t last_serial_ = 0;
};

Porch::Porch(Loop& loop, std::function<void(Fd)> hand_over)
    : state_(std::make_unique<State>(loop, std::move(hand_over))) {}
Porch::~Porch() = default;

Status Porch::Listen(const std::string& address, std::chrono::milliseconds patience) {
  constexpr std::uint16_t kUsualPortOfGrpc = 443;
  return state_->Listen(TRY(Address::Parse(address, kUsualPortOfGrpc)), patience);
}

void Porch::LetIn(std::string_view origin) { state_->LetIn(PeerAt(origin)); }

}  // namespace sluice
