// The numbers by which a job_submit.lua refuses a job.
#pragma once

#include <span>

#include "model/refusal.h"

namespace sluice {

struct SlurmError {
  std::string_view name;
  std::int64_t number;
  Refusal::Code code;
  std::string_view wording = {};  // Where the code has none of its own.
};

inline constexpr std::int64_t kMissingTimeLimit = 8000;

std::span<const SlurmError> SlurmErrors();
// One that is not among them may be an errno.
Refusal RefusalNumbered(std::int64_t number);

}  // namespace sluice
