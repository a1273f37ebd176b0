#include "os/readiness.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>

#include "os/process.h"

namespace sluice {

void AnnounceReadiness() {
  constexpr std::string_view kReady = "READY=1";
  const std::optional<std::string> path = GetVariable("NOTIFY_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if (!path || path->size() >= sizeof address.sun_path) return;
  path->copy(address.sun_path, path->size());
  if (path->starts_with('@')) address.sun_path[0] = '\0';  // An abstract address.
  const Fd sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(sender.get(), kReady.data(), kReady.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
         static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + path->size()));
}

}  // namespace sluice
