#include "core/jobs/families.h"

#include "model/job.h"

namespace sluice {

void Families::Leave(const pb::Job& job) {
  const auto found = job.has_family() ? families_.find(FamilyIdOf(job)) : families_.end();
  if (found == families_.end()) return;
  Family& family = found->second;
  family.records.erase({PlaceOf(job), JobId{job.id()}});
  family.placed.erase(JobId{job.id()});
  family.throttled.erase(FirstMemberOf(job));
  if (!family.throttled.empty()) eased_.insert(found->first);
}

void Families::Enter(const pb::Job& job) {
  if (!job.has_family() || HasEnded(job.state())) return;
  Family& family = families_[FamilyIdOf(job)];
  family.records.emplace(PlaceOf(job), job.id());
  if (HoldsResources(job.state())) family.placed.emplace(job.id());
}

void Families::Note(const pb::Job& job) {
  if (job.has_family()) families_[FamilyIdOf(job)].standing.Note(job);
}

void Families::ForgetIfOver(JobId id) {
  if (const Standing* standing = StandingOf(id); standing != nullptr && standing->over()) families_.erase(id);
}

const Standing* Families::StandingOf(JobId id) const {
  const auto found = families_.find(id);
  return found == families_.end() ? nullptr : &found->second.standing;
}

std::vector<JobId> Families::RecordsOf(const JobPick& pick) const {
  std::vector<JobId> ids;
  const auto found = families_.find(pick.id);
  if (found == families_.end()) return ids;
  const auto& records = found->second.records;
  const auto add = [&](std::int64_t first, std::int64_t last) {
    for (auto at = records.lower_bound({first, JobId{0}}); at != records.end() && at->first <= last; ++at)
      ids.push_back(at->second);
  };
  add(kFoldedPlace, pick.members ? kFoldedPlace : std::numeric_limits<std::int64_t>::max());
  if (!pick.members) return ids;
  for (const IndexSet::Range& range : pick.members->ranges()) add(range.first, range.last);
  return ids;
}

bool Families::TakePlace(const pb::Job& job) {
  if (!IsArray(job)) return true;
  Family& family = families_.at(FamilyIdOf(job));
  const std::uint32_t throttle = job.family().throttle();
  if (throttle == 0 || family.placed.size() < throttle) return family.placed.emplace(job.id()).second;
  family.throttled.emplace(FirstMemberOf(job), std::pair(JobId{job.id()}, throttle));
  return false;
}

bool Families::IsOverThrottle(const pb::Job& job) const {
  return job.family().throttle() > 0 && families_.at(FamilyIdOf(job)).placed.size() > job.family().throttle();
}

std::optional<JobId> Families::NextUnthrottled() {
  for (; !eased_.empty(); eased_.erase(eased_.begin())) {
    const auto found = families_.find(*eased_.begin());
    if (found == families_.end() || found->second.throttled.empty()) continue;
    const auto [id, throttle] = found->second.throttled.begin()->second;
    if (found->second.placed.size() < throttle) return id;
  }
  return std::nullopt;
}

}  // namespace sluice
