// Accepts connections, and bounds those whose peer has yet to show a certificate.
#pragma once

#include <string>

#include "net/loop.h"
#include "os/fd.h"

namespace sluice {

// It lasts as long as the process.
class Porch {
 public:
  // When it is full, the host with the most connections in it loses its oldest.
  static constexpr std::size_t kRoom = 1024;

  struct Visit {
    std::string origin;  // As gRPC names a target: "ipv4:HOST:PORT", "ipv6:%5BHOST%5D:PORT" or "unix:".
    std::string host;    // All of loopback is one, as any user can call from any part of it.
    // To be dropped on the loop's thread: once a certificate has been shown, or else with the connection.
    std::shared_ptr<void> place;
  };

  Porch(Loop& loop, std::function<void(Fd connection, Visit visit)> hand_over);
  ~Porch();

  // At HOST:PORT or unix:PATH. A TCP connection fails if what is sent on it goes unanswered for `patience`.
  Status Listen(const std::string& address, std::chrono::milliseconds patience);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice
