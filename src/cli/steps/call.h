// A request whose replies may be long in coming. It never blocks, and is made again whenever its connection breaks.
#pragma once

#include <functional>
#include <optional>

#include "model/refusal.h"
#include "os/framed_socket.h"

namespace sluice {

// Spaces out attempts to connect.
class Backoff {
 public:
  // Otherwise it has the poller wake when it is.
  bool IsDue(Poller& poller);
  void Reset() { pause_ = {}; }

 private:
  Clock::time_point next_;
  Clock::duration pause_{};
};

class Call {
 public:
  // Once the controller has been out of reach for as long as `patience`, that is the last reply.
  explicit Call(const pb::Request& request, std::optional<Clock::duration> patience = std::nullopt)
      : request_(request.SerializeAsString()), patience_(patience) {}

  void Prepare(Poller& poller, const std::function<void(const pb::Reply&)>& on_reply);
  bool connected() const { return static_cast<bool>(socket_); }

 private:
  const std::string request_;
  const std::optional<Clock::duration> patience_;
  FramedSocket socket_;
  Backoff backoff_;
  std::optional<Clock::time_point> out_of_reach_since_;
  bool answered_ = false;
};

// The job or step lasts no longer than the call, or soon after.
pb::Request Attend(std::uint32_t job, std::optional<std::uint32_t> step = std::nullopt);

}  // namespace sluice
