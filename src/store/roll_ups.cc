#include "store/roll_ups.h"

#include <algorithm>

#include "model/tres_list.h"

namespace sluice {

void RollUps::Add(Sums& sums, Slot slot, std::int64_t seconds) {
  const auto [sum, added] = sums.try_emplace(std::move(slot));
  sum->second += seconds;
  size_ += added ? 1 : 0;
}

void RollUps::AddSpans(const pb::Job& job) {
  // A clock that was set forward by years must not make a row for each of their hours.
  constexpr std::int64_t kLongestRun = kHour * 24 * 365 * 3;
  const std::int64_t end = job.outcome().end_time();
  const std::int64_t start = std::max(job.allocation().start_time(), end - kLongestRun);
  if (!job.has_allocation() || end <= start) return;
  Sums& sums = by_holder_[{job.request().account(), job.user()}];
  for (const auto& [tres, count] : ParseTresList(job.allocation().tres())) {
    for (const std::int64_t span : kRollUpSpans) {
      for (std::int64_t from = start / span * span; from < end; from += span) {
        Add(sums, {span, from, std::string(tres)},
            static_cast<std::int64_t>(count) * (std::min(end, from + span) - std::max(start, from)));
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
  Add(by_holder_[Holder(account, user)], Slot(0, 0, tres), seconds);
}

void RollUps::CopyTo(google::protobuf::RepeatedPtrField<pb::RollUp>& rows) const {
  const int before = rows.size();
  for (const auto& [holder, sums] : by_holder_) {
    for (const auto& [slot, seconds] : sums) {
      pb::RollUp& row = *rows.Add();
      row.set_span_seconds(std::get<0>(slot));
      row.set_start_time(std::get<1>(slot));
      row.set_account(holder.first);
      row.set_user(holder.second);
      row.set_tres(std::get<2>(slot));
      row.set_seconds(seconds);
    }
  }
  std::stable_sort(rows.pointer_begin() + before, rows.pointer_end(), [](const pb::RollUp* a, const pb::RollUp* b) {
    return std::pair(a->span_seconds(), a->start_time()) < std::pair(b->span_seconds(), b->start_time());
  });
}

}  // namespace sluice
