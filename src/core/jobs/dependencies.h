// The conditions that jobs wait for. Each is stored by itself and filed under what would settle it, so that a job's
// start or end costs only as much as the conditions that it does settle.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "core/jobs/namesakes.h"
#include "core/journal.h"

namespace sluice {

// A dependency, with how each of its parents stands.
struct Prerequisites {
  std::vector<pb::Condition> conditions;
  std::map<JobId, Standing> parents;
};

class Dependencies {
 public:
  struct Ref {
    JobId job;
    std::uint32_t position;
    friend auto operator<=>(const Ref&, const Ref&) = default;
  };

  Dependencies(const pb::StoredState& stored, Journal& journal);

  // In place of any that the job had. Those that go task by task are left for the caller to settle.
  void Set(const pb::Job& job, const Prerequisites& prerequisites, Time now);
  void Copy(JobId from, JobId to);
  void Drop(JobId job);
  void Settle(Ref ref, bool holds);

  // These two go around every change to a record.
  void Leave(const pb::Job& job) { namesakes_.Leave(job); }
  void Enter(const pb::Job& job);

  // Settles the conditions on all of `parent`.
  void Review(JobId parent, const Standing& standing, Time now);
  // Settles those on the record's members, one by one.
  void ReviewMembers(const pb::Job& record, Time now);
  std::vector<Ref> TaskByTaskOn(JobId array) const;

  // DEPENDENCY, DEPENDENCY_FAILED, or NO_REASON if it is free to start.
  pb::Reason VerdictOn(JobId job) const;
  std::vector<const pb::Condition*> OpenConditionsOf(JobId job) const;
  const Namesakes& namesakes() const { return namesakes_; }
  std::size_t CountFor(JobId job) const { return waiters_.contains(job) ? waiters_.at(job).conditions.size() : 0; }
  std::size_t size() const { return size_; }

  std::optional<Time> NextAlarm() const;
  // A job whose verdict may have changed.
  std::optional<JobId> TakeChanged(Time now);

 private:
  enum class Event { kStart, kEnd, kEndOfEachTask };
  struct Watch {
    JobId parent;
    Event event;
    std::uint32_t member;
    Ref ref;
    friend auto operator<=>(const Watch&, const Watch&) = default;
  };
  struct Waiter {
    std::map<std::uint32_t, pb::Condition> conditions;  // By position.
    std::size_t failures = 0;
    std::optional<std::uint32_t> singleton;
  };

  void File(const pb::Condition& condition);
  pb::Condition Unfile(Ref ref);
  void Put(const pb::Condition& condition);
  void Erase(Ref ref);
  const pb::Condition* Find(Ref ref) const;
  void Judge(Ref ref, const Standing& standing, Time now);
  std::vector<Ref> Watching(JobId parent, Event event, std::uint32_t first, std::uint32_t last) const;
  static std::vector<Watch> WatchesOf(const pb::Condition& condition);

  Journal& journal_;
  std::map<JobId, Waiter> waiters_;
  std::set<Watch> watches_;
  std::set<std::pair<Time, Ref>> delays_;
  Namesakes namesakes_;
  std::set<JobId> changed_;
  std::size_t size_ = 0;
};

}  // namespace sluice
