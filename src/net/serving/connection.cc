#include "net/serving/connection.h"

#include <spdlog/spdlog.h>

#include <array>

#include "net/serving/hooks.h"

namespace sluice {
namespace {

constexpr Seconds kPatienceForAHandshake{120};
constexpr std::chrono::milliseconds kMomentToRead{10};
constexpr std::uint32_t kMostCallsOfAStranger = 64;
constexpr std::uint32_t kMostCallsOfANode = 100'000;
constexpr std::uint32_t kUsualWindow = 64 * kKiB;
constexpr std::uint32_t kBulkyWindow = kMiB;
constexpr std::size_t kBytesInARecord = 16 * kKiB;

}  // namespace

Connection::Connection(Loop& loop, std::unique_ptr<TlsSocket> socket, Porch::Visit visit, Traffic traffic,
                       OnOpened on_opened)
    : loop_(loop),
      socket_(std::move(socket)),
      visit_(std::move(visit)),
      traffic_(traffic),
      on_opened_(std::move(on_opened)),
      timer_(loop) {}

void Connection::Start() {
  timer_.After(kPatienceForAHandshake, [self = shared_from_this()] { self->End(); });
  Listen();
}

void Connection::Listen() {
  std::array<char, kBytesInARecord> buffer;
  for (std::optional<std::size_t> received; (received = socket_->Receive(buffer)) != 0;) {
    if (!received || !Hear({buffer.data(), *received})) return End();
  }
  socket_->WhenReady([self = shared_from_this()] { self->Listen(); });
  Flush();
}

bool Connection::Hear(std::string_view bytes) {
  heard_ = Clock::now();
  return (session_ || Greet()) &&
         nghttp2_session_mem_recv(session_.get(), reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()) >=
             0;
}

bool Connection::Greet() {
  static const nghttp2_session_callbacks* const kHooks = [] {
    nghttp2_session_callbacks* hooks = nullptr;
    nghttp2_session_callbacks_new(&hooks);
    nghttp2_session_callbacks_set_on_header_callback(hooks, Hooks::OnHeader);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(hooks, Hooks::OnData);
    nghttp2_session_callbacks_set_on_frame_recv_callback(hooks, Hooks::OnFrameReceived);
    nghttp2_session_callbacks_set_on_frame_send_callback(hooks, Hooks::OnFrameSent);
    nghttp2_session_callbacks_set_on_stream_close_callback(hooks, Hooks::OnClosed);
    return hooks;
  }();
  static const nghttp2_option* const kOptions = [] {
    nghttp2_option* options = nullptr;
    nghttp2_option_new(&options);
    nghttp2_option_set_no_auto_window_update(options, 1);
    nghttp2_option_set_no_closed_streams(options, 1);
    return options;
  }();
  nghttp2_session* session = nullptr;
  if (nghttp2_session_server_new2(&session, kHooks, this, kOptions) != 0) return false;
  session_.reset(session, nghttp2_session_del);

  peer_ = socket_->Peer();
  if (peer_) visit_.place.reset();
  const nghttp2_settings_entry settings[] = {
      {NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS, peer_ ? kMostCallsOfANode : kMostCallsOfAStranger},
      {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, traffic_.is_bulky ? kBulkyWindow : kUsualWindow}};
  nghttp2_submit_settings(session, NGHTTP2_FLAG_NONE, settings, std::size(settings));
  // Only the calls' own windows bind, so that one which is not read holds up no other.
  nghttp2_session_set_local_window_size(session, NGHTTP2_FLAG_NONE, 0, NGHTTP2_MAX_WINDOW_SIZE);
  KeepAlive();
  return true;
}

// Frames are made only while the socket takes them, so a slow reader holds back the writers.
void Connection::Flush() {
  while (socket_ && session_ && unsent_.empty()) {
    const std::uint8_t* frame = nullptr;
    for (ssize_t length = 0; unsent_.size() < 4 * kBytesInARecord;) {
      if ((length = nghttp2_session_mem_send(session_.get(), &frame)) < 0) return End();
      if (length == 0) break;
      unsent_.append(reinterpret_cast<const char*>(frame), static_cast<std::size_t>(length));
    }
    if (unsent_.empty()) return nghttp2_session_want_read(session_.get()) != 0 ? void() : End();
    Send();
  }
}

void Connection::Send() {
  const std::optional<std::size_t> sent = socket_->Send(unsent_);
  if (!sent) return End();
  if (*sent > 0) return std::string().swap(unsent_);
  socket_->WhenReady([this, self = shared_from_this()] {
    Send();
    Flush();
  });
}

void Connection::KeepAlive() {
  const Task again = [self = shared_from_this()] { self->KeepAlive(); };
  const Clock::time_point now = Clock::now();
  if (now < heard_ + traffic_.ping_interval) return timer_.After(heard_ + traffic_.ping_interval - now, again);
  if (calls_.empty()) return timer_.After(traffic_.ping_interval, again);
  timer_.After(traffic_.patience, [this, self = shared_from_this(), pinged = now] {
    if (heard_ >= pinged) return KeepAlive();
    // If it is this process that has been held up, the answer is waiting to be read.
    timer_.After(kMomentToRead, [=, this, self = self] { heard_ >= pinged ? KeepAlive() : End(); });
  });
  nghttp2_submit_ping(session_.get(), NGHTTP2_FLAG_NONE, nullptr);
  Flush();
}

void Connection::End() {
  if (!socket_) return;
  if (const std::optional<std::string_view> fault = socket_->FaultOfCertificate())
    spdlog::warn("turned away {}, for its certificate: {}", origin(), *fault);
  timer_.Cancel();
  visit_.place.reset();
  socket_.reset();
  session_.reset();
  for (auto& [id, call] : std::exchange(calls_, {})) Drop(call);
}

}  // namespace sluice
