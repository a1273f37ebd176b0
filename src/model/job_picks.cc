#include "model/job_picks.h"

#include <fmt/core.h>

#include "model/limits.h"
#include "model/text.h"

namespace sluice {

Result<JobPick> JobPick::Parse(std::string_view text) {
  const Error unreadable{Excerpt(text), "write a job's id, as in 42, 42_7, '42_[1-9]' or 42+1"};
  std::string_view rest = text;
  const auto id = ParseNumber<std::uint32_t>(ConsumeAny(rest, kDigits));
  if (id.value_or(0) == 0) return unreadable;
  JobPick pick{JobId{*id}, std::nullopt, std::string(text)};
  if (rest.empty() || rest == "_*") return pick;
  if (!Consume(rest, "_") && !Consume(rest, "+")) return unreadable;
  Result<ArraySpec> spec = ParseArraySpec(rest);  // What squeue prints may be pasted, with its throttle.
  if (!spec) return Error{Excerpt(text), spec.error().message};
  pick.members = std::move(spec->tasks);
  return pick;
}

IndexSet JobPick::Among(const pb::Job& job) const {
  if (!members) return id == FamilyIdOf(job) || id.value() == job.id() ? MembersOf(job) : IndexSet();
  return job.has_family() && id == FamilyIdOf(job) ? MembersOf(job).Within(*members) : IndexSet();
}

std::vector<std::string> SplitJobList(std::string_view list) {
  std::vector<std::string> items;
  bool open = false;
  for (const std::string& item : SplitList(list)) {
    open ? void(items.back() += "," + item) : items.push_back(item);
    open = (open || Contains(item, '[')) && !Contains(item, ']');
  }
  return items;
}

Result<JobPicks> JobPicks::Parse(const google::protobuf::RepeatedPtrField<std::string>& texts) {
  const Error too_many{fmt::format("one command may name at most {} jobs, tasks and ranges", kMaxJobsNamed)};
  std::map<JobId, std::vector<JobPick>> named;
  std::size_t ranges = 0;
  for (const std::string& text : texts) {
    JobPick pick = TRY(JobPick::Parse(text));
    if ((ranges += pick.members ? pick.members->ranges().size() : 1) > kMaxJobsNamed) return too_many;
    named[pick.id].push_back(std::move(pick));
  }
  JobPicks picks;
  for (auto& [id, alike] : named) {
    // The whole comes first, and the parts in order, so that each is added at the end.
    std::ranges::sort(alike, {}, [](const JobPick& pick) { return pick.members ? pick.members->first() + 1 : 0; });
    if (alike.size() > 1 && alike.front().members) {
      IndexSet all;
      for (const JobPick& pick : alike) {
        if (pick.members->step() == 1) {
          all.Add(*pick.members);
        } else if ((ranges += pick.members->size()) <= kMaxJobsNamed) {
          pick.members->ForEach([&](std::uint32_t member) { all.Add(IndexSet(member)); });
        } else {
          return too_many;
        }
      }
      alike.front() = {id, all, fmt::format("{}_[{}]", id.value(), all.Format())};
    }
    picks.picks_.emplace(id, std::move(alike.front()));
  }
  return picks;
}

IndexSet JobPicks::Among(const pb::Job& job) const {
  IndexSet named;
  for (const JobId id : {FamilyIdOf(job), JobId{job.id()}}) {
    if (const auto found = picks_.find(id); found != picks_.end()) named.Add(found->second.Among(job));
  }
  return named;
}

}  // namespace sluice
