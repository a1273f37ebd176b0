// This uses gRPC's completion queues. Its callback API would be shorter, but the threads behind that sleep for 100 ms
// after each idle second, which a job's start would have to wait out.
#include "net/rpc.h"

#include <absl/synchronization/mutex.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include <thread>

#include "model/limits.h"

namespace sluice {
namespace {

int InMilliseconds(std::chrono::milliseconds time) { return static_cast<int>(time.count()); }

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

class ClientCall : public Channel {
 public:
  ClientCall(Loop& loop, grpc::GenericStub& stub, const std::string& method, grpc::CompletionQueue& queue)
      : Channel(loop) {
    context_.set_initial_metadata_corked(true);  // The call begins with its first write, so starting needs no wait.
    stream_ = stub.PrepareCall(&context_, method, &queue);
    stream_->StartCall(nullptr);
  }

 private:
  void* Then(Completion completion) {
    return new Tag{loop_, [self = shared_from_this(), completion = std::move(completion)](bool ok) { completion(ok); }};
  }

  void StartRead(OnRead on_read) override {
    stream_->Read(&incoming_, Then([this, on_read = std::move(on_read)](bool ok) {
      grpc::Slice bytes;
      if (!ok || !incoming_.DumpToSingleSlice(&bytes).ok()) return LearnWhyItEnded(on_read);
      incoming_.Clear();
      on_read(std::string(bytes.begin(), bytes.end()));
    }));
  }
  void LearnWhyItEnded(const OnRead& on_read) {
    stream_->Finish(&status_, Then([this, on_read](bool) {
      failure_ = status_.error_message();
      on_read(std::nullopt);
    }));
  }
  void StartWrite(std::string message, OnWritten on_written) override {
    const grpc::Slice bytes(message);
    stream_->Write(grpc::ByteBuffer(&bytes, 1), Then(std::move(on_written)));
  }
  void Shut(bool /*graceful*/) override { context_.TryCancel(); }

  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> stream_;
  grpc::ByteBuffer incoming_;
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
  arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, InMilliseconds(traffic.ping_interval));
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, InMilliseconds(traffic.patience));
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  arguments.SetInt(GRPC_ARG_HTTP2_BDP_PROBE, traffic.is_bulky);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 5000);  // Despite its name, how long connecting may take.
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  const auto credentials = grpc::SslCredentials({files.authority, files.private_key, files.certificate});
  state_ =
      std::make_unique<State>(State{grpc::GenericStub(grpc::CreateCustomChannel(address, credentials, arguments))});
}

RpcClient::~RpcClient() = default;

ChannelPtr RpcClient::Open(Method method) {
  const auto* row = std::ranges::find(kMethods, method, &MethodRow::method);
  return std::make_shared<ClientCall>(loop_, state_->stub, std::string(row->path), ClientQueue());
}

}  // namespace sluice
