#pragma once

#include <unistd.h>

#include <cerrno>
#include <string_view>
#include <utility>

#include "model/result.h"

namespace sluice {

// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(other.Release()) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd() {
    const int saved = errno;  // Callers may still have to read it.
    if (fd_ >= 0) close(fd_);
    errno = saved;
  }

  explicit operator bool() const { return fd_ >= 0; }
  int get() const { return fd_; }
  int Release() { return std::exchange(fd_, -1); }

 private:
  int fd_ = -1;
};

// "what: the system's words for errno"
Error SystemError(std::string_view what, int number = errno);

// Keeps a socket from getting the number of a standard stream that the caller has closed.
void FillStandardStreams();

// Leaves the three standard streams too. For a child that has just been forked.
void CloseAllBut(int fd);

Status WriteAll(int fd, std::string_view bytes);
// Reads to the end, and fails as soon as there is more than `limit`.
Result<std::string> ReadAll(int fd, std::size_t limit);

}  // namespace sluice
