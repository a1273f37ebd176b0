// A small HTTP/1.1 server. Each connection has a thread of its own at a low priority, so a handler may block.
#pragma once

#include <functional>
#include <map>

#include "model/address.h"
#include "net/certificates.h"

namespace sluice {

// Thrown through a handler whose client has gone, or does not read.
struct ClientGone {};

// One request, and the making of its response.
class HttpExchange {
 public:
  virtual ~HttpExchange() = default;

  // Empty if there is none.
  virtual std::string Header(std::string_view name) const = 0;
  // It is read only when it is asked for. Nothing if it is past the limit.
  virtual std::optional<std::string> ReadBody() = 0;

  // The status and headers can be changed until the first Flush, which a long response makes by itself.
  void Write(std::string_view bytes);
  virtual void Flush() = 0;

  std::string method;
  std::vector<std::string> path;  // These two are decoded.
  std::multimap<std::string, std::string> query;
  std::string peer;
  unsigned status = 200;
  std::map<std::string, std::string> headers;

 protected:
  std::string unsent_;
};

inline constexpr int kMaxHttpConnections = 1024;
inline constexpr int kMaxHttpConnectionsFromOneHost = 512;

// Serves for as long as the process lasts. Returns the port.
Result<std::uint16_t> ServeHttp(const Address& address, const std::optional<TlsFiles>& tls,
                                std::function<void(HttpExchange& exchange)> handle);

}  // namespace sluice
