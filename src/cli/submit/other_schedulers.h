// The #PBS and #BSUB lines that Slurm also obeys.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "cli/submit/job_options.h"

namespace sluice {

bool IsForeignDirective(std::string_view line);

// From {"PBS", "-N", "x"} to sbatch's words. What has no counterpart is left out, with a hint.
std::vector<std::string> TranslateDirective(std::span<const std::string> words, JobOptions& options);

}  // namespace sluice
