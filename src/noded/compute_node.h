// Keeps a session open to the controller, carries out its orders, and reports what ends.
#pragma once

#include <string>

#include "net/controller_link.h"
#include "net/rpc.h"
#include "noded/attempts.h"
#include "noded/devices.h"
#include "noded/hardware.h"
#include "noded/health_check.h"

namespace sluice {

class ComputeNode {
 public:
  struct Options {
    Spool spool;
    std::string slurm_conf;  // For jobs' SLURM_CONF.
    std::string link_address;
    bool spawn_launcher;
    bool as_declared;
  };

  ComputeNode(Loop& loop, ControllerLink& controller, Options options);

  Status Start();
  // A controller has taken over, so there is no reason to wait any longer before calling it.
  void Hasten();
  Attempts& attempts() { return attempts_; }

 private:
  void Connect();
  void Listen();
  void Reconnect();
  void Obey(pb::ControllerMessage& message);
  void Adopt(const pb::NodeSettings& settings);
  void ReportFaults();
  pb::HealthCheck::State Occupancy() const;
  pb::AttemptSpec SpecFor(pb::Launch launch) const;
  void Send(const pb::NodeMessage& message) const;
  void ReportLoad();
  void ReportActivity();

  ControllerLink& controller_;
  const Options options_;
  const LauncherLink launcher_;
  RemainsWatch remains_;
  Attempts attempts_;
  HealthCheck health_;
  const pb::Machine machine_ = DescribeMachine();
  Topology topology_;
  std::string incarnation_;
  std::string unenforceable_;

  ChannelPtr session_;
  std::uint64_t epoch_ = 0;
  pb::NodeSettings settings_;
  Devices devices_;
  std::optional<std::string> shortfall_;  // Against this session's last settings, until the controller is told.
  int failures_ = 0;                      // Since the last good session.
  bool is_overtaken_ = false;  // A leader has spoken since the session began, so it may be about to be aborted.
  Timer reconnect_timer_;
  Timer load_timer_;
  Timer activity_timer_;
};

}  // namespace sluice
