// The events that a job's owner can be mailed about.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "proto/job.pb.h"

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

struct MailTypeName {
  MailType type;
  std::string_view name;    // As --mail-type takes it.
  std::uint32_t slurm_bit;  // As job_submit.lua sees it.
  std::string_view lua_name;
  std::string_view event;  // As a subject has it.
};

// In the order in which they are shown.
std::span<const MailTypeName> MailTypeNames();
const MailTypeName& NameOf(MailType type);

constexpr std::uint32_t BitOf(MailType type) { return static_cast<std::uint32_t>(type); }
std::uint32_t MailTypesIn(const pb::JobDetails& details);
inline bool Wants(const pb::Job& job, MailType type) { return (job.mail_types() & BitOf(type)) != 0; }

// One or more, with commas, that no mailer could take for an option, a file or a command.
bool IsMailAddress(std::string_view text);

}  // namespace sluice
