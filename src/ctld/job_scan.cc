#include "ctld/job_scan.h"

#include <array>

#include "model/job.h"
#include "model/limits.h"

namespace sluice {
namespace {

// Room for one job at a time. On the heap, its many small parts would take a third of a listing's time.
class JobSlot {
 public:
  pb::Job& Fresh() {
    arena_.Reset();
    return *google::protobuf::Arena::CreateMessage<pb::Job>(&arena_);
  }

 private:
  alignas(8) std::array<char, 4 * kKiB> room_{};
  google::protobuf::Arena arena_{room_.data(), room_.size()};
};

}  // namespace

JobScan::JobScan(const pb::JobFilter& filter, JobPicks picks, Time ended_since, Sight sight)
    : matches_(filter),
      sight_(std::move(sight)),
      picks_(std::move(picks)),
      ended_since_(ended_since),
      wants_ended_(
          filter.states().empty() ||
          std::ranges::any_of(filter.states(), [](int state) { return HasEnded(static_cast<pb::JobState>(state)); })),
      stage_(picks_.empty() ? Stage::kQueue : Stage::kPicks) {
  if (filter.uids_size() == 1) only_uid_ = filter.uids(0);
}

void JobScan::SearchUntil(const pb::JobFilter& filter, Time until) {
  if (!picks_.empty()) return;
  search_.emplace(std::set(filter.uids().begin(), filter.uids().end()), ended_since_, until);
  stage_ = Stage::kSearch;
}

// Folded records come first, and so are read at the same moment as this list. No task can slip between the two.
void JobScan::FindIds(StoreReader& reader, const std::map<JobId, JobPick>& picks) {
  std::vector<std::pair<bool, JobId>> records;
  for (const auto& [id, pick] : picks) {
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
}

bool JobScan::IsCurrent(const pb::Job& job) const {
  return job.id() != 0 && sight_.Sees(job) &&
         (!HasEnded(job.state()) || FromUnix(job.outcome().end_time()) >= ended_since_);
}

bool JobScan::TakeNext(StoreReader& reader, pb::Job& job) {
  if (ids_.empty()) {
    const std::optional<JobId> id = search_ ? search_->TakeNext() : std::nullopt;
    if (!id) return false;
    if (reader.ReadJob(*id, job) && !job.has_family()) return true;
    FindIds(reader, {{*id, JobPick{*id}}});
  }
  if (!reader.ReadJob(ids_.back(), job)) job.Clear();
  ids_.pop_back();
  return true;
}

void JobScan::Continue(StoreReader& reader, const std::function<bool(pb::Job& job)>& visit) {
  constexpr int kJobsInAPage = 1000;
  int budget = kJobsInAPage;
  const auto consider = [&](pb::Job& job) {
    const bool wanted =
        matches_(job) && sight_.Sees(job) && (!wants_ended_ || search_ || visited_.insert(job.id()).second);
    return (!wanted || visit(job)) && --budget > 0;
  };
  JobSlot slot;
  const auto parse = [&](std::string_view bytes) {
    pb::Job& parsed = slot.Fresh();
    parsed.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()));
    return consider(parsed);
  };

  if (stage_ == Stage::kPicks) {
    FindIds(reader, picks_.by_id());
    stage_ = Stage::kIds;
  }
  if (stage_ == Stage::kSearch && search_->Continue(reader.history())) stage_ = Stage::kIds;
  while (stage_ == Stage::kIds) {
    pb::Job& job = slot.Fresh();
    if (!TakeNext(reader, job)) {
      stage_ = Stage::kDone;
      break;
    }
    found_an_id_ |= IsCurrent(job);
    const bool is_named = IsCurrent(job) && (search_ || !picks_.Among(job).empty());
    if (!(is_named ? consider(job) : --budget > 0)) break;
  }
  if (stage_ == Stage::kQueue && !reader.ScanQueue(after_id_, only_uid_, parse)) {
    stage_ = wants_ended_ ? Stage::kEnded : Stage::kDone;
  }
  if (stage_ == Stage::kEnded && !reader.ScanEnded(ended_since_, after_end_, parse)) stage_ = Stage::kDone;
}

}  // namespace sluice
