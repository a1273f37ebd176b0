#include "ctld/job_scan.h"

#include "model/job.h"

namespace sluice {

JobScan::JobScan(const pb::JobFilter& filter, JobPicks picks, Time ended_since)
    : matches_(filter),
      picks_(std::move(picks)),
      ended_since_(ended_since),
      wants_ended_(
          filter.states().empty() ||
          std::ranges::any_of(filter.states(), [](int state) { return HasEnded(static_cast<pb::JobState>(state)); })),
      stage_(picks_.empty() ? Stage::kQueue : Stage::kPicks),
      after_end_{ended_since} {
  if (filter.uids_size() == 1) only_uid_ = filter.uids(0);
}

// Folded records come first, and so are read at the same moment as this list. No task can slip between the two.
void JobScan::FindIds(StoreReader& reader) {
  std::vector<std::pair<bool, JobId>> records;
  for (const auto& [id, pick] : picks_.by_id()) {
    records.emplace_back(true, id);
    for (const auto& [place, record] : reader.FamilyRecords(pick, ended_since_))
      records.emplace_back(place != kFoldedPlace, record);
  }
  std::ranges::sort(records);
  std::unordered_set<JobId> seen;
  for (const auto& [is_unfolded, id] : records) {
    if (seen.insert(id).second) ids_.push_back(id);
  }
  std::ranges::reverse(ids_);
  stage_ = Stage::kIds;
}

void JobScan::Continue(StoreReader& reader, const std::function<bool(pb::Job& job)>& visit) {
  constexpr int kJobsInAPage = 1000;
  int budget = kJobsInAPage;
  const auto consider = [&](pb::Job& job) {
    const bool wanted = matches_(job) && (!wants_ended_ || visited_.insert(job.id()).second);
    return (!wanted || visit(job)) && --budget > 0;
  };
  pb::Job parsed;
  const auto parse = [&](std::string_view bytes) {
    parsed.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
    return consider(parsed);
  };

  if (stage_ == Stage::kPicks) FindIds(reader);
  if (stage_ == Stage::kIds) {
    for (bool go_on = true; go_on && !ids_.empty(); ids_.pop_back()) {
      std::optional<pb::Job> job = reader.FindJob(ids_.back());
      const bool current = job && (!HasEnded(job->state()) || FromUnix(job->outcome().end_time()) >= ended_since_);
      found_an_id_ |= current;
      go_on = current && !picks_.Among(*job).empty() ? consider(*job) : --budget > 0;
    }
    if (ids_.empty()) stage_ = Stage::kDone;
  }
  if (stage_ == Stage::kQueue && !reader.ScanQueue(after_id_, only_uid_, parse)) {
    stage_ = wants_ended_ ? Stage::kEnded : Stage::kDone;
  }
  if (stage_ == Stage::kEnded && !reader.ScanEnded(after_end_, parse)) stage_ = Stage::kDone;
}

}  // namespace sluice
