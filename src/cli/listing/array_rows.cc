#include "cli/listing/array_rows.h"

#include "model/family.h"
#include "model/job.h"

namespace sluice {

void ForEachTask(JobView job, const JobVisit& visit) {
  if (!IsFolded(job.job())) return visit(job);
  MembersOf(job.job()).ForEach([&](std::uint32_t task) {
    job.task = task;
    visit(job);
  });
}

bool ArrayFolder::Take(const JobView& job) {
  if (!IsArray(job.job()) || job.job().state() != pb::PENDING) return false;
  const auto [entry, is_first] =
      folds_.try_emplace({FamilyIdOf(job.job()), job.row->reason(), PartitionsOf(job.job())});
  Fold& fold = entry->second;
  if (is_first) {
    fold = {*job.row, *job.cluster, job.now};
    return true;
  }
  if (!fold.tasks) fold.tasks = MembersOf(fold.first.job());
  fold.tasks->Add(MembersOf(job.job()));
  return true;
}

void ArrayFolder::ForEachFold(const JobVisit& visit) {
  for (auto& [key, fold] : folds_) {
    if (fold.tasks) SetMembers(*fold.first.mutable_job(), *fold.tasks);
    visit({&fold.first, &fold.cluster, fold.now});
  }
}

}  // namespace sluice
