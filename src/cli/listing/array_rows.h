// An array's waiting tasks as one row, or as one each.
#pragma once

#include <deque>
#include <vector>

#include "cli/listing/job_fields.h"

namespace sluice {

void ExpandArrays(std::vector<JobView>& jobs);
// Joins the tasks that wait in the same partitions for the same reason. The rows that it makes are kept in `joined`.
void FoldArrays(std::vector<JobView>& jobs, std::deque<pb::JobRow>& joined);

}  // namespace sluice
