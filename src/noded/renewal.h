// Has the node's certificate renewed when a third of its life has passed.
#pragma once

#include "net/controller_link.h"

namespace sluice {

// gRPC cannot be given a new certificate, so the daemon then restarts. Its jobs and steps go on.
class Renewal {
 public:
  Renewal(Loop& loop, ControllerLink& controller, std::string state_folder, const TlsFiles& files);

 private:
  void Wait();
  void Ask();

  ControllerLink& controller_;
  const std::string state_folder_;
  const std::string public_key_;
  const Interval life_;
  Timer timer_;
};

}  // namespace sluice
