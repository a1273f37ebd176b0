#include "sim/sim_disk.h"

#include "model/job.h"

namespace sluice {

void SimDisk::Commit(const pb::Batch& batch) {
  for (const pb::Record& record : batch.records()) records_[{record.kind(), record.key()}] = record;
  for (const pb::NewSubmission& submission : batch.submissions()) keys_.emplace(submission.key(), submission.job_id());
  for (const pb::Step& step : batch.steps()) steps_[{step.job(), step.attempt(), step.id()}] = step;
  for (const pb::JobChange& change : batch.jobs()) {
    const JobId id{change.id()};
    queue_[id].ParseFromString(change.job());
    if (change.kind() == pb::JobChange::END) history_.insert(queue_.extract(id));
  }
}

pb::StoredState SimDisk::Load() const {
  pb::StoredState state;
  for (const auto& [key, record] : records_) *state.add_records() = record;
  for (const auto& [id, job] : queue_) state.add_jobs(job.SerializeAsString());
  for (const auto& [key, step] : steps_) {
    if (!HasEnded(step.state())) *state.add_steps() = step;
  }
  return state;
}

std::optional<pb::Job> SimDisk::FindJob(JobId id) const {
  if (const auto waiting = queue_.find(id); waiting != queue_.end()) return waiting->second;
  if (!history_.contains(id)) return std::nullopt;
  return std::prev(history_.upper_bound(id))->second;
}

std::optional<JobId> SimDisk::FindKey(const std::string& key) const {
  const auto found = keys_.find(key);
  return found == keys_.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace sluice
