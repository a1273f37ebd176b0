#include "net/etcd.h"

#include <fmt/core.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/grpcpp.h>

#include "model/limits.h"

namespace sluice {
namespace {

constexpr Etcd::Patience kUsualPatience{1000};
constexpr Etcd::Patience kPatienceForAChore{60'000};

}  // namespace

struct Etcd::Member {
  // With `is_last`, the call is a stream that is read until that says so.
  Result<std::string> Exchange(const std::string& method, const std::string& request, Patience patience,
                               const IsLast& is_last = {}) const;

  std::string address;
  std::shared_ptr<grpc::Channel> channel;
};

Result<std::string> Etcd::Member::Exchange(const std::string& method, const std::string& request, Patience patience,
                                           const IsLast& is_last) const {
  grpc::CompletionQueue queue;
  const auto completes = [&queue] {
    void* tag = nullptr;
    bool ok = false;
    return queue.Next(&tag, &ok) && ok;
  };
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + patience);
  context.AddMetadata("hasleader", "true");  // A member that is cut off from the rest then fails at once.
  const auto stream = grpc::GenericStub(channel).PrepareCall(&context, "/etcdserverpb." + method, &queue);
  stream->StartCall(&queue);
  bool is_open = completes();
  if (is_open) {
    const grpc::Slice bytes(request);
    stream->Write({&bytes, 1}, is_last ? grpc::WriteOptions() : grpc::WriteOptions().set_last_message(), &queue);
    is_open = completes();
  }
  std::optional<std::string> reply;
  while (is_open && !(reply && (!is_last || is_last(*reply)))) {
    grpc::ByteBuffer buffer;
    grpc::Slice bytes;
    stream->Read(&buffer, &queue);
    is_open = completes() && buffer.DumpToSingleSlice(&bytes).ok();
    reply.emplace(bytes.begin(), bytes.end());
  }
  if (is_open && is_last) context.TryCancel();
  grpc::Status status;
  stream->Finish(&status, &queue);
  completes();
  if (!is_open) return Error{fmt::format("etcd at {}: {}", address, status.error_message())};
  return *std::move(reply);
}

Etcd::Etcd(const std::vector<std::string>& members, const std::optional<TlsFiles>& tls) {
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(static_cast<int>(kMaxReplyBytes));
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 10'000);
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, 5000);
  arguments.SetInt(GRPC_ARG_MIN_RECONNECT_BACKOFF_MS, 2000);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 500);
  const auto credentials = tls ? grpc::SslCredentials({tls->authority, tls->private_key, tls->certificate})
                               : grpc::InsecureChannelCredentials();
  for (const std::string& address : members)
    members_.push_back({address, grpc::CreateCustomChannel(address, credentials, arguments)});
}

Etcd::~Etcd() = default;

template <class Reply>
Result<Reply> Etcd::Call(const char* method, const google::protobuf::MessageLite& request, Patience patience) {
  const std::string bytes = request.SerializeAsString();
  Error failure;
  for (std::size_t first = favourite_, turn = 0; turn < members_.size(); ++turn) {
    const std::size_t member = (first + turn) % members_.size();
    const Result<std::string> answer = members_[member].Exchange(method, bytes, patience);
    if (Reply reply; answer && reply.ParseFromString(*answer)) {
      favourite_ = member;
      return reply;
    }
    failure = answer ? Error{"etcd's reply is malformed"} : answer.error();
    if (IsFull(failure)) break;
  }
  return failure;
}

Result<pb::etcd::Pairs> Etcd::Read(const pb::etcd::Range& range) {
  return Call<pb::etcd::Pairs>("KV/Range", range, kUsualPatience);
}

Result<pb::etcd::Outcome> Etcd::Transact(const pb::etcd::Transaction& transaction) {
  return Call<pb::etcd::Outcome>("KV/Txn", transaction, kUsualPatience);
}

void Etcd::AwaitChange(const pb::etcd::Range& range, std::int64_t revision) {
  pb::etcd::Watch watch;
  watch.mutable_create()->set_key(range.key());
  watch.mutable_create()->set_end(range.end());
  watch.mutable_create()->set_from_revision(revision + 1);
  std::ignore = members_[favourite_].Exchange("Watch/Watch", watch.SerializeAsString(), kUsualPatience,
                                              [](const std::string& reply) {
                                                pb::etcd::Watched watched;
                                                return !watched.ParseFromString(reply) || !watched.created();
                                              });
}

Result<pb::etcd::Lease> Etcd::Grant(Seconds length) {
  pb::etcd::LeaseWanted wanted;
  wanted.set_seconds(length.count());
  return Call<pb::etcd::Lease>("Lease/LeaseGrant", wanted, kUsualPatience);
}

Result<pb::etcd::Lease> Etcd::Renew(std::int64_t lease) {
  pb::etcd::LeaseId named;
  named.set_id(lease);
  return Call<pb::etcd::Lease>("Lease/LeaseKeepAlive", named, kUsualPatience / 2);
}

Status Etcd::Revoke(std::int64_t lease) {
  pb::etcd::LeaseId named;
  named.set_id(lease);
  TRY(Call<pb::etcd::Header>("Lease/LeaseRevoke", named, kUsualPatience / 2));
  return Ok{};
}

Status Etcd::Compact(std::int64_t revision) {
  pb::etcd::Compaction compaction;
  compaction.set_revision(revision);
  TRY(Call<pb::etcd::Header>("KV/Compact", compaction, kUsualPatience));
  return Ok{};
}

bool Etcd::IsFull(const Error& error) { return error.message.ends_with("database space exceeded"); }

Status Etcd::Reclaim(std::int64_t revision) {
  pb::etcd::Compaction compaction;
  compaction.set_revision(revision);
  compaction.set_physical(true);
  std::ignore = Call<pb::etcd::Header>("KV/Compact", compaction, kPatienceForAChore);  // It may have been done already.
  for (const Member& member : members_) std::ignore = member.Exchange("Maintenance/Defragment", "", kPatienceForAChore);

  constexpr std::int32_t kNoSpace = 1;
  const auto raised = TRY(Call<pb::etcd::Alarms>("Maintenance/Alarm", pb::etcd::AlarmRequest(), kUsualPatience));
  for (const pb::etcd::Alarms::Alarm& alarm : raised.alarms()) {
    pb::etcd::AlarmRequest disarm;
    disarm.set_action(pb::etcd::AlarmRequest::DISARM);
    disarm.set_member(alarm.member());
    disarm.set_kind(kNoSpace);
    TRY(Call<pb::etcd::Alarms>("Maintenance/Alarm", disarm, kUsualPatience));
  }
  return Ok{};
}

}  // namespace sluice
