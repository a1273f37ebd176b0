// Where something listens on a network.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "model/result.h"

namespace sluice {

inline constexpr std::uint16_t kHttpPort = 6820;

struct Address {
  // HOST, HOST:PORT, an IPv6 address, or [IPV6]:PORT.
  static Result<Address> Parse(std::string_view text, std::uint16_t usual_port);
  std::string ToString() const;
  bool is_loopback() const;

  std::string host;
  std::uint16_t port;
};

}  // namespace sluice
