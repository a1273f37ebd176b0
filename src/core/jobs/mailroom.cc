#include "core/jobs/mailroom.h"

#include "model/job.h"
#include "model/text.h"

namespace sluice {
namespace {

bool IsMailedAsOne(const pb::Job& job) { return IsArray(job) && !Wants(job, MailType::kArrayTasks); }

}  // namespace

Mailroom::Mailroom(const Config& config, const pb::StoredState& stored, Journal& journal)
    : config_(config), journal_(journal) {
  for (const pb::Record& record : stored.records()) {
    if (record.kind() != pb::Record::MAILED) continue;
    mailed_[ParseNumber<std::uint32_t>(record.key()).value_or(0)] =
        ParseNumber<std::uint32_t>(record.value()).value_or(0);
  }
}

void Mailroom::Tell(const pb::Job& job, MailType type, Time now) {
  if (Wants(job, type) && (!IsComponent(job) || FirstMemberOf(job) == 0)) Send(job, type, now);
}

void Mailroom::WarnOfIdleness(const pb::Job& job, std::string figures, Time now) {
  Send(job, MailType::kIdle, now, std::move(figures));
}

void Mailroom::TellOfEnd(const pb::Job& job, const Standing* family, Time now) {
  const bool is_over = family == nullptr || family->over();
  const bool failed = IsMailedAsOne(job) ? !family->failed.empty() : job.state() != pb::COMPLETED;
  const bool is_failure = failed && job.state() != pb::CANCELLED && Wants(job, MailType::kFail);
  if (is_over || !IsMailedAsOne(job)) Tell(job, is_failure ? MailType::kFail : MailType::kEnd, now);
  if (is_over && mailed_.erase(job.family().id()) > 0)
    journal_.Erase(pb::Record::MAILED, std::to_string(job.family().id()));
}

void Mailroom::Send(const pb::Job& job, MailType type, Time now, std::string figures) {
  if (config_.mail.program.empty()) return;
  // No one has asked for a warning, so even with ARRAY_TASKS an array gets only one.
  if (IsMailedAsOne(job) || (IsArray(job) && type == MailType::kIdle)) {
    std::uint32_t& had = mailed_[job.family().id()];
    if ((had & BitOf(type)) != 0) return;
    journal_.Put(pb::Record::MAILED, std::to_string(job.family().id()), std::to_string(had |= BitOf(type)));
  }
  journal_.mails.push_back({type, job, now, IsMailedAsOne(job), std::move(figures)});
}

std::optional<TimeMark> NextMarkOf(const pb::Job& job) {
  constexpr std::pair<MailType, std::uint32_t> kMarks[] = {
      {MailType::kTime50, 50}, {MailType::kTime80, 80}, {MailType::kTime90, 90}, {MailType::kTime100, 100}};
  if (job.state() != pb::RUNNING || IsSuspended(job) || LimitOf(job).unlimited()) return std::nullopt;
  for (const auto& [type, percent] : kMarks) {
    // A start time is rounded down, hence the second.
    if (Wants(job, type) && percent > job.allocation().mailed_percent())
      return TimeMark{type, percent, UnbrokenStartOf(job) + LimitOf(job).duration() * percent / 100 + Seconds{1}};
  }
  return std::nullopt;
}

}  // namespace sluice
