#include "cli/listing/array_rows.h"

#include <map>

#include "model/family.h"
#include "model/job.h"

namespace sluice {

void ExpandArrays(std::vector<JobView>& jobs) {
  std::vector<JobView> expanded;
  for (const JobView& view : jobs) {
    if (!IsFolded(view.job())) {
      expanded.push_back(view);
      continue;
    }
    MembersOf(view.job()).ForEach([&](std::uint32_t task) { expanded.emplace_back(view).task = task; });
  }
  jobs = std::move(expanded);
}

void FoldArrays(std::vector<JobView>& jobs, std::deque<pb::JobRow>& joined) {
  std::map<std::tuple<JobId, pb::Reason, std::string>, std::vector<JobView>> alike;
  std::erase_if(jobs, [&](const JobView& view) {
    const bool folds = IsArray(view.job()) && view.job().state() == pb::PENDING;
    if (folds) alike[{FamilyIdOf(view.job()), view.row->reason(), PartitionsOf(view.job())}].push_back(view);
    return folds;
  });
  for (const auto& [key, views] : alike) {
    JobView& first = jobs.emplace_back(views.front());
    if (views.size() == 1) continue;
    IndexSet tasks;
    for (const JobView& view : views) tasks.Add(MembersOf(view.job()));
    SetMembers(*joined.emplace_back(*first.row).mutable_job(), tasks);
    first.row = &joined.back();
  }
}

}  // namespace sluice
