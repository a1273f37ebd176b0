// Lets calls in, and presents each as a channel.
#include <spdlog/spdlog.h>

#include "net/quotas.h"
#include "net/serving/connection.h"

namespace sluice {
namespace {

class ServerCall : public Channel {
 public:
  ServerCall(Loop& loop, std::shared_ptr<Connection> connection, Connection::CallId id,
             std::shared_ptr<Quotas::Claim> claim)
      : Channel(loop), connection_(std::move(connection)), id_(id), claim_(std::move(claim)) {
    origin_ = connection_->origin();
  }
  ~ServerCall() override {
    loop_.Post([connection = std::move(connection_), id = id_] { connection->Cancel(id); });
  }

  // A node passes a hang-up on as a further message.
  bool HasHungUp() const override { return !connection_->IsOpenAndSilent(id_); }

 private:
  void StartRead(OnRead on_read) override {
    connection_->Read(id_, [self = shared_from_this(), on_read = std::move(on_read)](std::optional<std::string> bytes) {
      on_read(std::move(bytes));
    });
  }
  void StartWrite(std::string message, OnWritten on_written) override {
    connection_->Write(id_, message, std::move(on_written));
  }
  void Shut(bool graceful) override { graceful ? connection_->Finish(id_, {}) : connection_->Cancel(id_); }

  std::shared_ptr<Connection> connection_;
  const Connection::CallId id_;
  const std::shared_ptr<Quotas::Claim> claim_;
};

class Server {
 public:
  Server(Loop& loop, TlsContext tls, Traffic traffic, OnCall on_call)
      : loop_(loop),
        tls_(std::move(tls)),
        traffic_(traffic),
        on_call_(std::move(on_call)),
        porch_(loop, std::bind_front(&Server::Take, this)) {}

  Porch& porch() { return porch_; }

 private:
  void Take(Fd accepted, Porch::Visit visit) {
    std::unique_ptr<TlsSocket> socket =
        TlsSocket::Accept(loop_, tls_, std::move(accepted), traffic_.is_bulky ? 32 * kKiB : 2 * kKiB);
    if (!socket) return spdlog::warn("cannot serve {}: the daemon is short of memory", visit.origin);
    std::make_shared<Connection>(loop_, std::move(socket), std::move(visit), traffic_,
                                 std::bind_front(&Server::Admit, this))
        ->Start();
  }

  void Admit(const std::shared_ptr<Connection>& connection, Connection::CallId id, const std::string& path) {
    const auto* method = std::ranges::find(kMethods, path, &MethodRow::path);
    if (method == std::end(kMethods)) return connection->Finish(id, {CallStatus::kUnimplemented, "no such method"});
    const std::optional<NodeIdentity>& peer = connection->peer();
    if (!peer && method->method != Method::kJoin) {
      spdlog::warn("turned away {}, which has no certificate", connection->origin());
      return connection->Finish(id, {CallStatus::kUnauthenticated, "a certificate from this cluster is needed"});
    }
    std::shared_ptr<Quotas::Claim> claim = peer ? nullptr : ClaimRoom(connection->host());
    if (!peer && !claim)
      return connection->Finish(id, {CallStatus::kUnavailable, "too many are joining from that host"});
    on_call_(method->method, peer, std::make_shared<ServerCall>(loop_, connection, id, std::move(claim)));
  }

  // A stranger's host stands for a user.
  std::shared_ptr<Quotas::Claim> ClaimRoom(const std::string& host) {
    std::shared_ptr<Quotas::Claim> claim = strangers_->Open(static_cast<std::uint32_t>(std::hash<std::string>()(host)));
    return claim && claim->Cover(Connection::kMostBytesInAMessage) ? claim : nullptr;
  }

  Loop& loop_;
  const TlsContext tls_;
  const Traffic traffic_;
  const OnCall on_call_;
  const std::shared_ptr<Quotas> strangers_ = std::make_shared<Quotas>();
  Porch porch_;
};

}  // namespace

Status ServeRpc(Loop& loop, const std::string& address, const TlsFiles& files, Traffic traffic, OnCall on_call) {
  auto* server = new Server(loop, TRY(MakeTlsContext(files)), traffic, std::move(on_call));
  if (const Status open = server->porch().Listen(address, traffic.patience); !open) {
    return Error{fmt::format("cannot listen at {}: {}", address, open.error().message),
                 "is another daemon using that port?"};
  }
  return Ok{};
}

}  // namespace sluice
