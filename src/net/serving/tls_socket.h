// The server's end of a TLS connection, which never blocks and holds little while it is idle.
#pragma once

#include <span>

#include "net/certificates.h"
#include "net/loop.h"
#include "os/fd.h"

struct ssl_ctx_st;

namespace sluice {

using TlsContext = std::shared_ptr<ssl_ctx_st>;

// It offers HTTP/2. A client need not show a certificate, but one that it shows must be from `files.authority`.
Result<TlsContext> MakeTlsContext(const TlsFiles& files);

// For use on its loop's thread.
class TlsSocket {
 public:
  // Null if the process is short of something.
  static std::unique_ptr<TlsSocket> Accept(Loop& loop, const TlsContext& context, Fd connection,
                                           std::size_t bytes_in_a_read);
  ~TlsSocket();

  // These two give how many bytes went, which is 0 if it must wait, and nothing once the connection has failed.
  // Receiving also does the handshake. Sending takes all or none, and must be tried again with the same bytes.
  std::optional<std::size_t> Receive(std::span<char> buffer);
  std::optional<std::size_t> Send(std::string_view bytes);
  // Straight after one of those has given 0. It does not call back once the socket is destroyed.
  void WhenReady(Task again);

  // Once something has been received.
  std::optional<NodeIdentity> Peer() const;
  // Why the handshake failed, if that was for the certificate which was shown.
  std::optional<std::string_view> FaultOfCertificate() const;

 private:
  struct State;
  explicit TlsSocket(std::shared_ptr<State> state);
  std::optional<std::size_t> Outcome(int code, std::size_t bytes);

  const std::shared_ptr<State> state_;
};

}  // namespace sluice
