// The events that a job's owner can be mailed about.
#pragma once

#include <cstdint>

namespace sluice {

// These are stored, as bits.
enum class MailType : std::uint32_t {
  kBegin = 1 << 0,
  kEnd = 1 << 1,
  kFail = 1 << 2,
  kRequeue = 1 << 3,
  kInvalidDepend = 1 << 4,
  kStageOut = 1 << 5,
  kTime50 = 1 << 6,
  kTime80 = 1 << 7,
  kTime90 = 1 << 8,
  kTime100 = 1 << 9,
  kArrayTasks = 1 << 10,  // No event: each task of an array counts as a job.
  kIdle = 1 << 11,        // The site asks for it, not the job.
};

}  // namespace sluice
