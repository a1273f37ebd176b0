// Accepts TCP connections for gRPC, and bounds those whose peer has yet to show a certificate.
//
// gRPC's own listener takes any number, and stops for good once the process has run out of descriptors.
#pragma once

#include <string>

#include "net/loop.h"
#include "os/fd.h"

namespace sluice {

// Of an origin as gRPC writes it, such as "ipv4:HOST:PORT". All of loopback is one host, as any user can call from
// any part of it.
std::string HostOfOrigin(std::string_view origin);

// It lasts as long as the process.
class Porch {
 public:
  // When it is full, the host with the most connections in it loses its oldest.
  static constexpr std::size_t kRoom = 1024;

  Porch(Loop& loop, std::function<void(Fd connection)> hand_over);
  ~Porch();

  // A connection fails if what is sent on it goes unanswered for `patience`.
  Status Listen(const std::string& address, std::chrono::milliseconds patience);
  // On the loop's thread, once that connection has shown a certificate.
  void LetIn(std::string_view origin);

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace sluice
