// A job that waits in Slurm, from its record in `scontrol show job`, its script and its variables.
#pragma once

#include "cli/import/shown_records.h"
#include "model/result.h"
#include "proto/import.pb.h"

#include <optional>

namespace sluice {

// What squeue says of it, where its user can write nothing.
struct JobOwner {
  std::uint32_t uid = 0;
  std::uint32_t gid = 0;
  std::int32_t nice = 0;
  std::string reason;
};

// Without `variables`, the job starts from its user's login environment.
Result<pb::WaitingJob::Part> ReadWaitingJob(const ShownRecord& record, const JobOwner& owner, const std::string& script,
                                            const std::optional<std::string>& variables);

}  // namespace sluice
