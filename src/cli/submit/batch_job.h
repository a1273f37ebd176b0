// From sbatch's words to a submission.
#pragma once

#include "cli/commands.h"
#include "cli/submit/job_options.h"
#include "proto/command.pb.h"

namespace sluice {

// `options` are left as the last component's, and keep their hints even if there is a mistake. With --help or --version
// the result is empty.
OrMistake<pb::Submit> ReadBatchJob(Words words, JobOptions& options);

}  // namespace sluice
