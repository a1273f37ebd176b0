// Runs the site's HealthCheckProgram: when the node first learns of it, and then at its interval.
#pragma once

#include <functional>
#include <mutex>
#include <string>

#include "model/environment.h"
#include "net/loop.h"
#include "proto/node.pb.h"

namespace sluice {

class HealthCheck {
 public:
  // `on_result` is called after each run.
  HealthCheck(Loop& loop, std::function<pb::HealthCheck::State()> node_state, Task on_result)
      : loop_(loop), node_state_(std::move(node_state)), on_result_(std::move(on_result)), timer_(loop) {}

  void Adopt(const pb::HealthCheck& settings, Environment environment);
  // The node is to take no jobs before this is over.
  bool is_in_first_run() const { return running_ && !has_run_; }
  // Why the node should be drained, or nothing.
  std::string fault() const { return settings_.drains() && !settings_.program().empty() ? failure_ : ""; }

 private:
  void Schedule();
  void Run();

  Loop& loop_;
  const std::function<pb::HealthCheck::State()> node_state_;
  const Task on_result_;
  Timer timer_;
  pb::HealthCheck settings_;
  Environment environment_;
  std::string failure_;
  bool running_ = false;
  bool has_run_ = false;
  std::once_flag started_;
  Loop runner_;
};

}  // namespace sluice
