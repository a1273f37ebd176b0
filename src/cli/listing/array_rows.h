// An array's waiting tasks as one row, or as one each.
#pragma once

#include <map>

#include "cli/listing/job_fields.h"
#include "model/ids.h"
#include "model/index_set.h"

namespace sluice {

using JobVisit = std::function<void(const JobView& job)>;

// Any job but a folded array is visited once, as it is.
void ForEachTask(JobView job, const JobVisit& visit);

// Joins the tasks that wait in the same partitions for the same reason.
class ArrayFolder {
 public:
  // Returns false for a job that is no waiting task, which stays a row of its own.
  bool Take(const JobView& job);
  void ForEachFold(const JobVisit& visit);

 private:
  struct Fold {
    pb::JobRow first;
    std::string cluster;
    Time now;
    std::optional<IndexSet> tasks = {};  // Once it has more than `first`.
  };
  std::map<std::tuple<JobId, pb::Reason, std::string>, Fold> folds_;
};

}  // namespace sluice
