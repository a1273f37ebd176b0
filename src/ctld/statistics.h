// The counts and timings that sdiag shows. They are not stored. Any thread may call it.
#pragma once

#include <mutex>

#include "core/caller.h"
#include "core/journal.h"
#include "model/times.h"
#include "proto/command.pb.h"

namespace sluice {

class Statistics {
 public:
  using Began = std::chrono::steady_clock::time_point;
  static Began Begin() { return std::chrono::steady_clock::now(); }

  Statistics() { Reset(); }

  void Add(const JobCounts& counts);
  void AddScheduling(Began began);
  void AddCommit(Began began);
  void AddRequest(pb::Request::KindCase kind, const Caller& caller, Began began);

  // Without what only the core knows.
  pb::Statistics Read() const;
  void Reset();

 private:
  mutable std::mutex mutex_;
  pb::Statistics totals_;
  std::map<pb::Request::KindCase, pb::Durations> by_kind_;
  std::map<std::uint32_t, pb::RequestCount> by_user_;
};

}  // namespace sluice
