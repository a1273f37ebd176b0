// Unix sockets, and the framing of messages on them: four bytes of length, least significant first, then the message.
#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "os/fd.h"

namespace sluice {

// Takes the place of any socket already at `path`, with no moment in which there is none.
Result<Fd> ListenAt(const std::string& path, mode_t mode);
// On failure the result is empty, and errno says why. `patience` bounds each wait to connect, send or receive.
Fd ConnectTo(const std::string& path, std::optional<std::chrono::milliseconds> patience = std::nullopt);
// Zero means without end.
void SetPatience(int socket, std::chrono::milliseconds patience);

inline constexpr std::size_t kFrameHeaderBytes = 4;
std::string Frame(std::string_view message);
std::size_t FrameLength(std::string_view header);

// These block.
Status SendFrame(int socket, std::string_view message);
Result<std::string> ReceiveFrame(int socket, std::size_t limit);

// A short frame with a descriptor attached.
Status SendDescriptor(int socket, std::string_view note, int fd);
struct NotedDescriptor {
  std::string note;
  Fd fd;  // Empty if the frame had none.
};
Result<NotedDescriptor> ReceiveDescriptor(int socket);

}  // namespace sluice
