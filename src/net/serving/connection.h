// The server's end of one HTTP/2 connection, whose streams are gRPC calls. nghttp2 keeps the protocol.
#pragma once

#include <map>

#include "model/limits.h"
#include "net/rpc.h"
#include "net/serving/inbox.h"
#include "net/serving/porch.h"
#include "net/serving/tls_socket.h"

struct nghttp2_session;

namespace sluice {

// How a call ends, in gRPC's numbers.
struct CallStatus {
  enum Code { kOk = 0, kResourceExhausted = 8, kUnimplemented = 12, kUnavailable = 14, kUnauthenticated = 16 };

  Code code = kOk;
  std::string message;  // Printable ASCII, with no percent sign.
};

// For use on its loop's thread. It keeps itself alive until it ends, and never calls back from within a call to it.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  using CallId = std::int32_t;
  using OnOpened = std::function<void(const std::shared_ptr<Connection>&, CallId call, const std::string& method)>;

  static constexpr std::size_t kMostBytesInAMessage = kMaxMessageBytes + kMiB;

  Connection(Loop& loop, std::unique_ptr<TlsSocket> socket, Porch::Visit visit, Traffic traffic, OnOpened on_opened);
  void Start();

  const std::string& origin() const { return visit_.origin; }
  const std::string& host() const { return visit_.host; }
  const std::optional<NodeIdentity>& peer() const { return peer_; }

  // A call has one read and one write at a time. Both fail once it is over.
  void Read(CallId id, Channel::OnRead on_read);
  void Write(CallId id, std::string_view message, Channel::OnWritten on_written);
  bool IsOpenAndSilent(CallId id);
  // These two do nothing to a call that has been finished.
  void Finish(CallId id, CallStatus status);
  void Cancel(CallId id);

 private:
  using Clock = std::chrono::steady_clock;
  struct Call {
    std::string method;
    Inbox inbox;
    bool has_said_all = false;
    Channel::OnRead on_read;
    bool has_headers = false;  // Ours.
    std::string outgoing;
    std::size_t sent = 0;
    Channel::OnWritten on_written;
    std::optional<CallStatus> status;
  };
  struct Hooks;  // What nghttp2 calls.

  // The connection, in connection.cc.
  void Listen();
  // These two are false if it must end.
  bool Hear(std::string_view bytes);
  bool Greet();
  void Flush();
  void Send();
  void KeepAlive();
  void End();

  // Its calls, in connection_calls.cc.
  Call* Find(CallId id);
  void Deliver(CallId id, Call& call);
  void Resume(CallId id, Call& call);
  void Drop(Call& call);

  Loop& loop_;
  std::unique_ptr<TlsSocket> socket_;  // Null once it has ended.
  Porch::Visit visit_;
  const Traffic traffic_;
  const OnOpened on_opened_;
  std::optional<NodeIdentity> peer_;
  std::shared_ptr<nghttp2_session> session_;  // From the end of the handshake.
  std::map<CallId, Call> calls_;
  std::string unsent_;  // While the socket is full.
  Timer timer_;
  Clock::time_point heard_;
};

}  // namespace sluice
