#include "core/accounts/allowance.h"

#include <cmath>

#include "model/text.h"

namespace sluice {
namespace {

using enum Bound::Measure;

constexpr double kSlack = 1e-3;

double TakenUnder(const Bound& bound, bool safe, Time now) {
  switch (bound.measure) {
    case kFairShare:
      return bound.value - bound.meter->fair_share;
    case kHeld:
      return bound.meter->Held(bound.tres);
    case kPromised:
      return bound.meter->Promised(bound.tres, now);
    case kSpent:
      return bound.meter->used.At(bound.tres, now) + (safe ? bound.meter->Promised(bound.tres, now) : 0);
    default:
      return 0;
  }
}

}  // namespace

Seconds CountedLength(TimeLimit limit) { return limit.unlimited() ? std::chrono::days{365} : limit.duration(); }

Allowance::Allowance(std::shared_ptr<const Terms> terms) : terms_(std::move(terms)), taken_(terms_->bounds.size()) {}

Allowance::Allowance(std::shared_ptr<const Terms> terms, Time now) : terms_(std::move(terms)) {
  taken_.reserve(terms_->bounds.size());
  for (const Bound& bound : terms_->bounds) taken_.push_back(TakenUnder(bound, terms_->safe, now));
}

void Allowance::ShareNodes(const std::function<double(const Meter&)>& shared) {
  for (std::size_t at = 0; const Bound& bound : terms_->bounds) {
    if (bound.measure == kHeld && bound.tres == TresIndex::kNodes) taken_[at] -= shared(*bound.meter);
    ++at;
  }
}

void Allowance::ShareUpTo(double nodes) {
  for (std::size_t at = 0; const Bound& bound : terms_->bounds) {
    if (bound.measure == kHeld && bound.tres == TresIndex::kNodes) taken_[at] -= std::min(taken_[at], nodes);
    ++at;
  }
}

void Allowance::Deduct(const Terms& other, const Amounts& amounts, TimeLimit time) {
  for (std::size_t at = 0; const Bound& bound : terms_->bounds) {
    const bool adds_up =
        bound.measure == kHeld || bound.measure == kPromised || (bound.measure == kSpent && terms_->safe);
    if (adds_up && std::ranges::count(other.bounds, bound.meter, &Bound::meter) > 0)
      taken_[at] +=
          NeedOf(bound, amounts) * (bound.counts_time() ? static_cast<double>(CountedLength(time).count()) : 1);
    ++at;
  }
}

double Allowance::NeedOf(const Bound& bound, const Amounts& amounts) const {
  const double amount = amounts[bound.tres];
  if (bound.measure == kPerNode) return amount / std::max(amounts[TresIndex::kNodes], 1.0);
  return bound.counts_time() && bound.tres != TresIndex::kJobs ? amount * terms_->planned_factor : amount;
}

bool Allowance::Breaks(const Bound& bound, const Amounts& amounts, TimeLimit time) const {
  const double room = RoomUnder(bound);
  if (bound.measure == kClosed || bound.measure == kSubmitted) return bound.measure == kClosed;
  if (bound.measure == kFairShare) return room < bound.value;
  if (bound.measure == kLeast) return amounts[bound.tres] < bound.value;
  if (amounts[bound.tres] == 0) return false;
  if (bound.measure == kSpent && room < kSlack) return true;
  if (bound.measure == kSpent && !terms_->safe) return false;
  const Seconds length = bound.measure == kPerJobTime ? time.duration() : CountedLength(time);
  return NeedOf(bound, amounts) * (bound.counts_time() ? static_cast<double>(length.count()) : 1) > room + kSlack;
}

const Bound* Allowance::Breach(const Amounts& amounts, TimeLimit time) const {
  const auto found =
      std::ranges::find_if(terms_->bounds, [&](const Bound& bound) { return Breaks(bound, amounts, time); });
  return found == terms_->bounds.end() ? nullptr : &*found;
}

TimeLimit Allowance::LongestRun(const Amounts& amounts, bool within_budgets) const {
  double minutes = TimeLimit::Unlimited().minutes();
  for (const Bound& bound : terms_->bounds) {
    if (!bound.counts_time() || (bound.measure == kSpent && !(within_budgets && terms_->safe))) continue;
    if (const double need = NeedOf(bound, amounts); need > 0)
      minutes = std::clamp((RoomUnder(bound) + kSlack) / need / 60, 0.0, minutes);
  }
  return TimeLimit{static_cast<std::uint32_t>(minutes)};
}

}  // namespace sluice
