// Keeping the queue. Going through it is in pass.cc.
#include "core/scheduler/scheduler.h"

#include "core/scheduler/pass.h"
#include "model/family.h"
#include "model/text.h"

namespace sluice {

Scheduler::Scheduler(const Config& config, const Nodes& nodes, const JobTable& jobs, Ledger& ledger,
                     std::shared_ptr<const Priorities> priorities, std::shared_ptr<const ReservationBook> book)
    : config_(config),
      nodes_(nodes),
      jobs_(jobs),
      ledger_(ledger),
      priorities_(std::move(priorities)),
      forecast_(config, nodes, std::move(book)),
      queues_(config.partitions.size()) {}

Scheduler::~Scheduler() = default;

FitQueue::Position Scheduler::PositionOf(const pb::Job& job) const {
  const Time since = priorities_->ages() ? priorities_->AgingSince(job).value_or(Time{}) : Time{};
  return {static_cast<std::uint32_t>(ToUnix(since)), JobId{job.id()}};
}

Scheduler::Rank Scheduler::RankOf(const ClassKey& key, double fixed, PartitionId partition, FitQueue::Position position,
                                  Time now) const {
  const std::int64_t arrival = (std::int64_t{position.since} << 30) + position.job.value();
  return {key.reservation != 0, config_[partition].priority_tier,
          priorities_->Sum(key.set_priority, fixed, now - FromUnix(position.since)), -arrival};
}

Scheduler::Rank Scheduler::RankOf(const Ticket& ticket, Time now) const {
  const auto& [key, of_class] = *ticket.of_class;
  if (of_class.priced_at < factors_since_) of_class.factors = priorities_->FactorsOf(key.party, ticket.partition);
  if (std::exchange(of_class.priced_at, priorities_edition_) != priorities_edition_)
    of_class.fixed_priority = priorities_->OfParty(of_class.factors) + key.own_priority;
  return RankOf(key, of_class.fixed_priority, ticket.partition, ticket.position, now);
}

JobId Scheduler::LeaderOf(JobId job) const {
  const auto found = components_.find(job);
  return found == components_.end() ? job : found->second.first;
}

bool Scheduler::IsInLine(const Ticket& ticket) {
  return ticket.of_class->second.waiting.Next(ticket.position.Before(), nullptr) == ticket.position;
}

void Scheduler::Enqueue(const pb::Job& job, const Demand& demand) {
  if (!config_[demand.partition].schedules()) return;
  Queue& queue = QueueOf(demand.partition);
  const auto [of_class, added] =
      queue.classes.try_emplace(priorities_->ClassOf(job, demand.partition), Class{demand.partition});
  if (added) {
    of_class->second.key = &of_class->first;
    of_class->second.tab = ledger_.TabOf(of_class->first.party);
    queue.roll.push_back(&*of_class);
    auto& shared = queue.choices[of_class->first.node_choice];
    of_class->second.choice = shared.lock();
    if (!of_class->second.choice)
      shared = of_class->second.choice = std::make_shared<const Choice>(Choice{PossibleNodes(config_, demand), demand});
  }
  const Ticket ticket{demand.partition, &*of_class, PositionOf(job)};
  const Footprint footprint = FootprintOf(config_, job, demand);
  of_class->second.waiting.Insert(ticket.position, footprint);
  if (IsComponent(job)) {
    components_.emplace(JobId{job.id()}, std::pair(FamilyIdOf(job), ticket));
    Reconsider();
  }
  if (!stale_ && !of_class->second.waiting.IsBarred(footprint))
    newcomers_.emplace(std::pair(JobId{job.id()}, demand.partition), ticket);
}

void Scheduler::Dequeue(const pb::Job& job) {
  const JobId id{job.id()};
  if (bookings_.contains(LeaderOf(id))) Reconsider();
  Unbook(LeaderOf(id));
  components_.erase(id);
  preemptors_.erase(id);
  for (const std::string& name : job.request().partitions()) {
    const auto partition = config_.FindPartition(name);
    if (!partition) continue;
    Queue& queue = QueueOf(*partition);
    const auto of_class = queue.classes.find(priorities_->ClassOf(job, *partition));
    if (of_class == queue.classes.end()) continue;
    of_class->second.waiting.Erase(PositionOf(job));
    of_class->second.set_aside.erase(PositionOf(job));
    newcomers_.erase({id, *partition});
    if (queue.stranded.erase(id) > 0) stranded_view_.reset();
  }
}

void Scheduler::RecallPreemptor(const pb::Job& job) {
  for (const std::string& name : job.request().partitions()) {
    const auto partition = config_.FindPartition(name);
    if (!partition) continue;
    Classes& classes = QueueOf(*partition).classes;
    const auto of_class = classes.find(priorities_->ClassOf(job, *partition));
    if (of_class == classes.end()) continue;
    const Ticket ticket{*partition, &*of_class, PositionOf(job)};
    if (!IsInLine(ticket)) continue;
    Ticket& best = preemptors_.try_emplace(JobId{job.id()}, ticket).first->second;
    if (config_[*partition].priority_tier > config_[best.partition].priority_tier) best = ticket;
  }
  Reconsider();
}

void Scheduler::Enter(Booking& booking) {
  if (std::exchange(booking.entered, true)) return;
  for (const Hold& hold : booking.holds) forecast_.Enter(hold);
  ++plans_in_[booking.ticket.line()];
}

void Scheduler::Withdraw(Booking& booking) {
  if (!std::exchange(booking.entered, false)) return;
  for (const Hold& hold : booking.holds) forecast_.Withdraw(hold);
  --plans_in_[booking.ticket.line()];
}

void Scheduler::Unbook(JobId leader) {
  if (auto booking = bookings_.extract(leader)) Withdraw(booking.mapped());
}

void Scheduler::Strand(const Ticket& ticket) {
  QueueOf(ticket.partition).stranded.emplace(ticket.position.job, std::pair(ticket, FootprintIn(ticket)));
  ticket.of_class->second.waiting.Erase(ticket.position);
  stranded_view_.reset();
}

void Scheduler::Unstrand(Queue& queue) {
  if (queue.stranded.empty()) return;
  for (const auto& [job, entry] : std::exchange(queue.stranded, {}))
    entry.first.of_class->second.waiting.Insert(entry.first.position, entry.second);
  stranded_view_.reset();
}

void Scheduler::NodeReturned(NodeId node) {
  for (std::uint32_t index = 0; index < queues_.size(); ++index) {
    // A component may be stranded for want of a node in another's partition.
    if (!components_.empty() || Contains(config_[node].partitions, PartitionId{index})) Unstrand(queues_[index]);
  }
  Reconsider();
}

void Scheduler::SetPriorities(std::shared_ptr<const Priorities> priorities) {
  priorities_ = std::move(priorities);
  factors_since_ = ++priorities_edition_;
  Reconsider();
}

void Scheduler::SetShares(Priorities::Shares shares) {
  if (shares == priorities_->shares()) return;
  priorities_ = std::make_shared<const Priorities>(priorities_->With(std::move(shares)));
  ++priorities_edition_;
  Reconsider();
}

void Scheduler::SetReservations(std::shared_ptr<const ReservationBook> book) {
  forecast_.SetBook(std::move(book));
  Reconsider();
}

void Scheduler::Clear() {
  pass_.reset();
  was_cut_short_ = false;
  while (!bookings_.empty()) Unbook(bookings_.begin()->first);
  for (const auto& [job, ticket] : std::exchange(preemptors_, {})) to_recall_.push_back(job);
  plans_in_.clear();
  newcomers_.clear();
  components_.clear();
  awaited_.clear();
  overrun_.clear();
  easing_.clear();
  for (Queue& queue : std::exchange(queues_, {})) discarded_.push_back(std::move(queue.classes));
  stranded_view_.reset();
  paused_ = true;
}

void Scheduler::FreeSomeDiscarded() {
  constexpr int kInASlice = 500;
  for (int freed = 0; freed < kInASlice && !discarded_.empty(); ++freed) {
    Classes& classes = discarded_.back();
    classes.empty() ? discarded_.pop_back() : void(classes.erase(classes.begin()));
  }
}

void Scheduler::Follow(std::shared_ptr<const ReservationBook> book) {
  queues_.resize(config_.partitions.size());
  forecast_.Renumber();
  SetReservations(std::move(book));
}

void Scheduler::Resume() {
  if (!std::exchange(paused_, false)) return;
  for (const JobId id : std::exchange(to_recall_, {})) {
    if (const std::optional<pb::Job> job = jobs_.Find(id)) RecallPreemptor(*job);
  }
  Reconsider();
}

void Scheduler::WakeAt(Time time, Time now) {
  if (time > now) next_pass_ = std::min(next_pass_, time);
}

Time Scheduler::NextRun() const {
  const bool has_work = pass_ || !discarded_.empty() || stale_ || !newcomers_.empty() || ledger_.has_eased() ||
                        edition_ != ledger_.edition();
  return has_work ? Time{} : std::min(next_easing_, next_pass_);
}

// Newcomers that rank behind every planned start need only be tried against the forecast as it is.
bool Scheduler::NeedsPass(Time now) const {
  constexpr std::size_t kMostNewcomers = 1000;
  if (stale_ || next_pass_ <= now) return true;
  if (newcomers_.empty()) return false;
  if (bookings_.empty() || newcomers_.size() > kMostNewcomers) return true;
  Rank best = RankOf(newcomers_.begin()->second, now);
  for (const auto& [key, ticket] : newcomers_) best = std::max(best, RankOf(ticket, now));
  return std::ranges::any_of(bookings_, [&](const auto& entry) {
    return entry.second.plan.start < now || RankOf(entry.second.ticket, now) < best;
  });
}

void Scheduler::Run(Time now, const Deeds& deeds) {
  FreeSomeDiscarded();
  if (paused_) return;
  FollowLedger(now);
  const std::size_t running = ledger_.running_jobs();
  if (!pass_ && NeedsPass(now)) (pass_ = std::make_unique<Pass>(*this, now))->BeginAtTheTop();
  if (pass_) {
    if (pass_->Continue(now, deeds)) pass_.reset();
  } else if (!newcomers_.empty()) {
    Pass(*this, now).OverNewcomers(deeds);
  }
  has_started_any_ |= ledger_.running_jobs() > running;
  if (!pass_ && std::exchange(has_started_any_, false)) ReviewLimitedPlans(now);
}

QueueView Scheduler::View(std::shared_ptr<const Config> config, const Owners& owners, Time now) {
  if (!stranded_view_) {
    std::set<JobId> stranded;
    for (const Queue& queue : queues_) {
      for (const auto& [job, entry] : queue.stranded) stranded.insert(job);
    }
    stranded_view_ = std::make_shared<const std::set<JobId>>(std::move(stranded));
  }
  QueueView view{.config = std::move(config),
                 .priorities = priorities_,
                 .index = ledger_.index(),
                 .allowances = ledger_.View(owners, now),
                 .book = forecast_.book(),
                 .stranded = stranded_view_};
  for (const Class* of_class : overrun_) {
    if (!owners || owners->contains(of_class->key->party.user))
      view.overruns.emplace(*of_class->key, of_class->overruns);
  }
  for (const auto& [job, entry] : components_) ++view.components_in_line[entry.first];
  if (!config_.licences.gres.empty()) {
    Planner planner(config_, nodes_, forecast_, now);
    Demand onlooker{.partition = PartitionId{0}};
    view.licences_taken[0] = planner.LicencesTaken(onlooker, {now, now + Seconds{1}}, true);
    for (const auto& [id, reservation] : forecast_.book()->all()) {
      onlooker.lane = LaneOf(id);
      view.licences_taken[id] = planner.LicencesTaken(onlooker, {now, now + Seconds{1}}, true);
    }
  }

  std::multimap<Rank, const Booking*, std::greater<>> in_order;
  for (const auto& [leader, booking] : bookings_) in_order.emplace(RankOf(booking.ticket, now), &booking);
  std::set<Line> has_first;
  for (const auto& [rank, booking] : in_order) {
    for (std::size_t part = 0; const Entrant& entrant : booking->entrants) {
      QueueView::Planned& planned = view.planned[JobId{entrant.job.id()}];
      planned.start = booking->plan.start;
      for (const PlacedShare& placed : booking->plan.placements[part++]) planned.nodes.push_back(placed.node);
      const Line line{entrant.demand.partition, entrant.job.reservation_id()};
      planned.is_first = !has_first.contains(line) && view.HindranceTo(entrant.job, now) == pb::NO_REASON;
      if (planned.is_first) has_first.insert(line);
    }
  }
  return view;
}

}  // namespace sluice
