#include "core/jobs/prerequisites.h"

#include <fmt/core.h>

#include <deque>

#include "model/text.h"

namespace sluice {
namespace {

// Every task that is let go gets a copy of the list.
constexpr std::size_t kMostBesideTaskByTask = 64;

std::optional<Standing> StandingOf(const Jobs& jobs, const JobTable& table, JobId id, const History& history) {
  if (const Standing* family = jobs.families().StandingOf(id)) return *family;
  if (const std::optional<pb::Job> job = table.Find(id)) {
    Standing alone(*job);
    alone.is_array = false;  // A task that is named by its own id.
    return alone;
  }
  const auto ended = history.standings.find(id);
  return ended == history.standings.end() ? std::nullopt : ended->second;
}

std::vector<JobId> RecordsAwaitedBy(const Jobs& jobs, const JobTable& table, const pb::Condition& condition) {
  JobPick pick{JobId{condition.parent()}};
  if (jobs.families().StandingOf(pick.id) == nullptr) return {pick.id};
  if (!condition.has_member()) return jobs.families().RecordsOf(pick);
  pick.members = IndexSet(condition.member());
  std::vector<JobId> ids = jobs.families().RecordsOf(pick);
  std::erase_if(ids, [&](JobId id) { return pick.Among(*table.Find(id)).empty(); });
  return ids;
}

}  // namespace

OrRefusal<Prerequisites> FindPrerequisites(const Jobs& jobs, const JobTable& table,
                                           std::vector<pb::Condition> conditions, const History& history) {
  Prerequisites found{std::move(conditions)};
  for (const pb::Condition& condition : found.conditions) {
    if (condition.kind() == pb::Condition::SINGLETON) continue;
    if (condition.kind() == pb::Condition::AFTER_SAME_TASK && found.conditions.size() > kMostBesideTaskByTask) {
      return Refuse(Refusal::INVALID_DEPENDENCY,
                    fmt::format("a list with aftercorr may name at most {} jobs", kMostBesideTaskByTask));
    }
    const JobId id{condition.parent()};
    if (!found.parents.contains(id)) {
      std::optional<Standing> standing = StandingOf(jobs, table, id, history);
      if (!standing) return Refuse(Refusal::INVALID_DEPENDENCY, fmt::format("there has been no job {}", id.value()));
      found.parents.emplace(id, *std::move(standing));
    }
    if (const Standing& parent = found.parents.at(id);
        condition.has_member() && !(parent.is_array && parent.Has(condition.member())))
      return Refuse(Refusal::INVALID_DEPENDENCY, fmt::format("job {} has no task {}", id.value(), condition.member()));
  }
  return found;
}

OrRefusal<> CheckNoCycle(const Jobs& jobs, const JobTable& table, const pb::Job& job,
                         const Prerequisites& prerequisites) {
  const JobId start{job.id()};
  std::map<JobId, JobId> awaited_by;
  std::set<std::pair<std::uint32_t, std::int64_t>> followed;
  std::deque<JobId> frontier;
  const auto reach = [&](const pb::Job& waiter, const std::vector<JobId>& parents) {
    for (const JobId parent : parents) {
      if (awaited_by.emplace(parent, waiter.id()).second) frontier.push_back(parent);
    }
  };
  const auto follow = [&](const pb::Job& waiter, const pb::Condition& condition) {
    if (condition.kind() == pb::Condition::SINGLETON)
      return reach(waiter, jobs.dependencies().namesakes().Ahead(waiter));
    if (followed.emplace(condition.parent(), condition.has_member() ? std::int64_t{condition.member()} : -1).second)
      reach(waiter, RecordsAwaitedBy(jobs, table, condition));
  };
  for (const pb::Condition& condition : prerequisites.conditions) follow(job, condition);
  for (; !frontier.empty() && !awaited_by.contains(start); frontier.pop_front()) {
    const std::optional<pb::Job> next = table.Find(frontier.front());
    if (!next || next->state() != pb::PENDING) continue;
    if (IsComponent(*next)) reach(*next, jobs.families().RecordsOf(FamilyIdOf(*next)));  // They start together.
    for (const pb::Condition* open : jobs.dependencies().OpenConditionsOf(frontier.front())) follow(*next, *open);
  }
  if (!awaited_by.contains(start)) return Ok{};

  std::deque<std::string> cycle = {LabelOf(job)};
  for (JobId at = awaited_by.at(start); at != start; at = awaited_by.at(at)) cycle.push_front(LabelOf(*table.Find(at)));
  constexpr std::ptrdiff_t kShownAtEachEnd = 10;
  if (std::ssize(cycle) > 2 * kShownAtEachEnd)
    *cycle.erase(cycle.begin() + kShownAtEachEnd, cycle.end() - kShownAtEachEnd) = "...";
  return Refuse(Refusal::CIRCULAR_DEPENDENCY,
                fmt::format("job {} would wait for {}", LabelOf(job), Join(cycle, ", which waits for ")));
}

}  // namespace sluice
