#include "model/mail_types.h"

#include "model/limits.h"
#include "model/text.h"

namespace sluice {
namespace {

constexpr MailTypeName kMailTypes[] = {
    {MailType::kInvalidDepend, "INVALID_DEPEND", 1024, "MAIL_INVALID_DEPEND", "Invalid dependency"},
    {MailType::kBegin, "BEGIN", 1, "MAIL_JOB_BEGIN", "Began"},
    {MailType::kEnd, "END", 2, "MAIL_JOB_END", "Ended"},
    {MailType::kFail, "FAIL", 4, "MAIL_JOB_FAIL", "Failed"},
    {MailType::kRequeue, "REQUEUE", 8, "MAIL_JOB_REQUEUE", "Requeued"},
    {MailType::kStageOut, "STAGE_OUT", 256, "MAIL_JOB_STAGE_OUT"},
    {MailType::kTime100, "TIME_LIMIT", 16, "MAIL_JOB_TIME100", "Reached time limit"},
    {MailType::kTime90, "TIME_LIMIT_90", 32, "MAIL_JOB_TIME90", "Reached 90% of time limit"},
    {MailType::kTime80, "TIME_LIMIT_80", 64, "MAIL_JOB_TIME80", "Reached 80% of time limit"},
    {MailType::kTime50, "TIME_LIMIT_50", 128, "MAIL_JOB_TIME50", "Reached 50% of time limit"},
    {MailType::kArrayTasks, "ARRAY_TASKS", 512, "MAIL_ARRAY_TASKS"},
};
constexpr MailTypeName kIdleMail{.type = MailType::kIdle, .event = "Is mostly idle"};

}  // namespace

std::span<const MailTypeName> MailTypeNames() { return kMailTypes; }

const MailTypeName& NameOf(MailType type) {
  return type == MailType::kIdle ? kIdleMail : *std::ranges::find(kMailTypes, type, &MailTypeName::type);
}

std::uint32_t MailTypesIn(const pb::JobDetails& details) {
  std::uint32_t bits = 0;
  for (const MailTypeName& row : kMailTypes) bits |= Contains(details.mail_types(), row.name) ? BitOf(row.type) : 0;
  return bits;
}

bool IsMailAddress(std::string_view text) {
  const auto is_plain = [](unsigned char c) { return c < 0x80 && (std::isalnum(c) != 0 || c == '_'); };
  const auto is_allowed = [&](char c) {
    return is_plain(static_cast<unsigned char>(c)) || Contains(std::string_view(".+-@"), c);
  };
  return text.size() <= kMaxNameBytes && std::ranges::all_of(Split(text, ','), [&](std::string_view one) {
           return !one.empty() && is_plain(static_cast<unsigned char>(one.front())) &&
                  std::ranges::all_of(one, is_allowed);
         });
}

}  // namespace sluice
