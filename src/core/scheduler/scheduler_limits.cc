// Keeping the jobs that a limit holds back out of the scheduler's way, until that limit may have eased.
#include "core/scheduler/scheduler.h"

namespace sluice {

Scheduler::Outcome Scheduler::HoldBack(const Ticket& ticket, std::span<const Entrant> entrants, const Bound& bound,
                                       Time now) {
  Class& of_class = ticket.of_class->second;
  Await(of_class, bound, now);
  // These have no footprint that says how large or long they are.
  if (entrants.size() > 1 || (bound.counts_time() && entrants.front().job.request().deadline() != 0))
    return Outcome::kWaits;
  if (bound.bars_larger()) {
    of_class.waiting.Bar(BarFor(bound, FootprintIn(ticket)));
    return Outcome::kBarred;
  }
  of_class.set_aside.emplace(ticket.position, FootprintIn(ticket));
  of_class.waiting.Erase(ticket.position);
  return Outcome::kLeftTheLine;
}

Scheduler::Outcome Scheduler::NoteOverrun(const Ticket& ticket, const Bound& bound, Time now) {
  Class& of_class = ticket.of_class->second;
  Await(of_class, bound, now);
  if (components_.contains(ticket.position.job) || !bound.bars_larger()) return Outcome::kWaits;
  Footprint bar = FootprintIn(ticket);
  if (!bound.counts_time()) bar.Set(Footprint::kMinutes, 0);
  of_class.waiting.Bar(bar);
  of_class.overruns.push_back({bar, bound.reason});
  overrun_.insert(&of_class);
  return Outcome::kWaits;
}

void Scheduler::Await(Class& of_class, const Bound& bound, Time now) {
  constexpr Seconds kEasingPeriod{30};
  if (bound.meter == nullptr) return;
  of_class.awaited.insert(bound.meter);
  awaited_.emplace(bound.meter, &of_class);
  if (!bound.counts_time()) return;
  easing_.insert(bound.meter);
  next_easing_ = std::min(next_easing_, now + kEasingPeriod);
}

void Scheduler::LiftBars(Class& of_class) {
  for (const Meter* meter : std::exchange(of_class.awaited, {})) awaited_.erase({meter, &of_class});
  of_class.waiting.LiftBars();
  of_class.overruns.clear();
  overrun_.erase(&of_class);
}

void Scheduler::FollowLedger(Time now) {
  std::set<const Meter*> eased = ledger_.TakeEased();
  if (next_easing_ <= now) {
    eased.merge(std::exchange(easing_, {}));
    next_easing_ = Time::max();
  }
  for (const Meter* meter : eased) {
    for (auto at = awaited_.lower_bound({meter, nullptr}); at != awaited_.end() && at->first == meter;
         at = awaited_.lower_bound({meter, nullptr})) {
      Reconsider();
      LiftBars(*at->second);
    }
  }
  if (std::exchange(edition_, ledger_.edition()) == ledger_.edition()) return;
  easing_.clear();
  for (Queue& queue : queues_) {
    for (auto& [key, of_class] : queue.classes) {
      LiftBars(of_class);
      for (const auto& [position, footprint] : std::exchange(of_class.set_aside, {}))
        of_class.waiting.Insert(position, footprint);
    }
  }
  Reconsider();
}

// A job that has started may have used up what a planned job's limit left, and nodes must not be kept idle for that.
void Scheduler::ReviewLimitedPlans(Time now) {
  for (auto& [leader, booking] : bookings_) {
    if (stale_ || booking.ticket.of_class->second.tab->terms->bounds.empty()) continue;
    std::vector<Entrant> entrants = EntrantsOf(booking.ticket, now);
    if (Compliance(config_, *ledger_.index(), entrants, now).CertainBreach() != nullptr) Reconsider();
  }
}

}  // namespace sluice
