#include "core/scheduler/pass.h"

namespace sluice {
namespace {

// Footprints let through some jobs that placement then rejects. A class is given up for a pass after this many.
constexpr int kMissesPerClass = 100;
// Once a job has been first in line for this long, plans are made by time limits, so that no guess can put it off.
constexpr Seconds kPatience = std::chrono::hours{24};
// So that an endless array cannot keep out the jobs that have come since. Only progress counts, or a pass that begins
// again could go round for ever.
constexpr int kProgressInAPass = 5000;
// In the time that the planner takes to look at a node.
constexpr std::uint64_t kEffortOfAStep = 2;
constexpr std::uint64_t kEffortOfATry = 20;
constexpr std::size_t kClassesFetchedAhead = 6;

// Most of a step's time would otherwise go on waiting for memory.
template <class Object>
void Prefetch(const Object& object) {
  constexpr std::size_t kCacheLine = 64;
  for (std::size_t at = 0; at < sizeof object; at += kCacheLine)
    __builtin_prefetch(reinterpret_cast<const char*>(&object) + at);
}

}  // namespace

void Scheduler::Pass::BeginAtTheTop() {
  scheduler_.stale_ = false;
  scheduler_.next_pass_ = Time::max();
  scheduler_.newcomers_.clear();
  bool trusts_predictions = config_.scheduling.predicts();
  for (auto& [leader, booking] : scheduler_.bookings_) {
    scheduler_.Withdraw(booking);
    trusts_predictions &= booking.first_since.value_or(now_) + kPatience > now_;
  }
  scheduler_.forecast_.TrustPredictions(trusts_predictions);
}

void Scheduler::Pass::BeginSlice(const Deeds& deeds) {
  deeds_ = &deeds;
  slice_ends_ = effort_ + planner_.looks() + scheduler_.slice_;
}

bool Scheduler::Pass::Continue(Time now, const Deeds& deeds) {
  planner_.MoveTo(now_ = now);
  for (BeginSlice(deeds); stage_ != Stage::kOver && progress_ < kProgressInAPass; effort_ += kEffortOfAStep) {
    if (IsSliceOver()) {
      scheduler_.was_cut_short_ = true;
      return false;
    }
    stage_ == Stage::kOpening ? OpenAClass() : stage_ == Stage::kWalking ? Walk() : Fill();
  }
  if (stage_ == Stage::kOver)
    std::erase_if(scheduler_.bookings_, [](const auto& entry) { return !entry.second.entered; });
  Finish(stage_ == Stage::kOver);
  return true;
}

void Scheduler::Pass::OverNewcomers(const Deeds& deeds) {
  BeginSlice(deeds);
  std::vector<Cursor> order;
  for (const auto& [key, ticket] : std::exchange(scheduler_.newcomers_, {}))
    order.push_back({scheduler_.RankOf(ticket, now_), ticket, 0});
  std::ranges::sort(order, std::greater{}, &Cursor::rank);
  const auto is_hopeless = [&](const Ticket& ticket) {
    return IsFull(ticket.line()) && !config_.scheduling.predicts() && !RoomFor(ticket).Admits(FootprintIn(ticket));
  };
  bool has_seen_all = true;
  for (const Cursor& cursor : order) {
    while (!scheduler_.stale_ && IsInLine(cursor.ticket) && !is_hopeless(cursor.ticket)) {
      has_seen_all = progress_ == 0 || !IsSliceOver();
      if (!has_seen_all || Visit(cursor.ticket) != Outcome::kStarted) break;
    }
  }
  Finish(has_seen_all);
}

void Scheduler::Pass::Finish(bool has_seen_all) {
  scheduler_.was_cut_short_ = !has_seen_all;
  if (!has_seen_all) scheduler_.Reconsider();
  const Time since = std::min(began_, now_);  // What has come due meanwhile may have been missed.
  const Time correction = scheduler_.forecast_.TakeNextCorrection();
  for (const auto& [leader, booking] : scheduler_.bookings_) {
    scheduler_.WakeAt(correction, since);
    scheduler_.WakeAt(booking.plan.start, since);
    if (booking.first_since && config_.scheduling.predicts())
      scheduler_.WakeAt(*booking.first_since + kPatience, since);
  }
}

void Scheduler::Pass::OpenAClass() {
  if (queues_opened_ == scheduler_.queues_.size()) {
    for (const auto& [job, ticket] : std::exchange(scheduler_.preemptors_, {})) {
      if (IsInLine(ticket)) Visit(ticket);
    }
    stage_ = Stage::kWalking;
    return;
  }
  Queue& queue = scheduler_.queues_[queues_opened_];
  if (classes_opened_ == queue.roll.size()) {
    std::erase_if(queue.choices, [](const auto& entry) { return entry.second.expired(); });
    ++queues_opened_;
    classes_opened_ = 0;
    return;
  }
  Prefetch(*queue.roll[std::min(classes_opened_ + kClassesFetchedAhead, queue.roll.size() - 1)]);
  Classes::value_type* const entry = queue.roll[classes_opened_];
  Class& of_class = entry->second;
  const bool is_over = of_class.waiting.empty() && of_class.set_aside.empty() && queue.stranded.empty();
  if (is_over || !of_class.overruns.empty()) scheduler_.LiftBars(of_class);
  if (is_over) {
    queue.roll[classes_opened_] = queue.roll.back();
    queue.roll.pop_back();
    queue.classes.erase(queue.classes.find(entry->first));
    return;
  }
  if (const auto first = of_class.waiting.First()) Push({of_class.partition, entry, *first}, 0);
  ++classes_opened_;
}

void Scheduler::Pass::Walk() {
  constexpr int kMissesForAFruitlessPlan = 10;
  if (cursors_.empty()) return BeginFilling();
  const Cursor cursor = cursors_.top();
  cursors_.pop();
  if (!cursors_.empty()) Prefetch(*cursors_.top().ticket.of_class);
  const Ticket& ticket = cursor.ticket;
  const FitQueue& waiting = ticket.of_class->second.waiting;
  const bool is_full = IsFull(ticket.line());
  if (is_full && !config_.scheduling.fill_gaps) return;
  if (is_full && config_.scheduling.predicts()) return Gather(cursor);
  // Since the cursor was set, the job may have left the line, or the room may have shrunk.
  const auto due = waiting.Next(ticket.position.Before(), is_full ? &RoomFor(ticket) : nullptr);
  if (due != ticket.position) {
    if (due) Push({ticket.partition, ticket.of_class, *due}, cursor.misses);
    return;
  }
  const Outcome outcome = Visit(ticket);
  const int misses = cursor.misses + (outcome == Outcome::kWaits         ? 1
                                      : outcome == Outcome::kUnplannable ? kMissesForAFruitlessPlan
                                                                         : 0);
  // An array may have more tasks to start.
  const auto next = waiting.Next(outcome == Outcome::kStarted ? ticket.position.Before() : ticket.position, nullptr);
  if (next && misses < kMissesPerClass) Push({ticket.partition, ticket.of_class, *next}, misses);
}

// Takes those of the class that may fit for as long as they are expected to run.
void Scheduler::Pass::Gather(const Cursor& cursor) {
  constexpr int kMostOfAClass = 1000;
  Room& room = RoomFor(cursor.ticket);
  const auto& [key, of_class] = *cursor.ticket.of_class;
  std::optional<FitQueue::Position> position = cursor.ticket.position.Before();
  for (int seen = 0; seen < kMostOfAClass && (position = of_class.waiting.Next(position, &room, true)); ++seen) {
    const Ticket ticket{cursor.ticket.partition, cursor.ticket.of_class, *position};
    const TimeLimit limit{FootprintIn(ticket)[Footprint::kMinutes]};
    fillers_.push_back(
        {scheduler_.predictor_.Guess(key.party.user, limit), {scheduler_.RankOf(ticket, now_), ticket, 0}});
  }
}

// The shortest go first.
void Scheduler::Pass::BeginFilling() {
  std::ranges::sort(fillers_, {}, [](const Filler& filler) {
    return std::tuple(filler.cursor.rank.reserved, filler.cursor.rank.tier, -filler.length, filler.cursor.rank);
  });
  stage_ = Stage::kFilling;
}

void Scheduler::Pass::Fill() {
  if (fillers_.empty()) return void(stage_ = Stage::kOver);
  const Filler& filler = fillers_.back();
  const Ticket& ticket = filler.cursor.ticket;
  const auto may_fit = [&] {
    Footprint footprint = FootprintIn(ticket);
    if (scheduler_.forecast_.trusts_predictions())
      footprint.Set(Footprint::kMinutes, static_cast<std::uint64_t>(filler.length / std::chrono::minutes{1}));
    return RoomFor(ticket).Admits(footprint);
  };
  if (int& misses = misses_of_fillers_[ticket.of_class]; misses < kMissesPerClass && IsInLine(ticket) && may_fit()) {
    if (Visit(ticket) == Outcome::kStarted) return;  // An array may have more tasks to start.
    ++misses;
  }
  fillers_.pop_back();
}

Scheduler::Outcome Scheduler::Pass::Visit(const Ticket& ticket) {
  const Outcome outcome = Try(ticket);
  effort_ += outcome == Outcome::kStarted ? 2 * kEffortOfATry : kEffortOfATry;
  if (outcome == Outcome::kStarted || outcome == Outcome::kLeftTheLine) ++progress_;
  if (outcome == Outcome::kWaits && !rooms_.empty()) {
    const auto known = rooms_.find(RoomKeyOf(ticket));
    if (known != rooms_.end() && !known->second.plain && known->second.as_of != taken_.size()) rooms_.erase(known);
  }
  return outcome;
}

bool Scheduler::Pass::IsFull(const Line& line) const {
  return scheduler_.plans_in_[line] >= config_.scheduling.plans() || closed_.contains(line);
}

PreemptionRules Scheduler::Pass::RulesFor(const Ticket& ticket) const {
  return {config_, *scheduler_.ledger_.directory(), ticket.of_class->first.party.qos, ticket.partition};
}

// Classes with one choice of nodes have the same room, unless it depends on who they are.
Scheduler::Pass::RoomKey Scheduler::Pass::RoomKeyOf(const Ticket& ticket) const {
  const auto is_magnet = [&](const auto& entry) {
    return entry.second.Has(pb::Reservation::MAGNETIC) && entry.second.IsActive(now_);
  };
  const auto& [key, of_class] = *ticket.of_class;
  if (RulesFor(ticket).has_power() || std::ranges::any_of(scheduler_.forecast_.book()->all(), is_magnet))
    return {&of_class, key.reservation};
  return {of_class.choice.get(), key.reservation};
}

void Scheduler::Pass::NoteTaken(const Placement& placement) {
  for (const PlacedShare& placed : placement) taken_.push_back(placed.node);
}

Scheduler::Pass::KnownRoom& Scheduler::Pass::KnownRoomFor(const Ticket& ticket) {
  const RoomKey key = RoomKeyOf(ticket);
  const auto found = rooms_.find(key);
  if (found == rooms_.end()) return rooms_.emplace(key, SurveyRoom(ticket)).first->second;
  KnownRoom& known = found->second;
  if (known.plain && known.as_of != taken_.size())
    planner_.ShrinkRoom(known.room, *known.plain, std::span(taken_).subspan(std::exchange(known.as_of, taken_.size())));
  return known;
}

Scheduler::Pass::KnownRoom Scheduler::Pass::SurveyRoom(const Ticket& ticket) {
  KnownRoom known{.as_of = taken_.size()};
  Room& room = known.room;
  const auto& [key, of_class] = *ticket.of_class;
  Demand sample = of_class.choice->sample;
  const Claim claim{&sample, of_class.choice->nodes};
  for (const auto& [id, reservation] : scheduler_.forecast_.book()->all()) {
    sample.lane = {id, true};
    if (key.reservation == 0 && reservation.Has(pb::Reservation::MAGNETIC))
      planner_.AddRoom(room, claim, {.jobs_per_core = sample.jobs_per_core});
  }
  const bool has_magnets = room.ways() > 0;
  sample.lane = scheduler_.LaneOf(key.reservation);
  planner_.AddRoom(room, claim, {.jobs_per_core = sample.jobs_per_core});
  PreemptionRules rules = RulesFor(ticket);
  if (const Victims victims = rules.VictimsOn(scheduler_.nodes_, claim.candidates, now_); !victims.empty())
    planner_.AddRoom(room, claim, {&victims});
  scheduler_.WakeAt(rules.next_exposure(), now_);
  if (room.ways() == 1 && !has_magnets && sample.jobs_per_core == 1 && !rules.has_power())
    known.plain = std::move(sample);
  return known;
}

}  // namespace sluice
