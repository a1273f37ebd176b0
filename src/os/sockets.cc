#include "os/sockets.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cstring>

#include "os/files.h"

namespace sluice {
namespace {

// Calls bind or connect. An address holds about a hundred bytes, so a longer path goes through its open folder.
int WithAddress(int (*call)(int, const sockaddr*, socklen_t), int socket, std::string path) {
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  Fd folder;
  if (path.size() >= sizeof address.sun_path) {
    folder = Fd(open(FolderOf(path).c_str(), O_PATH | O_CLOEXEC));
    if (!folder) return -1;
    path = fmt::format("/proc/self/fd/{}{}", folder.get(), path.substr(path.rfind('/')));
  }
  path.copy(address.sun_path, sizeof address.sun_path - 1);
  return call(socket, reinterpret_cast<const sockaddr*>(&address), sizeof address);
}

Status ReceiveExactly(int socket, std::string& bytes) {
  for (std::size_t have = 0; have < bytes.size();) {
    const ssize_t got = TEMP_FAILURE_RETRY(recv(socket, bytes.data() + have, bytes.size() - have, 0));
    if (got < 0) return errno == EAGAIN ? Error{"no answer came in time"} : SystemError("cannot receive");
    if (got == 0) return Error{"the connection was closed"};
    have += static_cast<std::size_t>(got);
  }
  return Ok{};
}

Result<std::string> ReceiveBody(int socket, std::string_view header, std::size_t limit) {
  if (FrameLength(header) > limit) return Error{fmt::format("a message is larger than {} bytes", limit)};
  std::string message(FrameLength(header), '\0');
  TRY(ReceiveExactly(socket, message));
  return message;
}

struct DescriptorMessage {
  explicit DescriptorMessage(std::string& bytes) : vector{bytes.data(), bytes.size()} {
    header.msg_iov = &vector;
    header.msg_iovlen = 1;
    header.msg_control = control.data();
    header.msg_controllen = control.size();
  }
  iovec vector;
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{};
};

}  // namespace

Result<Fd> ListenAt(const std::string& path, mode_t mode) {
  const std::string draft = path + ".new";
  unlink(draft.c_str());
  Fd listener(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!listener || WithAddress(bind, listener.get(), draft) != 0 || chmod(draft.c_str(), mode) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0 || rename(draft.c_str(), path.c_str()) != 0) {
    return SystemError("cannot listen at " + path);
  }
  return listener;
}

Fd ConnectTo(const std::string& path, std::optional<std::chrono::milliseconds> patience) {
  Fd connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (!connection) return {};
  if (patience) SetPatience(connection.get(), *patience);
  if (WithAddress(connect, connection.get(), path) != 0) return {};
  return connection;
}

void SetPatience(int socket, std::chrono::milliseconds patience) {
  const timeval limit{.tv_sec = patience.count() / 1000, .tv_usec = patience.count() % 1000 * 1000};
  setsockopt(socket, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit);
  setsockopt(socket, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
}

std::string Frame(std::string_view message) {
  std::string frame;
  frame.reserve(kFrameHeaderBytes + message.size());
  for (std::size_t byte = 0; byte < kFrameHeaderBytes; ++byte) frame += static_cast<char>(message.size() >> (8 * byte));
  return frame.append(message);
}

std::size_t FrameLength(std::string_view header) {
  std::size_t length = 0;
  for (std::size_t byte = 0; byte < kFrameHeaderBytes; ++byte) {
    length |= std::size_t{static_cast<unsigned char>(header[byte])} << (8 * byte);
  }
  return length;
}

Status SendFrame(int socket, std::string_view message) {
  const std::string frame = Frame(message);
  for (std::string_view rest = frame; !rest.empty();) {
    const ssize_t sent = TEMP_FAILURE_RETRY(send(socket, rest.data(), rest.size(), MSG_NOSIGNAL));
    if (sent < 0) return SystemError("cannot send");
    rest.remove_prefix(static_cast<std::size_t>(sent));
  }
  return Ok{};
}

Result<std::string> ReceiveFrame(int socket, std::size_t limit) {
  std::string header(kFrameHeaderBytes, '\0');
  TRY(ReceiveExactly(socket, header));
  return ReceiveBody(socket, header, limit);
}

Status SendDescriptor(int socket, std::string_view note, int fd) {
  std::string frame = Frame(note);
  DescriptorMessage message(frame);
  cmsghdr* rights = CMSG_FIRSTHDR(&message.header);
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  rights->cmsg_len = CMSG_LEN(sizeof fd);
  std::memcpy(CMSG_DATA(rights), &fd, sizeof fd);
  if (TEMP_FAILURE_RETRY(sendmsg(socket, &message.header, MSG_NOSIGNAL)) != std::ssize(frame)) {
    return SystemError("cannot send");
  }
  return Ok{};
}

Result<NotedDescriptor> ReceiveDescriptor(int socket) {
  std::string header(kFrameHeaderBytes, '\0');
  DescriptorMessage message(header);
  if (TEMP_FAILURE_RETRY(recvmsg(socket, &message.header, MSG_CMSG_CLOEXEC)) != std::ssize(header)) {
    return Error{"the connection was closed"};
  }
  int fd = -1;
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message.header)) std::memcpy(&fd, CMSG_DATA(rights), sizeof fd);
  NotedDescriptor received{.note = {}, .fd = Fd(fd)};
  received.note = TRY(ReceiveBody(socket, header, 64 * kKiB));
  return received;
}

}  // namespace sluice
