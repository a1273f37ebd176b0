#include "core/scheduler/rehearsal.h"

#include "core/scheduler/preemption.h"

namespace sluice {

Scheduler::Rehearsal::Rehearsal(Scheduler& scheduler, std::span<const std::pair<pb::Job, PartitionId>> parts,
                                bool is_changed, Time now)
    : scheduler_(scheduler), planner_(scheduler.config_, scheduler.nodes_, scheduler.forecast_, now) {
  const Config& config = scheduler.config_;
  for (const auto& [job, partition] : parts) {
    const ClassKey key = scheduler.priorities_->ClassOf(job, partition);
    const Rank rank =
        scheduler.RankOf(key, scheduler.priorities_->Fixed(key), partition, scheduler.PositionOf(job), now);
    rank_ = entrants_.empty() ? rank : std::max(rank_, rank);
    Entrant& entrant =
        entrants_.emplace_back(scheduler.EntrantFor(job, partition, {}, scheduler.ledger_.TermsOf(key.party), now));
    entrant.candidates = candidates_.emplace_back(PossibleNodes(config, entrant.demand));
  }
  const JobId own = scheduler.LeaderOf(JobId{parts.front().first.id()});
  const bool minds_peers = !is_changed && scheduler.bookings_.contains(own);
  for (auto& [leader, booking] : scheduler.bookings_) {
    const Rank rank = scheduler.RankOf(booking.ticket, now);
    const bool binds =
        rank > rank_ || (minds_peers && rank.IsLevelWith(rank_)) || scheduler.preemptors_.contains(leader);
    if (booking.entered == (binds && leader != own)) continue;  // A pass may not have put it back yet.
    Toggle(booking);
    toggled_.push_back(&booking);
  }
}

void Scheduler::Rehearsal::Toggle(Booking& booking) {
  booking.entered ? scheduler_.Withdraw(booking) : scheduler_.Enter(booking);
}

Scheduler::Rehearsal::~Rehearsal() {
  for (Booking* booking : toggled_) Toggle(*booking);
}

const Bound* Scheduler::Rehearsal::Breach() {
  return Compliance(scheduler_.config_, *scheduler_.ledger_.index(), entrants_, planner_.now()).CertainBreach();
}

bool Scheduler::Rehearsal::IsBehindStrictHead() const {
  return !scheduler_.config_.scheduling.fill_gaps && std::ranges::any_of(entrants_, [&](const Entrant& entrant) {
    return scheduler_.plans_in_[{entrant.demand.partition, entrant.job.reservation_id()}] > 0;
  });
}

Result<Placements, const Bound*> Scheduler::Rehearsal::StartNow() {
  if (const Bound* bound = Breach(); bound != nullptr || IsBehindStrictHead()) return bound;
  std::vector<Entrant> entrants = entrants_;
  return Compliance(scheduler_.config_, *scheduler_.ledger_.index(), entrants, planner_.now())
      .Place([&](Claims claims) { return scheduler_.PlaceNow(planner_, entrants, claims); });
}

// It starts when the last of its victims is due to have gone.
std::optional<Plan> Scheduler::Rehearsal::ByPreempting() {
  const Entrant& entrant = entrants_.front();
  if (entrants_.size() > 1 || Breach() != nullptr || IsBehindStrictHead()) return std::nullopt;
  const Time now = planner_.now();
  PreemptionRules rules(scheduler_.config_, *scheduler_.ledger_.directory(), entrant.job.request().qos(),
                        entrant.demand.partition);
  const Victims possible = rules.VictimsOn(scheduler_.nodes_, entrant.candidates, now);
  std::optional<Preemption> chosen =
      possible.empty() ? std::nullopt : ChooseVictims(planner_, ClaimsOf(entrants_).front(), possible);
  if (!chosen) return std::nullopt;
  Plan plan{now, std::move(chosen->placements)};
  for (const PlacedShare& placed : plan.placements.front()) {
    for (const Tenant& tenant : scheduler_.nodes_[placed.node].tenants) {
      const auto victim = chosen->victims.find(tenant.job);
      if (victim != chosen->victims.end() && !victim->second.keeps_all_but_cores())
        plan.start = std::max(plan.start, tenant.leaving ? tenant.end : now + victim->second.grace);
    }
  }
  return plan;
}

std::optional<Plan> Scheduler::Rehearsal::Earliest(Time from) {
  if (from <= planner_.now()) {
    if (Result<Placements, const Bound*> placements = StartNow()) return Plan{planner_.now(), *std::move(placements)};
    if (std::optional<Plan> plan = ByPreempting()) return plan;
  }
  for (const auto& [leader, booking] : scheduler_.bookings_) {
    if (booking.entered && IsBehindStrictHead() && booking.ticket.partition == entrants_.front().demand.partition)
      from = std::max(from, booking.plan.start);
  }
  return planner_.Earliest(ClaimsOf(entrants_), std::max(from, planner_.now()));
}

std::size_t Scheduler::Rehearsal::JobsAhead() const {
  const PartitionId partition = entrants_.front().demand.partition;
  std::size_t count = 0;
  for (auto& of_class : scheduler_.QueueOf(partition).classes) {
    count += of_class.second.waiting.CountWhile([&](FitQueue::Position position) {
      return scheduler_.RankOf({partition, &of_class, position}, planner_.now()) > rank_;
    });
  }
  return count;
}

}  // namespace sluice
