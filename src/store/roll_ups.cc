#include "store/roll_ups.h"

#include "model/tres_list.h"

namespace sluice {

void RollUps::AddSpans(const pb::Job& job) {
  // A clock that was set forward by years must not make a row for each of their hours.
  constexpr std::int64_t kLongestRun = kHour * 24 * 365 * 3;
  const std::int64_t end = job.outcome().end_time();
  const std::int64_t start = std::max(job.allocation().start_time(), end - kLongestRun);
  if (!job.has_allocation() || end <= start) return;
  for (const auto& [tres, count] : ParseTresList(job.allocation().tres())) {
    for (const std::int64_t span : kRollUpSpans) {
      for (std::int64_t from = start / span * span; from < end; from += span) {
        seconds_[{span, from, job.request().account(), job.user(), std::string(tres)}] +=
            static_cast<std::int64_t>(count) * (std::min(end, from + span) - std::max(start, from));
      }
    }
  }
}

void RollUps::AddWithin(const pb::Job& job, std::int64_t since, std::int64_t until) {
  if (job.outcome().end_time() != 0) until = std::min(until, job.outcome().end_time());
  const std::int64_t seconds = until - std::max(since, job.allocation().start_time());
  if (!job.has_allocation() || seconds <= 0) return;
  for (const auto& [tres, count] : ParseTresList(job.allocation().tres()))
    Add(job.request().account(), job.user(), tres, static_cast<std::int64_t>(count) * seconds);
}

void RollUps::Add(std::string_view account, std::string_view user, std::string_view tres, std::int64_t seconds) {
  seconds_[Key(0, 0, account, user, tres)] += seconds;
}

void RollUps::CopyTo(google::protobuf::RepeatedPtrField<pb::RollUp>& rows) const {
  for (const auto& [key, seconds] : seconds_) {
    pb::RollUp& row = *rows.Add();
    row.set_span_seconds(std::get<0>(key));
    row.set_start_time(std::get<1>(key));
    row.set_account(std::get<2>(key));
    row.set_user(std::get<3>(key));
    row.set_tres(std::get<4>(key));
    row.set_seconds(seconds);
  }
}

}  // namespace sluice
