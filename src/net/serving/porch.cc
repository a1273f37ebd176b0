#include "net/serving/porch.h"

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
#include "os/sockets.h"

namespace sluice {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

Porch::Visit VisitFrom(const tcp::endpoint& from) {
  if (from.data()->sa_family == AF_UNIX) return {"unix:", "localhost"};
  asio::ip::address address = from.address();
  if (address.is_v6() && address.to_v6().is_v4_mapped())
    address = asio::ip::make_address_v4(asio::ip::v4_mapped, address.to_v6());
  const std::string host = address.to_string();
  return {address.is_v4() ? fmt::format("ipv4:{}:{}", host, from.port())
                          : fmt::format("ipv6:%5B{}%5D:{}", ReplaceAll(host, "%", "%25"), from.port()),
          address.is_loopback() ? "localhost" : std::string(Cut(host, '%').before)};
}

Fd Bind(Loop& loop, const tcp::endpoint& place, std::chrono::milliseconds patience) {
  tcp::acceptor listener(loop.context(), place.protocol());
  fcntl(listener.native_handle(), F_SETFD, FD_CLOEXEC);
  listener.set_option(tcp::acceptor::reuse_address(true));
  if (place.address().is_v6()) listener.set_option(asio::ip::v6_only(false));
  // Its connections inherit these two.
  listener.set_option(tcp::no_delay(true));
  const auto milliseconds = static_cast<unsigned>(patience.count());
  setsockopt(listener.native_handle(), IPPROTO_TCP, TCP_USER_TIMEOUT, &milliseconds, sizeof milliseconds);
  listener.bind(place);
  listener.listen();
  return Fd(listener.release());
}

}  // namespace

class Porch::State {
 public:
  State(Loop& loop, std::function<void(Fd, Visit)> hand_over) : loop_(loop), hand_over_(std::move(hand_over)) {}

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
        Open(Bind(loop_, place, patience));
        if (is_everywhere) break;
      } catch (const boost::system::system_error& error) {
        failure = error.code();
        if (failure == asio::error::address_in_use) return Error{failure.message()};
      }
    }
    return doors_.empty() ? Status(Error{failure.message()}) : Ok{};
  }

  void Open(Fd listener) {
    Door& door = doors_.emplace_back(std::move(listener), loop_);
    door.listener.non_blocking(true);
    loop_.Post([this, &door] { Accept(door); });
  }

 private:
  using Clock = std::chrono::steady_clock;

  struct Door {
    Door(Fd bound, Loop& loop) : listener(loop.context(), bound.Release()), pause(loop) {}
    asio::posix::stream_descriptor listener;
    Timer pause;
  };

  struct Stranger {
    std::uint64_t serial;
    Clock::time_point since;
    int socket;
  };

  // One at a time, so that a flood takes turns with the loop's other work.
  void Accept(Door& door) {
    const Task again = [this, &door] { Accept(door); };
    tcp::endpoint from;
    auto size = static_cast<socklen_t>(from.capacity());
    Fd connection(accept4(door.listener.native_handle(), from.data(), &size, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!connection && errno == EAGAIN)
      return door.listener.async_wait(asio::posix::stream_descriptor::wait_read,
                                      [again](error_code /*error*/) { again(); });
    if (!connection && errno != ECONNABORTED) {
      spdlog::warn("{}", SystemError("cannot accept a node's connection").message);
      return door.pause.After(std::chrono::seconds{1}, again);
    }
    if (connection && MakeRoom()) Take(std::move(connection), VisitFrom(from));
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
    shutdown(oldest.socket, SHUT_RDWR);
    Forget(host, oldest.serial);
    return true;
  }

  void Take(Fd connection, Visit visit) {
    strangers_[visit.host].push_back({++last_serial_, Clock::now(), connection.get()});
    ++count_;
    visit.place.reset(this, [host = visit.host, serial = last_serial_](State* self) { self->Forget(host, serial); });
    hand_over_(std::move(connection), std::move(visit));
  }

  void Forget(const std::string& host, std::uint64_t serial) {
    const auto line = strangers_.find(host);
    if (line == strangers_.end()) return;
    count_ -= line->second.remove_if([&](const Stranger& one) { return one.serial == serial; });
    if (line->second.empty()) strangers_.erase(line);
  }

  Loop& loop_;
  const std::function<void(Fd, Visit)> hand_over_;
  std::list<Door> doors_;
  std::map<std::string, std::list<Stranger>> strangers_;  // By host, and oldest first.
  std::size_t count_ = 0;
  std::uint64_t last_serial_ = 0;
};

Porch::Porch(Loop& loop, std::function<void(Fd, Visit)> hand_over)
    : state_(std::make_unique<State>(loop, std::move(hand_over))) {}
Porch::~Porch() = default;

Status Porch::Listen(const std::string& address, std::chrono::milliseconds patience) {
  constexpr std::uint16_t kUsualPortOfGrpc = 443;
  std::string_view path = address;
  if (!Consume(path, "unix:")) return state_->Listen(TRY(Address::Parse(address, kUsualPortOfGrpc)), patience);
  state_->Open(TRY(ListenAt(std::string(path), 0700)));
  return Ok{};
}

}  // namespace sluice
