#include "os/fd.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>

#include <array>
#include <system_error>

#include "model/limits.h"

namespace sluice {

Error SystemError(std::string_view what, int number) {
  return Error{fmt::format("{}: {}", what, std::generic_category().message(number))};
}

void FillStandardStreams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDONLY);
  }
}

void CloseAllBut(int fd) {
  for (int other = STDERR_FILENO + 1; other < fd; ++other) close(other);
  closefrom(fd + 1);
}

Status WriteAll(int fd, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(fd, bytes.data(), bytes.size()));
    pollfd room{.fd = fd, .events = POLLOUT, .revents = 0};
    if (written < 0 && errno == EAGAIN && (fcntl(fd, F_GETFL) & O_NONBLOCK) != 0 && poll(&room, 1, -1) > 0) continue;
    if (written < 0) return SystemError("cannot write");
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return Ok{};
}

Result<std::string> ReadAll(int fd, std::size_t limit) {
  std::string bytes;
  std::array<char, 16 * kKiB> buffer;
  while (true) {
    const ssize_t got = TEMP_FAILURE_RETRY(read(fd, buffer.data(), buffer.size()));
    if (got < 0) return SystemError("cannot read");
    if (got == 0) return bytes;
    bytes.append(buffer.data(), static_cast<std::size_t>(got));
    if (bytes.size() > limit) return Error{fmt::format("it is larger than the limit of {} bytes", limit)};
  }
}

}  // namespace sluice
