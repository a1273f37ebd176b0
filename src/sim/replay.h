// Runs a recorded workload through the real core, on a fake clock and with nodes that only count the time.
#pragma once

#include <functional>

#include "config/config.h"
#include "core/caller.h"

namespace sluice {

struct Workload {
  struct Job {
    Time submit;
    Seconds run;
    Caller owner;
    pb::JobRequest request;
  };

  std::vector<Job> jobs;    // In order of submission.
  pb::Directory directory;  // Empty if there are no accounts.
};

// What became of one job.
struct Fate {
  enum class Kind { kRefused, kNeverRan, kRan };

  Kind kind = Kind::kNeverRan;
  Seconds wait{0};  // All the time until its end in which its last attempt did not run.
  Seconds run{0};
  std::uint32_t cpus = 0;
};

struct Replayed {
  std::vector<Fate> fates;  // Beside the workload's jobs.
  std::string first_refusal;
};

// `progress` is told, now and then, how many jobs are over.
Replayed Replay(const Config& config, const Workload& workload, const std::function<void(std::size_t)>& progress);

}  // namespace sluice
