// A store in memory, which applies batches as the real one does.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "core/jobs/history.h"
#include "proto/store.pb.h"

namespace sluice {

class SimDisk {
 public:
  using Steps = std::map<std::array<std::uint32_t, 3>, pb::Step>;  // By job, attempt and id.

  void Commit(const pb::Batch& batch);
  pb::StoredState Load() const;

  // In the queue, or else its last attempt in the history.
  std::optional<pb::Job> FindJob(JobId id) const;
  std::optional<JobId> FindKey(const std::string& key) const;
  // Of a family, or else just that job.
  std::set<JobId> RecordsOf(JobId id) const;
  void LookUp(History& history) const;
  const std::map<JobId, pb::Job>& queue() const { return queue_; }
  const std::multimap<JobId, pb::Job>& history() const { return history_; }
  std::size_t bytes_written() const { return bytes_written_; }
  const Steps& steps() const { return steps_; }
  const std::vector<pb::NodeEvent>& events() const { return events_; }

 private:
  bool IsQueued(JobId id) const;
  std::optional<Standing> Ended(JobId id) const;

  std::uint64_t last_batch_ = 0;
  std::size_t bytes_written_ = 0;
  std::map<JobId, std::set<JobId>> families_;
  std::map<std::pair<int, std::string>, pb::Record> records_;
  std::map<std::string, JobId> keys_;
  std::map<JobId, pb::Job> queue_;
  std::multimap<JobId, pb::Job> history_;
  Steps steps_;
  std::vector<pb::NodeEvent> events_;
};

}  // namespace sluice
