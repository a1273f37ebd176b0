#include "core/scheduler/timeline.h"

namespace sluice {

std::size_t Timeline::IndexAt(Time time) const {
  return static_cast<std::size_t>(std::ranges::upper_bound(steps_, time, {}, &Step::from) - steps_.begin()) - 1;
}

std::size_t Timeline::SplitAt(Time time) {
  const std::size_t index = IndexAt(time);
  if (steps_[index].from == time) return index;
  steps_.insert(steps_.begin() + static_cast<std::ptrdiff_t>(index) + 1, {time, steps_[index].counts});
  return index + 1;
}

void Timeline::JoinIfLevel(std::size_t index) {
  if (index == 0 || index >= steps_.size()) return;
  const Counts& before = steps_[index - 1].counts;
  if (!before.ExceedsAnyOf(steps_[index].counts) && !steps_[index].counts.ExceedsAnyOf(before))
    steps_.erase(steps_.begin() + static_cast<std::ptrdiff_t>(index));
}

void Timeline::Add(Interval when, const Counts& counts, int times) {
  if (when.from >= when.until) return;
  const std::size_t first = SplitAt(when.from);
  const std::size_t end = when.until == Time::max() ? steps_.size() : SplitAt(when.until);
  for (std::size_t index = first; index < end; ++index)
    steps_[index].counts.Combine(counts, [=](std::int64_t own, std::int64_t more) { return own + times * more; });
  JoinIfLevel(end);
  JoinIfLevel(first);
  last_rise_ = std::max(last_rise_, when.from);
}

void Timeline::Merge(const Timeline& other, const std::function<void(Counts&, const Counts&)>& merge) {
  for (const Step& step : other.steps_) SplitAt(step.from);
  for (Step& step : steps_) merge(step.counts, other.steps_[other.IndexAt(step.from)].counts);
  last_rise_ = steps_.back().from;
}

Counts Timeline::Peak(Interval when) const {
  const std::span<const Step> steps = StepsFrom(when.from);
  Counts peak = steps.front().counts;
  for (const Step& step : steps.subspan(1)) {
    if (step.from >= when.until || step.from > last_rise_) break;
    peak.RaiseTo(step.counts);
  }
  return peak;
}

Time Timeline::NextChange(Interval window) const {
  const std::size_t next = IndexAt(window.from) + 1;
  if (next == steps_.size()) return Time::max();
  for (std::size_t index = IndexAt(window.until - Seconds{1}) + 1; index < steps_.size(); ++index) {
    const Time reaches_it = steps_[index].from - (window.until - window.from) + Seconds{1};
    if (reaches_it >= steps_[next].from || steps_[index].from > last_rise_) break;
    if (steps_[index].counts.ExceedsAnyOf(steps_[index - 1].counts)) return reaches_it;
  }
  return steps_[next].from;
}

}  // namespace sluice
