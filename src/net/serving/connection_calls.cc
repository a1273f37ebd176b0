// gRPC's rules for a stream: a request names its method in the path, and the answer's trailers carry the status.
#include <algorithm>

#include "net/serving/hooks.h"

namespace sluice {
namespace {

// nghttp2 copies both, and writes to neither.
nghttp2_nv Header(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

std::string_view Text(const std::uint8_t* bytes, std::size_t length) {
  return {reinterpret_cast<const char*>(bytes), length};
}

bool IsRequest(const nghttp2_frame& frame) {
  return frame.hd.type == NGHTTP2_HEADERS && frame.headers.cat == NGHTTP2_HCAT_REQUEST;
}

bool EndsItsSide(const nghttp2_frame& frame) {
  return (frame.hd.type == NGHTTP2_HEADERS || frame.hd.type == NGHTTP2_DATA) &&
         (frame.hd.flags & NGHTTP2_FLAG_END_STREAM) != 0;
}

}  // namespace

// Null once it is finished or over.
Connection::Call* Connection::Find(CallId id) {
  const auto found = calls_.find(id);
  return found == calls_.end() || found->second.status ? nullptr : &found->second;
}

bool Connection::IsOpenAndSilent(CallId id) {
  const Call* call = Find(id);
  return call != nullptr && call->inbox.empty();
}

void Connection::Read(CallId id, Channel::OnRead on_read) {
  Call* call = Find(id);
  if (call == nullptr) return loop_.Post([on_read = std::move(on_read)] { on_read(std::nullopt); });
  call->on_read = std::move(on_read);
  Deliver(id, *call);
  Flush();
}

void Connection::Deliver(CallId id, Call& call) {
  if (!call.on_read) return;
  Result<std::optional<std::string>> message = call.inbox.Take(kMostBytesInAMessage);
  if (!message) {
    call.status = {CallStatus::kResourceExhausted, message.error().message};
    Resume(id, call);
    message = std::nullopt;
  }
  if (const std::size_t credit = call.inbox.TakeCredit()) nghttp2_session_consume_stream(session_.get(), id, credit);
  if (!*message && !call.has_said_all && !call.status) return;
  loop_.Post([on_read = std::exchange(call.on_read, nullptr), message = *std::move(message)]() mutable {
    on_read(std::move(message));
  });
}

void Connection::Write(CallId id, std::string_view message, Channel::OnWritten on_written) {
  Call* call = Find(id);
  if (call == nullptr) return loop_.Post([on_written = std::move(on_written)] { on_written(false); });
  call->outgoing = WithGrpcPrefix(message);
  call->on_written = std::move(on_written);
  Resume(id, *call);
  Flush();
}

void Connection::Finish(CallId id, CallStatus status) {
  Call* call = Find(id);
  if (call == nullptr) return;
  call->status = std::move(status);
  Resume(id, *call);
  Flush();
}

// There is something for Supply to send.
void Connection::Resume(CallId id, Call& call) {
  if (std::exchange(call.has_headers, true)) return void(nghttp2_session_resume_data(session_.get(), id));
  const nghttp2_nv headers[] = {Header(":status", "200"), Header("content-type", "application/grpc")};
  const nghttp2_data_provider body{.source = {}, .read_callback = Hooks::Supply};
  nghttp2_submit_response(session_.get(), id, headers, std::size(headers), &body);
}

void Connection::Cancel(CallId id) {
  if (Find(id) == nullptr) return;
  Drop(calls_.extract(id).mapped());
  nghttp2_submit_rst_stream(session_.get(), NGHTTP2_FLAG_NONE, id, NGHTTP2_CANCEL);
  Flush();
}

void Connection::Drop(Call& call) {
  if (call.on_read) loop_.Post([on_read = std::move(call.on_read)] { on_read(std::nullopt); });
  if (call.on_written) loop_.Post([on_written = std::move(call.on_written)] { on_written(false); });
}

int Connection::Hooks::OnHeader(nghttp2_session* /*session*/, const nghttp2_frame* frame, const std::uint8_t* name,
                                std::size_t name_length, const std::uint8_t* value, std::size_t value_length,
                                std::uint8_t /*flags*/, void* self) {
  if (IsRequest(*frame) && Text(name, name_length) == ":path")
    static_cast<Connection*>(self)->calls_[frame->hd.stream_id].method = Text(value, std::min(value_length, kKiB));
  return 0;
}

int Connection::Hooks::OnData(nghttp2_session* session, std::uint8_t /*flags*/, CallId id, const std::uint8_t* data,
                              std::size_t length, void* self) {
  nghttp2_session_consume_connection(session, length);
  Connection& connection = *static_cast<Connection*>(self);
  if (Call* call = connection.Find(id)) {
    call->inbox.Add(Text(data, length));
    connection.Deliver(id, *call);
  }
  return 0;
}

int Connection::Hooks::OnFrameReceived(nghttp2_session* /*session*/, const nghttp2_frame* frame, void* self) {
  Connection& connection = *static_cast<Connection*>(self);
  const CallId id = frame->hd.stream_id;
  if (IsRequest(*frame)) {
    connection.loop_.Post([owner = connection.shared_from_this(), id,
                           method = std::move(connection.calls_[id].method)] { owner->on_opened_(owner, id, method); });
  }
  if (Call* call = EndsItsSide(*frame) ? connection.Find(id) : nullptr) {
    call->has_said_all = true;
    connection.Deliver(id, *call);
  }
  return 0;
}

ssize_t Connection::Hooks::Supply(nghttp2_session* session, CallId id, std::uint8_t* buffer, std::size_t room,
                                  std::uint32_t* flags, nghttp2_data_source* /*source*/, void* self) {
  Connection& connection = *static_cast<Connection*>(self);
  const auto found = connection.calls_.find(id);
  if (found == connection.calls_.end()) return NGHTTP2_ERR_DEFERRED;
  Call& call = found->second;
  if (!call.outgoing.empty()) {
    const std::size_t length = call.outgoing.copy(reinterpret_cast<char*>(buffer), room, call.sent);
    if ((call.sent += length) == call.outgoing.size()) {
      std::string().swap(call.outgoing);
      call.sent = 0;
      connection.loop_.Post([on_written = std::exchange(call.on_written, nullptr)] { on_written(true); });
    }
    return static_cast<ssize_t>(length);
  }
  if (!call.status) return NGHTTP2_ERR_DEFERRED;
  const std::string code = std::to_string(call.status->code);
  const nghttp2_nv trailers[] = {Header("grpc-status", code), Header("grpc-message", call.status->message)};
  *flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
  nghttp2_submit_trailer(session, id, trailers, call.status->message.empty() ? 1 : 2);
  return 0;
}

// A caller that has had its answer need say no more.
int Connection::Hooks::OnFrameSent(nghttp2_session* session, const nghttp2_frame* frame, void* /*self*/) {
  if (EndsItsSide(*frame) && nghttp2_session_get_stream_remote_close(session, frame->hd.stream_id) == 0)
    nghttp2_submit_rst_stream(session, NGHTTP2_FLAG_NONE, frame->hd.stream_id, NGHTTP2_NO_ERROR);
  return 0;
}

int Connection::Hooks::OnClosed(nghttp2_session* /*session*/, CallId id, std::uint32_t /*error*/, void* self) {
  Connection& connection = *static_cast<Connection*>(self);
  if (const auto call = connection.calls_.extract(id)) connection.Drop(call.mapped());
  return 0;
}

}  // namespace sluice
