// This uses gRPC's completion queues. Its callback API would be shorter, but the threads behind that sleep for 100 ms
// after each idle second, which a job's start would have to wait out.
#include "net/rpc.h"

#include <absl/synchronization/mutex.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>
#include <spdlog/spdlog.h>

#include <thread>

#include "model/limits.h"
#include "net/porch.h"
#include "net/quotas.h"

namespace sluice {
namespace {

constexpr std::pair<Method, const char*> kMethods[] = {{Method::kJoin, "/sluice.pb.Controller/Join"},
                                                       {Method::kSession, "/sluice.pb.Controller/Session"},
                                                       {Method::kRelay, "/sluice.pb.Controller/Relay"},
                                                       {Method::kVigil, "/sluice.pb.Controller/Vigil"},
                                                       {Method::kLink, "/sluice.pb.Node/Link"}};

constexpr std::size_t kMaxIncomingBytes = kMaxMessageBytes + kMiB;

int InMilliseconds(std::chrono::milliseconds time) { return static_cast<int>(time.count()); }

// For either end.
std::vector<std::pair<const char*, int>> ArgumentsFor(Traffic traffic) {
  return {{GRPC_ARG_KEEPALIVE_TIME_MS, InMilliseconds(traffic.ping_interval)},
          {GRPC_ARG_KEEPALIVE_TIMEOUT_MS, InMilliseconds(traffic.patience)},
          {GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0},
          {GRPC_ARG_HTTP2_BDP_PROBE, traffic.is_bulky},
          {GRPC_ARG_ENABLE_CHANNELZ, 0}};
}

using Completion = std::function<void(bool ok)>;

// A completion queue's tag, which runs `completion` on `loop`.
struct Tag {
  Loop& loop;
  Completion completion;
};

void Drain(grpc::CompletionQueue& queue) {
  // Debian builds Abseil to look for deadlocks, in one graph of all mutexes, each time that gRPC takes one.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  std::thread([&queue] {
    void* next = nullptr;
    for (bool ok = false; queue.Next(&next, &ok);) {
      const std::unique_ptr<Tag> tag(static_cast<Tag*>(next));
      tag->loop.Post([completion = std::move(tag->completion), ok] { completion(ok); });
    }
  }).detach();
}

// What the two ends of a call have in common.
class CallChannel : public Channel {
 protected:
  using Channel::Channel;

  void* Then(Completion completion) {
    return new Tag{loop_, [self = shared_from_this(), completion = std::move(completion)](bool ok) { completion(ok); }};
  }

  template <class Stream>
  void ReadFrom(Stream& stream, OnRead on_read) {
    stream.Read(&incoming_, Then([this, on_read = std::move(on_read)](bool ok) {
      grpc::Slice bytes;
      if (!ok || !incoming_.DumpToSingleSlice(&bytes).ok()) return on_read(std::nullopt);
      incoming_.Clear();
      on_read(std::string(bytes.begin(), bytes.end()));
    }));
  }

  template <class Stream>
  void WriteTo(Stream& stream, const std::string& message, OnWritten on_written) {
    const grpc::Slice bytes(message);
    stream.Write(grpc::ByteBuffer(&bytes, 1), Then(std::move(on_written)));
  }

 private:
  grpc::ByteBuffer incoming_;
};

struct Server {
  Loop& loop;
  OnCall on_call;
  grpc::AsyncGenericService service;
  std::unique_ptr<grpc::ServerCompletionQueue> queue;
  std::unique_ptr<grpc::Server> server;
  std::unique_ptr<grpc::experimental::ExternalConnectionAcceptor> acceptor;
  Porch porch{
      loop, [this](Fd connection) {
        grpc::experimental::ExternalConnectionAcceptor::NewConnectionParameters handed{.fd = connection.Release()};
        acceptor->HandleNewConnection(&handed);
      }};
  std::shared_ptr<Quotas> strangers = std::make_shared<Quotas>();
};

class ServerCall : public CallChannel {
 public:
  explicit ServerCall(Server& server) : CallChannel(server.loop), server_(server) {}

  void Await() {
    server_.service.RequestCall(&context_, &stream_, server_.queue.get(), server_.queue.get(), Then([this](bool ok) {
      if (!ok) return;
      std::make_shared<ServerCall>(server_)->Await();
      Admit();
    }));
  }

 private:
  void Admit() {
    const std::shared_ptr<const grpc::AuthContext> proof = context_.auth_context();
    std::vector<std::string_view> names;
    for (const grpc::string_ref& name : proof->FindPropertyValues(GRPC_X509_SAN_PROPERTY_NAME))
      names.emplace_back(name.data(), name.size());
    const std::optional<NodeIdentity> peer = IdentityInUris(names);
    const auto* method =
        std::ranges::find_if(kMethods, [&](const auto& row) { return context_.method() == row.second; });
    if (method == std::end(kMethods)) return Finish({grpc::StatusCode::UNIMPLEMENTED, "no such method"});
    if (!peer && method->first != Method::kJoin) {
      spdlog::warn("turned away {}, which has no certificate", context_.peer());
      return Finish({grpc::StatusCode::UNAUTHENTICATED, "a certificate from this cluster is needed"});
    }
    origin_ = context_.peer();
    if (peer) server_.porch.LetIn(origin_);
    if (!peer && !ClaimRoom()) return Finish({grpc::StatusCode::UNAVAILABLE, "too many are joining from that host"});
    server_.on_call(method->first, peer, shared_from_this());
  }

  // A stranger's host stands for a user. gRPC does not tell how long a message is until it holds all of it.
  bool ClaimRoom() {
    claim_ = server_.strangers->Open(static_cast<std::uint32_t>(std::hash<std::string>()(HostOfOrigin(origin_))));
    return claim_ && claim_->Cover(kMaxIncomingBytes);
  }

  void Finish(const grpc::Status& status) {
    stream_.Finish(status, Then([](bool) {}));
  }
  void StartRead(OnRead on_read) override { ReadFrom(stream_, std::move(on_read)); }
  void StartWrite(std::string message, OnWritten on_written) override {
    WriteTo(stream_, message, std::move(on_written));
  }
  void Shut(bool graceful) override { graceful ? Finish(grpc::Status::OK) : context_.TryCancel(); }

  Server& server_;
  std::shared_ptr<Quotas::Claim> claim_;
  grpc::GenericServerContext context_;
  grpc::GenericServerAsyncReaderWriter stream_{&context_};
};

class ClientCall : public CallChannel {
 public:
  ClientCall(Loop& loop, grpc::GenericStub& stub, const char* method, grpc::CompletionQueue& queue)
      : CallChannel(loop) {
    context_.set_initial_metadata_corked(true);  // The call begins with its first write, so starting needs no wait.
    stream_ = stub.PrepareCall(&context_, method, &queue);
    stream_->StartCall(nullptr);
  }

 private:
  void StartRead(OnRead on_read) override {
    ReadFrom(*stream_, [this, on_read = std::move(on_read)](std::optional<std::string> message) {
      if (message) return on_read(std::move(message));
      stream_->Finish(&status_, Then([this, on_read](bool) {
        failure_ = status_.error_message();
        on_read(std::nullopt);
      }));
    });
  }
  void StartWrite(std::string message, OnWritten on_written) override {
    WriteTo(*stream_, message, std::move(on_written));
  }
  void Shut(bool /*graceful*/) override { context_.TryCancel(); }

  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::Status status_;
};

grpc::CompletionQueue& ClientQueue() {
  static grpc::CompletionQueue* const queue = [] {
    auto* made = new grpc::CompletionQueue;
    Drain(*made);
    return made;
  }();
  return *queue;
}

}  // namespace

Status ServeRpc(Loop& loop, const std::string& address, const TlsFiles& files, Traffic traffic, OnCall on_call) {
  grpc::SslServerCredentialsOptions tls(GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  tls.pem_root_certs = files.authority;
  tls.pem_key_cert_pairs.push_back({files.private_key, files.certificate});

  auto* server = new Server{.loop = loop, .on_call = std::move(on_call)};
  grpc::ServerBuilder builder;
  const bool is_tcp = !address.starts_with("unix:");
  if (is_tcp) {
    server->acceptor = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD, grpc::SslServerCredentials(tls));
  } else {
    builder.AddListeningPort(address, grpc::SslServerCredentials(tls));
  }
  for (const auto& [name, value] : ArgumentsFor(traffic)) builder.AddChannelArgument(name, value);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS,
                             InMilliseconds(Traffic::kUsualPingInterval / 2));
  builder.SetMaxReceiveMessageSize(static_cast<int>(kMaxIncomingBytes));
  builder.RegisterAsyncGenericService(&server->service);
  server->queue = builder.AddCompletionQueue();
  server->server = builder.BuildAndStart();
  if (!server->server) return Error{"cannot listen at " + address};
  if (const Status open = is_tcp ? server->porch.Listen(address, traffic.patience) : Ok{}; !open) {
    return Error{fmt::format("cannot listen at {}: {}", address, open.error().message),
                 "is another daemon using that port?"};
  }
  std::make_shared<ServerCall>(*server)->Await();
  Drain(*server->queue);
  return Ok{};
}

struct RpcClient::State {
  grpc::GenericStub stub;
};

RpcClient::RpcClient(Loop& loop, const std::string& address, const TlsFiles& files, Traffic traffic,
                     const std::string& server_name)
    : loop_(loop) {
  grpc::ChannelArguments arguments;
  arguments.SetSslTargetNameOverride(server_name);
  arguments.SetMaxReceiveMessageSize(static_cast<int>(kMaxReplyBytes));
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_ENABLE_RETRIES, 0);
  for (const auto& [name, value] : ArgumentsFor(traffic)) arguments.SetInt(name, value);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);  // Despite its name, how long connecting may take.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  const auto credentials = grpc::SslCredentials({files.authority, files.private_key, files.certificate});
  state_ =
      std::make_unique<State>(State{grpc::GenericStub(grpc::CreateCustomChannel(address, credentials, arguments))});
}

RpcClient::~RpcClient() = default;

ChannelPtr RpcClient::Open(Method method) {
  const auto* row = std::ranges::find(kMethods, method, &std::pair<Method, const char*>::first);
  return std::make_shared<ClientCall>(loop_, state_->stub, row->second, ClientQueue());
}

}  // namespace sluice
