// What a party's limits leave to one more job, at one moment. A start, a refusal and a listing all ask it.
#pragma once

#include "core/accounts/terms.h"

namespace sluice {

// Slurm counts a job without a time limit as one of a year.
Seconds CountedLength(TimeLimit limit);

class Allowance {
 public:
  // As if no job ran or ever had.
  explicit Allowance(std::shared_ptr<const Terms> terms);
  // For the core's thread. What it makes can be read on any.
  Allowance(std::shared_ptr<const Terms> terms, Time now);

  // The job would be on so many nodes that the meter holds already.
  void ShareNodes(const std::function<double(const Meter&)>& shared);
  // Before it is placed: as many of its nodes as could be are such.
  void ShareUpTo(double nodes);
  // Another job, under `other` terms, starts along with it.
  void Deduct(const Terms& other, const Amounts& amounts, TimeLimit time);

  // The first limit that the job would break, if any. Limits on submissions are not looked at.
  const Bound* Breach(const Amounts& amounts, TimeLimit time) const;
  TimeLimit LongestRun(const Amounts& amounts, bool within_budgets) const;
  double RoomUnder(const Bound& bound) const {
    return bound.value - taken_[static_cast<std::size_t>(&bound - terms_->bounds.data())];
  }

 private:
  // For each second, if the bound counts time.
  double NeedOf(const Bound& bound, const Amounts& amounts) const;
  bool Breaks(const Bound& bound, const Amounts& amounts, TimeLimit time) const;

  std::shared_ptr<const Terms> terms_;
  std::vector<double> taken_;  // For each bound.
};

}  // namespace sluice
