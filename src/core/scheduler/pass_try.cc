// One job's turn in a pass: it starts, displaces others, is given a planned start, or keeps the one that it has.
//
// The forecast then holds the plans of the jobs ahead of it. A job that has a plan may start sooner, but not at the
// cost of its peers: the jobs behind it that have the same priority, and a plan too. Only the first in line looks for
// an earlier plan. The others keep theirs, which leaves gaps ahead of them for short jobs.
#include "core/scheduler/pass.h"

namespace sluice {
namespace {

bool TakesTheFirstNodeThatFits(const Demand& demand) {
  return demand.max_nodes == 1 && demand.least_time >= demand.time_limit && !demand.preference &&
         demand.required.empty() && demand.constraint.alternatives.empty() && demand.constraint.quotas.empty();
}

}  // namespace

bool Scheduler::Pass::StillFits(const Booking& booking) {
  const Demand& demand = booking.entrants.front().demand;
  const bool is_plain = booking.entrants.size() == 1 && demand.lane.reservation == 0 && booking.plan.start >= now_;
  return is_plain &&
         std::ranges::all_of(booking.holds, [&](const Hold& hold) { return planner_.HasRoomFor(hold, demand.lane); });
}

// The word is a time, and not those nodes.
std::optional<Plan> Scheduler::Pass::PlanOnOtherNodes(const Booking& booking) {
  const Time start = std::max(booking.plan.start, now_);
  std::vector<Claim> claims = ClaimsOf(booking.entrants);
  std::deque<std::vector<NodeId>> own_first;
  for (std::size_t part = 0; part < claims.size(); ++part) {
    std::vector<NodeId>& nodes = own_first.emplace_back(claims[part].candidates.begin(), claims[part].candidates.end());
    std::stable_partition(nodes.begin(), nodes.end(), [&](NodeId node) {
      return std::ranges::binary_search(booking.plan.placements[part], node, {}, &PlacedShare::node);
    });
    claims[part].candidates = nodes;
  }
  std::optional<Placements> placements = planner_.PlanAt(claims, start);
  return placements ? std::optional(Plan{start, *std::move(placements)}) : std::nullopt;
}

// Whether it can still start when it was told. It must not be entered.
bool Scheduler::Pass::Confirm(Booking& booking) {
  if (StillFits(booking)) return true;
  std::optional<Plan> plan = PlanOnOtherNodes(booking);
  if (!plan) return false;
  booking.plan = *std::move(plan);
  booking.holds = planner_.HoldsOf(JobId{booking.entrants.front().job.id()}, ClaimsOf(booking.entrants), booking.plan);
  return true;
}

// In order of rank.
std::vector<Scheduler::Booking*> Scheduler::Pass::PeersBehind(const Booking& word) {
  const Rank own = scheduler_.RankOf(word.ticket, now_);
  std::vector<Booking*> peers;
  for (auto& [leader, other] : scheduler_.bookings_) {
    const Rank rank = scheduler_.RankOf(other.ticket, now_);
    if (!other.entered && rank < own && rank.IsLevelWith(own)) peers.push_back(&other);
  }
  std::ranges::sort(peers, std::greater{}, [&](const Booking* peer) { return scheduler_.RankOf(peer->ticket, now_); });
  return peers;
}

template <class Search>
auto Scheduler::Pass::AroundPeers(const Booking& word, Search search) {
  const std::vector<Booking*> peers = PeersBehind(word);
  for (Booking* peer : peers) scheduler_.Enter(*peer);
  auto found = search();
  for (Booking* peer : peers) scheduler_.Withdraw(*peer);
  return found;
}

// Whether, if it started so, each peer could still start on time. If so, those that need other nodes are given them
// at once, before a job between can plan to use those.
bool Scheduler::Pass::SparesPeers(const Booking& word, Claims claims, const Placements& placements) {
  std::vector<Hold> tried;
  const auto enter = [&](const std::vector<Hold>& holds) {
    for (const Hold& hold : holds) scheduler_.forecast_.Enter(tried.emplace_back(hold));
    return true;
  };
  enter(planner_.HoldsOf(word.ticket.position.job, claims, {now_, placements}));
  std::vector<std::pair<Booking*, Booking>> moves;
  const bool are_spared = std::ranges::all_of(PeersBehind(word), [&](Booking* peer) {
    if (StillFits(*peer)) return enter(peer->holds);
    Booking& moved = moves.emplace_back(peer, *peer).second;
    return Confirm(moved) && enter(moved.holds);
  });
  for (const Hold& hold : tried) scheduler_.forecast_.Withdraw(hold);
  if (!are_spared) return false;
  for (auto& [peer, moved] : moves) {
    peer->plan = std::move(moved.plan);
    peer->holds = std::move(moved.holds);
  }
  return true;
}

Result<Placements, const Bound*> Scheduler::Pass::Place(std::vector<Entrant>& entrants, const Booking* word) {
  bool is_due = word != nullptr && word->plan.start <= now_;
  return Compliance(config_, *scheduler_.ledger_.index(), entrants, now_).Place([&](Claims claims) {
    const auto place = [&] { return scheduler_.PlaceNow(planner_, entrants, claims); };
    std::optional<Placements> placements;
    if (std::exchange(is_due, false)) placements = planner_.StartNowAs(claims, word->plan.placements);
    if (placements) return placements;
    placements = place();
    if (!placements || word == nullptr || SparesPeers(*word, claims, *placements)) return placements;
    placements = AroundPeers(*word, place);
    has_yielded_ |= !placements;
    return placements;
  });
}

// Null if the room cannot tell which nodes to try. A predicted length is not in the footprint.
const Room* Scheduler::Pass::PlainRoomFor(const Ticket& ticket) {
  if (config_.scheduling.predicts() || RoomKeyOf(ticket).first != ticket.of_class->second.choice.get()) return nullptr;
  const KnownRoom& known = KnownRoomFor(ticket);
  return known.plain ? &known.room : nullptr;
}

Result<Placements, const Bound*> Scheduler::Pass::PlaceInRoom(const Ticket& ticket, std::vector<Entrant>& entrants,
                                                              const Booking* word) {
  constexpr std::size_t kFirstFew = 4;
  const Room* room = entrants.size() == 1 ? PlainRoomFor(ticket) : nullptr;
  if (room == nullptr) return Place(entrants, word);
  Entrant& entrant = entrants.front();
  const auto place_among = [&](const std::vector<NodeId>& nodes) {
    const std::span<const NodeId> all = std::exchange(entrant.candidates, nodes);
    Result<Placements, const Bound*> placements = Place(entrants, word);
    entrant.candidates = all;
    return placements;
  };
  if (word == nullptr && TakesTheFirstNodeThatFits(entrant.demand)) {
    const std::vector<NodeId> first = room->NodesFor(FootprintIn(ticket), kFirstFew);
    Result<Placements, const Bound*> placements = place_among(first);
    if (placements || first.size() < kFirstFew) return placements;
  }
  return place_among(room->NodesFor(FootprintIn(ticket), config_.nodes.size()));
}

Scheduler::Outcome Scheduler::Pass::Try(const Ticket& ticket) {
  const JobId leader = scheduler_.LeaderOf(ticket.position.job);
  const auto booked = scheduler_.bookings_.find(leader);
  Booking* word = booked == scheduler_.bookings_.end() ? nullptr : &booked->second;
  if (word != nullptr && word->entered) return TryElsewhere(ticket, *word);
  const bool is_full = IsFull(ticket.line());
  if (is_full && !config_.scheduling.fill_gaps) return Outcome::kWaits;
  const bool is_first = scheduler_.plans_in_[ticket.line()] == 0;
  if (word != nullptr && (word->ticket.line() != ticket.line() || is_full || !Confirm(*word))) word = nullptr;
  const Terms& terms = *ticket.of_class->second.tab->terms;
  if (word != nullptr && !is_first && terms.bounds.empty() && word->entrants.size() == 1 &&
      !RoomFor(ticket).Admits(FootprintIn(ticket)))
    return Keep(*word);

  ++scheduler_.tries_;
  std::vector<Entrant> entrants = scheduler_.EntrantsOf(ticket, now_);
  if (entrants.empty()) return Outcome::kWaits;
  if (const Bound* bound = Compliance(config_, *scheduler_.ledger_.index(), entrants, now_).CertainBreach())
    return scheduler_.HoldBack(ticket, entrants, *bound, now_);
  Result<Placements, const Bound*> placements = PlaceInRoom(ticket, entrants, word);
  if (placements) return Start(ticket, entrants, *std::move(placements));
  for (const Entrant& entrant : entrants) scheduler_.WakeAt(entrant.demand.switch_wait_end, now_);
  if (entrants.size() == 1 && RulesFor(ticket).has_power()) {
    if (const std::optional<Outcome> outcome = Preempt(ticket, scheduler_.EntrantsOf(ticket, now_))) return *outcome;
  }
  if (word != nullptr && placements.error() == nullptr) return Keep(*word);
  if (!is_full && terms.reserves) return PlanFor(ticket);
  return placements.error() != nullptr ? scheduler_.NoteOverrun(ticket, *placements.error(), now_) : Outcome::kWaits;
}

// It has had a turn in this pass already, in another partition or as another component, and has one plan for all.
Scheduler::Outcome Scheduler::Pass::TryElsewhere(const Ticket& ticket, Booking& booking) {
  if (booking.entrants.size() > 1 && !config_.scheduling.fill_gaps) closed_.insert(ticket.line());
  if (booking.entrants.size() > 1 || booking.ticket.line() == ticket.line()) return Outcome::kPlanned;
  const bool is_full = IsFull(ticket.line());
  if (is_full && !config_.scheduling.fill_gaps) return Outcome::kWaits;
  ++scheduler_.tries_;
  std::vector<Entrant> entrants = scheduler_.EntrantsOf(ticket, now_);
  if (const Bound* bound = Compliance(config_, *scheduler_.ledger_.index(), entrants, now_).CertainBreach())
    return scheduler_.HoldBack(ticket, entrants, *bound, now_);
  scheduler_.Withdraw(booking);
  if (Result<Placements, const Bound*> placements = Place(entrants, nullptr)) {
    rooms_.clear();
    scheduler_.Reconsider();
    return Start(ticket, entrants, *std::move(placements));
  }
  if (RulesFor(ticket).has_power()) {
    rooms_.clear();
    if (const std::optional<Outcome> outcome = Preempt(ticket, scheduler_.EntrantsOf(ticket, now_))) return *outcome;
  }
  if (Result<Booking, const Bound*> sooner = is_full ? nullptr : FindPlan(ticket, booking.plan.start)) {
    rooms_.clear();
    return Book(*std::move(sooner));
  }
  scheduler_.Enter(booking);
  return Outcome::kWaits;
}

Scheduler::Outcome Scheduler::Pass::Start(const Ticket& ticket, std::vector<Entrant>& entrants, Placements placements,
                                          const Victims& victims) {
  const JobId leader = scheduler_.LeaderOf(ticket.position.job);
  const bool was_starving = config_.scheduling.predicts() && !scheduler_.forecast_.trusts_predictions();
  if (scheduler_.bookings_.contains(leader) && (has_yielded_ || was_starving)) scheduler_.Reconsider();
  scheduler_.Unbook(leader);
  if (scheduler_.plans_in_[ticket.line()] > 0) ++scheduler_.backfilled_;
  // The first component starts last, since its script is told of the others.
  for (std::size_t index = entrants.size(); index-- > 0;) {
    const Demand& demand = entrants[index].demand;
    if (demand.expected_length < demand.time_limit.duration()) scheduler_.WakeAt(now_ + demand.expected_length, now_);
    NoteTaken(placements[index]);
    const JobId started = deeds_->start(std::move(entrants[index].job), demand, std::move(placements[index]));
    for (const auto& [job, victim] : victims) deeds_->suspend(job, started);
  }
  return Outcome::kStarted;
}

// It starts at once if all of its victims are to be suspended. Otherwise it is planned for when the others have gone.
std::optional<Scheduler::Outcome> Scheduler::Pass::Preempt(const Ticket& ticket, std::vector<Entrant> entrants) {
  PreemptionRules rules = RulesFor(ticket);
  const Victims possible = rules.VictimsOn(scheduler_.nodes_, entrants.front().candidates, now_);
  scheduler_.WakeAt(rules.next_exposure(), now_);
  if (possible.empty()) return std::nullopt;
  Victims victims;
  Result<Placements, const Bound*> placements =
      Compliance(config_, *scheduler_.ledger_.index(), entrants, now_).Place([&](Claims claims) {
        std::optional<Preemption> chosen = ChooseVictims(planner_, claims.front(), possible);
        if (chosen) victims = std::move(chosen->victims);
        return chosen ? std::optional(std::move(chosen->placements)) : std::nullopt;
      });
  const auto all = [&](auto test) { return std::ranges::all_of(victims, test, &Victims::value_type::second); };
  if (!placements || all([](const Victim& victim) { return victim.mode == PreemptMode::kOff; })) return std::nullopt;
  if (all(&Victim::keeps_all_but_cores)) return Start(ticket, entrants, *std::move(placements), victims);
  for (const auto& [job, victim] : victims) {
    if (!victim.leaving && victim.mode != PreemptMode::kSuspend) deeds_->evict(victim, entrants.front().job);
  }
  scheduler_.preemptors_.emplace(ticket.position.job, ticket);
  Result<Booking, const Bound*> booking = FindPlan(ticket, Time::max());
  return booking ? std::optional(Book(*std::move(booking))) : std::nullopt;
}

std::optional<Plan> Scheduler::Pass::Earliest(const Ticket& ticket, Claims claims, Time before) {
  const bool has_whole_choice =
      claims.size() == 1 && claims[0].candidates.data() == ticket.of_class->second.choice->nodes.data();
  if (const std::vector<NodeId> nodes = has_whole_choice ? planner_.Shortlist(claims[0]) : std::vector<NodeId>();
      !nodes.empty()) {
    const Claim narrowed{claims[0].demand, nodes};
    std::optional<Plan> plan = planner_.Earliest({&narrowed, 1}, now_, before);
    if (plan || before != Time::max()) return plan;
  }
  return planner_.Earliest(claims, now_, before);
}

Result<Scheduler::Booking, const Bound*> Scheduler::Pass::FindPlan(const Ticket& ticket, Time before) {
  Booking booking{ticket, scheduler_.EntrantsOf(ticket, now_)};
  booking.plan.placements =
      TRY(Compliance(config_, *scheduler_.ledger_.index(), booking.entrants, now_).Place([&](Claims claims) {
        std::optional<Plan> plan = Earliest(ticket, claims, before);
        if (plan) booking.plan.start = plan->start;
        return plan ? std::optional(std::move(plan->placements)) : std::nullopt;
      }));
  booking.holds = planner_.HoldsOf(JobId{booking.entrants.front().job.id()}, ClaimsOf(booking.entrants), booking.plan);
  return booking;
}

Scheduler::Outcome Scheduler::Pass::PlanFor(const Ticket& ticket) {
  Result<Booking, const Bound*> booking = FindPlan(ticket, Time::max());
  if (booking) return Book(*std::move(booking));
  if (booking.error() != nullptr) return scheduler_.NoteOverrun(ticket, *booking.error(), now_);
  if (planner_.CouldFit(ClaimsOf(scheduler_.EntrantsOf(ticket, now_)))) return Outcome::kUnplannable;
  scheduler_.Strand(ticket);
  return Outcome::kLeftTheLine;
}

Scheduler::Outcome Scheduler::Pass::Keep(Booking& word) {
  const bool is_first = scheduler_.plans_in_[word.ticket.line()] == 0;
  if (is_first && word.plan.start > now_) {
    Result<Booking, const Bound*> sooner = AroundPeers(word, [&] { return FindPlan(word.ticket, word.plan.start); });
    if (sooner) return Book(*std::move(sooner));
  }
  if (is_first && !word.first_since) word.first_since = now_;
  for (const Placement& placement : word.plan.placements) NoteTaken(placement);
  scheduler_.Enter(word);
  return Outcome::kPlanned;
}

// In place of any that the job has, which must not be entered.
Scheduler::Outcome Scheduler::Pass::Book(Booking booking) {
  const JobId leader = scheduler_.LeaderOf(booking.ticket.position.job);
  if (const auto old = scheduler_.bookings_.find(leader); old != scheduler_.bookings_.end())
    booking.first_since = old->second.first_since;
  if (scheduler_.plans_in_[booking.ticket.line()] == 0 && !booking.first_since) booking.first_since = now_;
  for (const Placement& placement : booking.plan.placements) NoteTaken(placement);
  scheduler_.Enter(scheduler_.bookings_.insert_or_assign(leader, std::move(booking)).first->second);
  return Outcome::kPlanned;
}

}  // namespace sluice
