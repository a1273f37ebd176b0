#include "core/accounts/meter.h"

#include <cmath>
#include <numbers>

namespace sluice {
namespace {

double InSeconds(Seconds time) { return static_cast<double>(time.count()); }

}  // namespace

Accrual::Accrual(Seconds half_life, bool billing_decays)
    : decay_(half_life > Seconds{0} ? std::numbers::ln2 / InSeconds(half_life) : 0), billing_decays_(billing_decays) {}

double Accrual::LeftAfter(std::size_t tres, Seconds time) const {
  return time > Seconds{0} ? std::exp(-DecayOf(tres) * InSeconds(time)) : 1;
}

double Accrual::GatheredIn(std::size_t tres, Seconds time) const {
  if (time <= Seconds{0}) return 0;
  return DecayOf(tres) > 0 ? -std::expm1(-DecayOf(tres) * InSeconds(time)) / DecayOf(tres) : InSeconds(time);
}

double Accrual::At(std::size_t tres, Time now) const {
  constexpr double kRoundingDust = 1e-6;
  const double seconds = seconds_[tres] * LeftAfter(tres, now - as_of_) + rate_[tres] * GatheredIn(tres, now - as_of_);
  return seconds > kRoundingDust ? seconds : 0;
}

void Accrual::Advance(Time now) {
  if (now <= as_of_) return;
  for (std::size_t tres = std::max(seconds_.size(), rate_.size()); tres-- > 0;) seconds_.Set(tres, At(tres, now));
  as_of_ = now;
}

void Accrual::AddSpent(const Amounts& seconds, Time then, Time now) {
  Advance(now);
  for (std::size_t tres = seconds.size(); tres-- > 0;)
    seconds_.Set(tres, seconds_[tres] + seconds[tres] * LeftAfter(tres, now - then));
}

void Accrual::AddRun(const Amounts& rate, double times, Time start, Time end, Time now) {
  if (end <= start) return;
  Amounts seconds;
  for (std::size_t tres = rate.size(); tres-- > 0;)
    seconds.Set(tres, rate[tres] * times * GatheredIn(tres, end - start));
  AddSpent(seconds, end, now);
}

void Accrual::AddRate(const Amounts& rate, double times, Time now) {
  constexpr double kRoundingDust = 1e-9;
  Advance(now);
  rate_.Add(rate, times);
  for (std::size_t tres = 0; tres < rate_.size(); ++tres) {
    if (rate_[tres] < kRoundingDust) rate_.Set(tres, 0);
  }
}

void Meter::Count(const Holding& holding, int times, Time since, Time now) {
  if (held_[TresIndex::kJobs] == 0) {
    origin_ = now;
    ends_ = {};
  }
  held_.Add(holding.amounts, times);
  const double weight = times * holding.usage_factor;
  used.AddRun(holding.amounts, weight, std::max(holding.start, since), now, now);
  used.AddRate(holding.amounts, weight, now);
  ends_.Add(holding.amounts, weight * InSeconds(holding.end - origin_));
  if (!counts_nodes_) return;
  for (const NodeId node : holding.nodes) {
    if ((jobs_on_[node] += times) == 0) jobs_on_.erase(node);
  }
}

void Meter::Renumber(std::span<const std::optional<NodeId>> new_ids) {
  std::unordered_map<NodeId, int> old = std::exchange(jobs_on_, {});
  jobs_on_.reserve(old.size());
  while (!old.empty()) {
    auto entry = old.extract(old.begin());
    if (const std::optional<NodeId> id = new_ids[entry.key().value()]) {
      entry.key() = *id;
      jobs_on_.insert(std::move(entry));
    }
  }
}

double Meter::Promised(std::size_t tres, Time now) const {
  const double rate = used.RateOf(tres);
  return rate > 0 ? std::max(ends_[tres] - rate * InSeconds(now - origin_), 0.0) : 0;
}

}  // namespace sluice
