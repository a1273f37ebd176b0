// Arrays and heterogeneous jobs. Each is a family of records that share an id, and whose members have numbers.
#pragma once

#include <optional>
#include <string>

#include "model/ids.h"
#include "model/index_set.h"
#include "model/times.h"
#include "proto/store.pb.h"

namespace sluice {

inline bool IsComponent(const pb::Job& job) { return job.family().kind() == pb::Family::COMPONENT; }
inline bool IsArray(const pb::Job& job) { return job.has_family() && !IsComponent(job); }
inline bool IsFolded(const pb::Job& job) { return job.family().kind() == pb::Family::FOLDED_TASKS; }

// A job on its own counts as a family with the one member 0.
inline JobId FamilyIdOf(const pb::Job& job) { return JobId{job.has_family() ? job.family().id() : job.id()}; }
inline IndexSet MembersOf(const pb::Job& job) {
  return job.has_family() ? IndexSet(job.family().members()) : IndexSet(0);
}
inline std::uint32_t FirstMemberOf(const pb::Job& job) {
  return job.has_family() ? job.family().members().bounds(0) : 0;
}

// By which a family's records are indexed. Folded ones come first, since they may have any member.
inline constexpr std::int64_t kFoldedPlace = -1;
inline std::int64_t PlaceOf(const pb::Job& job) { return IsFolded(job) ? kFoldedPlace : FirstMemberOf(job); }

// Under which its script and details are stored.
inline JobId SubmissionIdOf(const pb::Job& job) { return IsArray(job) ? FamilyIdOf(job) : JobId{job.id()}; }

// Makes an array's record stand for these tasks. It stays folded unless they are one.
void SetMembers(pb::Job& job, const IndexSet& members);

// "7", or "8-99%4" for folded tasks.
std::string TasksOf(const pb::Job& job);
// "42", "42_7", "42_[8-99%4]" or "42+1".
std::string LabelOf(const pb::Job& job);

struct ArraySpec {
  IndexSet tasks;
  std::uint32_t throttle = 0;
};
// "0-99:3%4"
Result<ArraySpec> ParseArraySpec(std::string_view text);

// Where each member of a family stands.
struct Standing {
  Standing() = default;
  explicit Standing(const pb::Job& job) { Note(job); }
  explicit Standing(const pb::FamilyResults& results);
  pb::FamilyResults Results(JobId id) const;

  // Moves the record's members to where its state puts them.
  void Note(const pb::Job& job);
  bool over() const { return waiting.empty() && running.empty(); }
  bool Has(std::uint32_t member) const;

  IndexSet waiting;
  IndexSet running;
  IndexSet succeeded;
  IndexSet failed;
  Time last_start;  // One that is cancelled while it waits counts as starting then.
  bool is_array = false;
};

}  // namespace sluice
