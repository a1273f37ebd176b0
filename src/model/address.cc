#include "model/address.h"

#include <fmt/core.h>

#include "model/text.h"

namespace sluice {

Result<Address> Address::Parse(std::string_view text, std::uint16_t usual_port) {
  Halves parts = std::ranges::count(text, ':') == 1 ? Cut(text, ':') : Halves{text, std::nullopt};
  if (Consume(text, "[")) {
    parts = Cut(text, ']');
    if (parts.after && !Consume(*parts.after, ":") && parts.after->empty()) parts.after.reset();
  }
  const std::optional<std::uint16_t> port = parts.after ? ParseNumber<std::uint16_t>(*parts.after) : usual_port;
  const auto is_plain = [](unsigned char c) { return std::isalnum(c) != 0 || Contains(std::string_view(".-_:%"), c); };
  if (!port || parts.before.empty() || !std::ranges::all_of(parts.before, is_plain))
    return Error{"expected HOST or HOST:PORT"};
  return Address{std::string(parts.before), *port};
}

std::string Address::ToString() const {
  return Contains(host, ':') ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

bool Address::is_loopback() const {
  const bool is_numeric = host.find_first_not_of("0123456789.") == std::string::npos;
  return host == "localhost" || host == "::1" || (is_numeric && host.starts_with("127."));
}

}  // namespace sluice
