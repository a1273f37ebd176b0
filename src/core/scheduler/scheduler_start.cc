// The ways in which a job may start at once, without displacing another.
#include "core/scheduler/scheduler.h"

namespace sluice {
namespace {

TimeLimit MinutesUntil(Time then, Time now) {
  return TimeLimit{static_cast<std::uint32_t>(
      std::clamp<std::int64_t>((then - now) / std::chrono::minutes{1}, 1, TimeLimit::Unlimited().minutes()))};
}

// Cores that are free go first, and then those with the fewest jobs.
std::optional<Placements> PlaceSharing(Planner& planner, Claims claims) {
  std::optional<Placements> placements = planner.StartNow(claims);
  const std::uint32_t most = claims.size() == 1 ? claims[0].demand->jobs_per_core : 1;
  if (placements || most == 1) return placements;
  placements = planner.StartNow(claims, {.jobs_per_core = most});
  for (std::uint32_t jobs = 2; placements && jobs < most; jobs += 1 + jobs / 4) {
    if (std::optional<Placements> thinner = planner.StartNow(claims, {.jobs_per_core = jobs})) return thinner;
  }
  return placements;
}

// A job that fits only in a gap that is shorter than its limit, and may be cut to that, is.
std::optional<Placements> PlaceCutting(Planner& planner, std::span<Entrant> entrants, Claims claims) {
  std::optional<Placements> placements = PlaceSharing(planner, claims);
  const auto may_be_cut = [](const Entrant& entrant) { return entrant.demand.least_time < entrant.demand.time_limit; };
  if (placements || std::ranges::none_of(entrants, may_be_cut)) return placements;
  std::vector<TimeLimit> whole;
  for (const Entrant& entrant : entrants) whole.push_back(entrant.demand.time_limit);
  const auto cut_to = [&](std::uint32_t minutes) {
    for (std::size_t at = 0; Entrant & entrant : entrants)
      entrant.demand.time_limit = std::clamp(TimeLimit{minutes}, entrant.demand.least_time, whole[at++]);
  };
  cut_to(0);
  placements = planner.StartNow(claims);
  std::uint32_t longest = std::ranges::max(whole).minutes();
  for (std::uint32_t fits = 0; placements && fits < longest;) {
    const std::uint32_t middle = longest - (longest - fits) / 2;
    cut_to(middle);
    std::optional<Placements> longer = planner.StartNow(claims);
    longer ? fits = middle : longest = middle - 1;
    if (longer) placements = std::move(longer);
  }
  cut_to(longest);
  return placements;
}

}  // namespace

Lane Scheduler::LaneOf(std::uint32_t reservation) const {
  const Reservation* own = forecast_.book()->Find(reservation);
  return {reservation, reservation != 0 && (own == nullptr || !own->Has(pb::Reservation::FLEX))};
}

Entrant Scheduler::EntrantFor(pb::Job job, PartitionId partition, std::span<const NodeId> candidates,
                              std::shared_ptr<const Terms> terms, Time now) const {
  Demand demand = *MakeDemand(config_, job, partition);  // It was made once, to admit the job.
  if (job.request().deadline() != 0)
    demand.time_limit = std::min(demand.time_limit, MinutesUntil(FromUnix(job.request().deadline()), now));
  demand.least_time = std::min(demand.least_time, demand.time_limit);
  demand.lane = LaneOf(job.reservation_id());
  // A guess may cost a job ahead some waiting, but must not run into a reservation.
  const auto is_in_the_way = [&](const auto& entry) {
    const Reservation& other = entry.second;
    const Time end = now + demand.time_limit.duration();
    return other.turns.front().from < end && entry.first != job.reservation_id() &&
           (other.turns.front().from > now || (other.turns.size() > 1 && other.turns[1].from < end));
  };
  if (config_.scheduling.predicts() && std::ranges::none_of(forecast_.book()->all(), is_in_the_way))
    demand.expected_length = predictor_.Guess(job.user(), demand.time_limit);
  return {std::move(job), std::move(demand), candidates, std::move(terms)};
}

// Empty if one of the components is not in line.
std::vector<Entrant> Scheduler::EntrantsOf(const Ticket& ticket, Time now) const {
  std::vector<Entrant> entrants;
  const auto enter = [&](const Ticket& each) {
    const Class& of_class = each.of_class->second;
    entrants.push_back(
        EntrantFor(*jobs_.Find(each.position.job), each.partition, of_class.choice->nodes, of_class.tab->terms, now));
  };
  if (!components_.contains(ticket.position.job)) {
    enter(ticket);
    return entrants;
  }
  const JobId leader = LeaderOf(ticket.position.job);
  for (auto at = components_.lower_bound(leader); at != components_.end() && at->second.first == leader; ++at)
    enter(at->first == ticket.position.job ? ticket : at->second.second);
  if (entrants.size() < entrants.front().job.family().size()) entrants.clear();
  return entrants;
}

std::vector<Lane> Scheduler::LanesBefore(const pb::Job& job, Time now) const {
  const std::vector<std::string> no_more_groups;
  std::vector<Lane> lanes;
  for (const auto& [id, reservation] : forecast_.book()->all()) {
    const bool draws = job.reservation_id() != 0 ? job.reservation_id() == id && reservation.Has(pb::Reservation::FLEX)
                                                 : reservation.Has(pb::Reservation::MAGNETIC) &&
                                                       reservation.Admits(job, *ledger_.directory(), &no_more_groups);
    if (draws && reservation.IsActive(now)) lanes.push_back({id, true});
  }
  return lanes;
}

std::optional<Placements> Scheduler::PlaceNow(Planner& planner, std::span<Entrant> entrants, Claims claims) const {
  const pb::Job& job = entrants[0].job;
  Demand& demand = entrants[0].demand;
  for (const Lane lane : entrants.size() == 1 ? LanesBefore(job, planner.now()) : std::vector<Lane>()) {
    // A job that did not ask for the reservation is not drawn into it only to be cut off.
    const std::optional<Time> cutoff = CutoffOf(config_, *forecast_.book()->Find(lane.reservation), planner.now());
    if (cutoff && planner.now() + demand.time_limit.duration() > *cutoff) continue;
    demand.lane = lane;
    if (std::optional<Placements> placements = PlaceSharing(planner, claims)) return placements;
  }
  demand.lane = LaneOf(job.reservation_id());
  return PlaceCutting(planner, entrants, claims);
}

}  // namespace sluice
