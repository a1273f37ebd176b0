// Messages over a socket, without ever blocking.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "os/fd.h"
#include "os/poller.h"

namespace sluice {

class FramedSocket {
 public:
  FramedSocket() = default;
  explicit FramedSocket(Fd socket) : socket_(std::move(socket)) {}

  // False once the other end has gone, and all that it sent has been read.
  explicit operator bool() const { return static_cast<bool>(socket_); }
  std::size_t unsent() const { return outgoing_.size(); }

  // It is queued without limit, and goes out with the next Prepare.
  void Send(std::string_view message);
  void Flush();
  void Prepare(Poller& poller, std::function<void(std::string_view message)> on_message);

 private:
  void Receive(const std::function<void(std::string_view message)>& on_message);

  Fd socket_;
  std::string incoming_;
  std::string outgoing_;
};

}  // namespace sluice
