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
  // A record, and the one task of it that is waited for, if it is only one.
  using Link = std::pair<JobId, std::optional<std::uint32_t>>;
  std::map<Link, Link> awaited_by;
  std::set<Link> followed;
  std::deque<Link> frontier;
  const Link start{JobId{job.id()}, std::nullopt};
  const auto reach = [&](const Link& waiter, const std::vector<JobId>& parents, std::optional<std::uint32_t> task) {
    for (const JobId parent : parents) {
      const Link link = parent == start.first ? start : Link{parent, task};
      if (awaited_by.emplace(link, waiter).second) frontier.push_back(link);
    }
  };
  const auto follow = [&](const Link& link, const pb::Job& waiter, pb::Condition condition) {
    if (condition.kind() == pb::Condition::SINGLETON)
      return reach(link, jobs.dependencies().namesakes().Ahead(waiter), std::nullopt);
    const JobId parent{condition.parent()};
    if (const Standing* standing = jobs.families().StandingOf(parent);
        condition.kind() == pb::Condition::AFTER_SAME_TASK && IsArray(waiter) && standing != nullptr &&
        standing->is_array && (link.second || MembersOf(waiter).size() == 1))
      condition.set_member(link.second.value_or(FirstMemberOf(waiter)));
    const auto task = condition.has_member() ? std::optional(condition.member()) : std::nullopt;
    if (followed.emplace(parent, task).second) reach(link, RecordsAwaitedBy(jobs, table, condition), task);
  };
  for (const pb::Condition& condition : prerequisites.conditions) follow(start, job, condition);
  for (; !frontier.empty() && !awaited_by.contains(start); frontier.pop_front()) {
    const Link link = frontier.front();
    const std::optional<pb::Job> next = table.Find(link.first);
    if (!next || next->state() != pb::PENDING) continue;
    if (IsComponent(*next))
      reach(link, jobs.families().RecordsOf(FamilyIdOf(*next)), std::nullopt);  // They start together.
    for (const pb::Condition* open : jobs.dependencies().OpenConditionsOf(link.first)) follow(link, *next, *open);
  }
  if (!awaited_by.contains(start)) return Ok{};

  std::deque<std::string> cycle = {LabelOf(job)};
  for (Link at = awaited_by.at(start); at != start; at = awaited_by.at(at))
    cycle.push_front(LabelOf(*table.Find(at.first)));
  constexpr std::ptrdiff_t kShownAtEachEnd = 10;
  if (std::ssize(cycle) > 2 * kShownAtEachEnd)
    *cycle.erase(cycle.begin() + kShownAtEachEnd, cycle.end() - kShownAtEachEnd) = "...";
  return Refuse(Refusal::CIRCULAR_DEPENDENCY,
                fmt::format("job {} would wait for {}", LabelOf(job), Join(cycle, ", which waits for ")));
}

}  // namespace sluice
