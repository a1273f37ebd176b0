#pragma once

#include "model/refusal.h"

namespace sluice {

inline constexpr std::size_t kSubmissionKeyBytes = 20;

// Checked by the command, to fail early, and by the controller, which trusts no command.
OrRefusal<> CheckJobSize(const pb::JobRequest& request, const pb::JobDetails& details);
OrRefusal<> CheckSubmissionSize(const pb::Submit& submit);

}  // namespace sluice
