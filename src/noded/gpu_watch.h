// Samples the cards of the jobs that run here. A driver may hang, so that is done on a thread of its own.
#pragma once

#include <map>
#include <mutex>

#include "net/loop.h"
#include "noded/nvml.h"
#include "proto/spool.pb.h"

namespace sluice {

class GpuWatch {
 public:
  // Does nothing for an attempt that has no card.
  void Begin(const std::string& attempt, const pb::AttemptSpec& spec);
  // What has been sampled so far, and of how many cards.
  std::pair<pb::GpuUsage, std::size_t> SoFar(const std::string& attempt);
  // Nothing if no sample was taken.
  std::optional<pb::GpuUsage> End(const std::string& attempt);

 private:
  struct Watched {
    std::vector<std::string> files;
    pb::GpuUsage usage;
  };

  void Sample();

  std::mutex mutex_;
  std::map<std::string, Watched> watched_;
  bool sampling_ = false;
  std::once_flag started_;
  std::optional<Nvml> nvml_;  // It belongs to the sampling thread.
  Loop loop_;
  Timer timer_{loop_};
};

}  // namespace sluice
