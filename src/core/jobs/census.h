// How many jobs wait and run in each partition, kept up to date so that no one has to count them.
#pragma once

#include <map>

#include "model/family.h"
#include "model/job.h"
#include "proto/statistics.pb.h"

namespace sluice {

class Census {
 public:
  Census() { by_partition_[""]; }

  // These two go around every change to a record.
  void Enter(const pb::Job& job) { Count(job, 1); }
  void Leave(const pb::Job& job) { Count(job, -1); }

  // The whole cluster comes first. A job that may run in several partitions waits in each.
  void CopyTo(google::protobuf::RepeatedPtrField<pb::QueueCounts>& queues) const {
    for (const auto& [partition, counts] : by_partition_) {
      pb::QueueCounts& queue = *queues.Add();
      queue.set_partition(partition);
      queue.set_running(static_cast<std::uint64_t>(counts.running));
      queue.set_waiting(static_cast<std::uint64_t>(counts.waiting));
      queue.set_blocked(static_cast<std::uint64_t>(counts.blocked));
    }
  }

 private:
  struct Heads {
    std::int64_t running = 0;
    std::int64_t waiting = 0;
    std::int64_t blocked = 0;
  };

  void Count(const pb::Job& job, std::int64_t sign) {
    if (HasEnded(job.state())) return;
    const std::int64_t jobs = IsFolded(job) ? sign * MembersOf(job).size() : sign;
    const auto count_in = [&](const std::string& partition) {
      Heads& counts = by_partition_[partition];
      (job.state() == pb::PENDING ? counts.waiting : counts.running) += jobs;
      if (job.state() == pb::PENDING && (job.hold() != pb::NO_REASON || job.dependency() != pb::NO_REASON))
        counts.blocked += jobs;
    };
    count_in("");
    if (job.state() != pb::PENDING) return count_in(job.allocation().partition());
    std::ranges::for_each(job.request().partitions(), count_in);
  }

  std::map<std::string, Heads> by_partition_;
};

}  // namespace sluice
