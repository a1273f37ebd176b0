// What a running attempt has used lately, from its cgroups and its cards.
#pragma once

#include <chrono>
#include <optional>

#include "proto/node.pb.h"

namespace sluice {

class ActivityGauge {
 public:
  // `cgroups` has a folder on each line. The first call only sets the mark from which the next one measures.
  std::optional<pb::Activity> Read(const std::string& cgroups, const pb::GpuUsage& gpus, std::size_t cards);

 private:
  std::optional<std::chrono::steady_clock::time_point> read_at_;
  std::optional<std::uint64_t> cpu_microseconds_;
  pb::GpuUsage gpus_;
};

}  // namespace sluice
