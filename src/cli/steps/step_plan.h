// From srun's words and environment to what it asks for.
#pragma once

#include "cli/commands.h"
#include "cli/submit/job_options.h"

namespace sluice {

struct StepPlan {
  JobOptions options{.command = JobOptions::Command::kSrun};  // Its `step` is complete but for the job and the key.
  Environment environment;                                    // For the tasks.
  std::vector<pb::Program> programs;
  std::string program_file;  // With --multi-prog.
  std::optional<pb::TaskLaunch::Mpi> mpi;
  std::string warning;
};

// The plan comes with the options that it inherits, and keeps its hints even if there is a mistake. With --help,
// --version or --mpi=list nothing more is read.
OrMistake<> ReadStepPlan(Words words, Environment environment, StepPlan& plan);

}  // namespace sluice
