// How much of one node is taken at each time to come.
//
//   cores   ┌────────┐        ┌──────┐
//     taken │ running└──┐     │ plan │       A job may start at t if, beside the peak from t to its end,
//           │ jobs      └─────┘      └────   there is room for it.
//          now          t
#pragma once

#include "core/nodes/node_use.h"

namespace sluice {

class Timeline {
 public:
  struct Step {
    Time from;
    Counts counts;
  };

  Timeline() : steps_{{Time::min(), {}}} {}
  // The first is from Time::min(), and each has no more than the one before.
  explicit Timeline(std::vector<Step> falling) : steps_(std::move(falling)) {}

  // With `times` -1, it takes back what was added.
  void Add(Interval when, const Counts& counts, int times = 1);
  void Merge(const Timeline& other, const std::function<void(Counts& own, const Counts& theirs)>& merge);

  Counts Peak(Interval when) const;
  // The first is the one in force at that time.
  std::span<const Step> StepsFrom(Time time) const { return std::span(steps_).subspan(IndexAt(time)); }
  // If `window` is moved later, the first start at which its peak may be another. Time::max() if there is none.
  Time NextChange(Interval window) const;
  Time last_change() const { return steps_.back().from; }
  // Nothing more is taken after this.
  Time last_rise() const { return last_rise_; }

 private:
  std::size_t IndexAt(Time time) const;
  std::size_t SplitAt(Time time);
  void JoinIfLevel(std::size_t index);

  std::vector<Step> steps_;
  Time last_rise_ = Time::min();
};

}  // namespace sluice
