#include "ctld/job_scan.h"

#include "model/job.h"

namespace sluice {

JobScan::JobScan(const pb::JobFilter& filter, Time ended_since)
    : matches_(filter),
      ended_since_(ended_since),
      ids_(filter.ids().begin(), filter.ids().end()),
      wants_ended_(
          filter.states().empty() ||
          std::ranges::any_of(filter.states(), [](int state) { return HasEnded(static_cast<pb::JobState>(state)); })),
      stage_(ids_.empty() ? Stage::kQueue : Stage::kIds),
      after_end_{ended_since} {
  std::ranges::sort(ids_, std::greater{});
  ids_.erase(std::unique(ids_.begin(), ids_.end()), ids_.end());
  if (filter.uids_size() == 1) only_uid_ = filter.uids(0);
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

  if (stage_ == Stage::kIds) {
    for (bool go_on = true; go_on && !ids_.empty(); ids_.pop_back()) {
      std::optional<pb::Job> job = reader.FindJob(JobId{ids_.back()});
      const bool current = job && (!HasEnded(job->state()) || FromUnix(job->outcome().end_time()) >= ended_since_);
      found_an_id_ |= current;
      go_on = current ? consider(*job) : --budget > 0;
    }
    if (ids_.empty()) stage_ = Stage::kDone;
  }
  if (stage_ == Stage::kQueue && !reader.ScanQueue(after_id_, only_uid_, parse)) {
    stage_ = wants_ended_ ? Stage::kEnded : Stage::kDone;
  }
  if (stage_ == Stage::kEnded && !reader.ScanEnded(after_end_, parse)) stage_ = Stage::kDone;
}

}  // namespace sluice
