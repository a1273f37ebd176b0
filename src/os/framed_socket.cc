#include "os/framed_socket.h"

#include <sys/socket.h>

#include <array>

#include "model/limits.h"
#include "os/sockets.h"

namespace sluice {

void FramedSocket::Send(std::string_view message) {
  if (socket_) outgoing_ += Frame(message);
}

void FramedSocket::Flush() {
  if (outgoing_.empty()) return;
  const ssize_t sent = send(socket_.get(), outgoing_.data(), outgoing_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
  outgoing_.erase(0, sent >= 0                           ? static_cast<std::size_t>(sent)
                     : errno == EAGAIN || errno == EINTR ? 0
                                                         : outgoing_.size());
}

void FramedSocket::Prepare(Poller& poller, std::function<void(std::string_view message)> on_message) {
  if (!socket_) return;
  Flush();
  poller.Watch(socket_.get(), outgoing_.empty() ? POLLIN : POLLIN | POLLOUT,
               [this, on_message = std::move(on_message)] { Receive(on_message); });
}

void FramedSocket::Receive(const std::function<void(std::string_view message)>& on_message) {
  std::array<char, 128 * kKiB> buffer;
  const ssize_t got = recv(socket_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (got < 0 && (errno == EAGAIN || errno == EINTR)) return;
  if (got <= 0) return void(*this = FramedSocket());
  incoming_.append(buffer.data(), static_cast<std::size_t>(got));

  std::string_view rest = incoming_;
  while (rest.size() >= kFrameHeaderBytes) {
    const std::size_t length = FrameLength(rest);
    if (length > kMaxReplyBytes) return void(*this = FramedSocket());
    if (rest.size() < kFrameHeaderBytes + length) break;
    on_message(rest.substr(kFrameHeaderBytes, length));
    rest.remove_prefix(kFrameHeaderBytes + length);
  }
  incoming_.erase(0, incoming_.size() - rest.size());
}

}  // namespace sluice
