// The arrays and heterogeneous jobs that have not ended: their records, how they stand, and arrays' throttles.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "model/job_picks.h"

namespace sluice {

class Families {
 public:
  void Restore(JobId id, const Standing& standing) { families_.try_emplace(id, Family{standing}); }

  // These two go around every change to a record. They and Note ignore a job that has no family.
  void Leave(const pb::Job& job);
  void Enter(const pb::Job& job);
  // The record's members have a new state.
  void Note(const pb::Job& job);
  void ForgetIfOver(JobId id);

  // Null if there is no such family.
  const Standing* StandingOf(JobId id) const;
  // Those that may hold what the pick names, folded ones first and then by member.
  std::vector<JobId> RecordsOf(const JobPick& pick) const;
  std::vector<JobId> RecordsOf(JobId id) const { return RecordsOf(JobPick{id}); }

  // A throttle is a number of places. A task that runs has one, and so does a record that is in line to start.
  // Returns whether the job has one now. If not, it is named by NextUnthrottled once one is free.
  bool TakePlace(const pb::Job& job);
  bool IsOverThrottle(const pb::Job& job) const;
  bool has_work() const { return !eased_.empty(); }
  std::optional<JobId> NextUnthrottled();

 private:
  struct Family {
    Standing standing;
    std::set<std::pair<std::int64_t, JobId>> records;  // By PlaceOf.
    std::set<JobId> placed;
    std::map<std::uint32_t, std::pair<JobId, std::uint32_t>> throttled;  // By first member, with its throttle.
  };

  std::map<JobId, Family> families_;
  std::set<JobId> eased_;  // Where a place may have come free.
};

}  // namespace sluice
