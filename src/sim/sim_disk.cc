#include "sim/sim_disk.h"

#include "model/job.h"

namespace sluice {

void SimDisk::Commit(const pb::Batch& batch) {
  for (const pb::Record& record : batch.records()) {
    const std::pair<int, std::string> key{record.kind(), record.key()};
    record.erase() ? void(records_.erase(key)) : void(records_[key] = record);
  }
  bytes_written_ += batch.ByteSizeLong();
  last_batch_ = std::max(last_batch_, batch.number());
  for (const pb::NewSubmission& submission : batch.submissions()) keys_.emplace(submission.key(), submission.job_id());
  for (const pb::Step& step : batch.steps()) steps_[{step.job(), step.attempt(), step.id()}] = step;
  for (const pb::NodeEvent& event : batch.events()) {
    std::erase_if(events_, [&](const pb::NodeEvent& old) { return old.node() == event.node() && !old.has_end_time(); });
    events_.push_back(event);
  }
  for (const pb::JobChange& change : batch.jobs()) {
    const JobId id{change.id()};
    queue_[id].ParseFromString(change.job());
    if (change.family() != 0) families_[JobId{change.family()}].insert(id);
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
  for (const pb::NodeEvent& event : events_) {
    if (!event.has_end_time()) *state.add_events() = event;
  }
  for (const auto& [family, ids] : families_) {
    if (const std::optional<Standing> ended = IsQueued(family) ? Ended(family) : std::nullopt)
      *state.add_families() = ended->Results(family);
  }
  return state;
}

std::set<JobId> SimDisk::RecordsOf(JobId id) const { return families_.contains(id) ? families_.at(id) : std::set{id}; }

bool SimDisk::IsQueued(JobId id) const {
  return std::ranges::any_of(RecordsOf(id), [&](JobId record) { return queue_.contains(record); });
}

std::optional<Standing> SimDisk::Ended(JobId id) const {
  std::optional<Standing> standing;
  for (const JobId record : RecordsOf(id)) {
    if (history_.contains(record))
      (standing ? *standing : standing.emplace()).Note(std::prev(history_.upper_bound(record))->second);
  }
  return standing;
}

void SimDisk::LookUp(History& history) const {
  history.as_of = last_batch_;
  for (auto& [id, standing] : history.standings) {
    if (!IsQueued(id)) standing = Ended(id);
  }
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
