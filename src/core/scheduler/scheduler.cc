#include "core/scheduler/scheduler.h"

#include <queue>

#include "model/family.h"
#include "model/hostlist.h"
#include "model/text.h"

namespace sluice {
namespace {

constexpr int kSliceTries = 1000;
// Footprints let through some jobs that placement then rejects. A class is given up for a pass after this many.
constexpr int kMissesPerClass = 100;

FitQueue::Position Before(FitQueue::Position position) { return {position.since, JobId{position.job.value() - 1}}; }

TimeLimit MinutesUntil(Time then, Time now) {
  return TimeLimit{static_cast<std::uint32_t>(
      std::clamp<std::int64_t>((then - now) / std::chrono::minutes{1}, 1, TimeLimit::Unlimited().minutes()))};
}

}  // namespace

// One walk down the stale partitions' queues, merged by rank.
class Scheduler::Pass {
 public:
  Pass(Scheduler& scheduler, Time now)
      : scheduler_(scheduler), now_(now), partitions_(std::exchange(scheduler.stale_, {})) {
    for (const PartitionId partition : partitions_) {
      Queue& queue = scheduler_.QueueOf(partition);
      if (scheduler_.paused_.contains(partition)) continue;
      for (auto at = queue.classes.begin(); at != queue.classes.end();) {
        Class& of_class = at->second;
        const bool is_over = of_class.waiting.empty() && of_class.set_aside.empty() && queue.stranded.empty();
        if (is_over || !of_class.overruns.empty()) scheduler_.LiftBars(of_class);
        if (const auto first = of_class.waiting.First()) Push({partition, &*at, *first}, 0);
        at = is_over ? queue.classes.erase(at) : std::next(at);
      }
      std::erase_if(queue.node_choices, [](const auto& entry) { return entry.second.expired(); });
    }
  }

  void Run(const Starter& start) {
    // Only progress uses up the slice, so that starting again from the top cannot go round for ever.
    for (int progress = 0; !cursors_.empty();) {
      if (progress == kSliceTries) {
        for (const PartitionId partition : partitions_) scheduler_.Reconsider(partition);
        return;
      }
      const Cursor cursor = cursors_.top();
      cursors_.pop();
      const Ticket& ticket = cursor.ticket;
      const FitQueue& waiting = ticket.of_class->second.waiting;
      // Since the cursor was set, the job may have started in another partition, or the room may have shrunk.
      const auto due = waiting.Next(Before(ticket.position), RoomIfBehindHead(ticket));
      if (due != ticket.position) {
        if (due) Push({ticket.partition, ticket.of_class, *due}, cursor.misses);
        continue;
      }
      const Outcome outcome = scheduler_.Try(ticket, now_, start);
      if (outcome == Outcome::kStarted || outcome == Outcome::kBecameHead) rooms_.clear();
      if (outcome == Outcome::kStarted || outcome == Outcome::kLeftTheLine) ++progress;
      const int misses = cursor.misses + (outcome == Outcome::kWaits ? 1 : 0);
      // An array may have more tasks to start.
      const auto next = waiting.Next(outcome == Outcome::kStarted ? Before(ticket.position) : ticket.position, nullptr);
      if (next && misses < kMissesPerClass) Push({ticket.partition, ticket.of_class, *next}, misses);
    }
  }

 private:
  struct Cursor {
    Rank rank;
    Ticket ticket;
    int misses;
    bool operator<(const Cursor& other) const { return rank < other.rank; }
  };

  void Push(const Ticket& ticket, int misses) { cursors_.push({scheduler_.RankOf(ticket, now_), ticket, misses}); }

  const Room* RoomIfBehindHead(const Ticket& ticket) {
    if (!scheduler_.QueueOf(ticket.partition).head) return nullptr;
    const auto [room, added] = rooms_.try_emplace(ticket.of_class->second.nodes.get());
    if (added && scheduler_.config_.fill_gaps) room->second = scheduler_.RoomFor(ticket, now_);
    return &room->second;
  }

  Scheduler& scheduler_;
  const Time now_;
  const std::set<PartitionId> partitions_;
  std::priority_queue<Cursor> cursors_;
  std::map<const std::vector<NodeId>*, Room> rooms_;
};

Scheduler::Scheduler(const Config& config, const Nodes& nodes, const JobTable& jobs, Ledger& ledger,
                     std::shared_ptr<const Priorities> priorities)
    : config_(config),
      nodes_(nodes),
      jobs_(jobs),
      ledger_(ledger),
      priorities_(std::move(priorities)),
      queues_(config.partitions.size()) {}

FitQueue::Position Scheduler::PositionOf(const pb::Job& job) const {
  const Time since = priorities_->ages() ? priorities_->AgingSince(job).value_or(Time{}) : Time{};
  return {static_cast<std::uint32_t>(ToUnix(since)), JobId{job.id()}};
}

Scheduler::Rank Scheduler::RankOf(const Ticket& ticket, Time now) const {
  const std::int64_t priority = priorities_->Sum(ticket.of_class->first, ticket.of_class->second.fixed_priority,
                                                 now - FromUnix(ticket.position.since));
  const std::int64_t arrival = (std::int64_t{ticket.position.since} << 30) + ticket.position.job.value();
  return {config_[ticket.partition].priority_tier, priority, -arrival};
}

void Scheduler::Enqueue(const pb::Job& job, const Demand& demand) {
  if (!config_[demand.partition].schedules()) return;
  Queue& queue = QueueOf(demand.partition);
  const auto [of_class, added] =
      queue.classes.try_emplace(priorities_->ClassOf(job, demand.partition), Class{demand.partition});
  if (added) {
    of_class->second.key = &of_class->first;
    of_class->second.tab = ledger_.TabOf(of_class->first.party);
    of_class->second.fixed_priority = priorities_->Fixed(of_class->first);
    auto& shared = queue.node_choices[of_class->first.node_choice];
    of_class->second.nodes = shared.lock();
    if (!of_class->second.nodes) {
      shared = of_class->second.nodes = std::make_shared<const std::vector<NodeId>>(PossibleNodes(config_, demand));
    }
  }
  const Ticket ticket{demand.partition, &*of_class, PositionOf(job)};
  const Footprint footprint = FootprintOf(config_, job, demand);
  of_class->second.waiting.Insert(ticket.position, footprint);
  if (IsComponent(job)) {
    components_.emplace(JobId{job.id()}, std::pair(FamilyIdOf(job), ticket));
    ReconsiderSiblings(job);
  }
  if (of_class->second.waiting.IsBarred(footprint)) return;
  if (queue.head) {
    newcomers_.emplace(std::pair(JobId{job.id()}, demand.partition), ticket);
  } else {
    stale_.insert(demand.partition);
  }
}

void Scheduler::Dequeue(const pb::Job& job) {
  const JobId id{job.id()};
  if (components_.erase(id) > 0) ReconsiderSiblings(job);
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
    if (queue.head && queue.head->ticket.position.job == id) Reconsider(*partition);
  }
}

// Drops the partition's plan, and those of the partitions that it held back.
void Scheduler::Reconsider(PartitionId partition) {
  Queue& queue = QueueOf(partition);
  if (!queue.classes.empty()) stale_.insert(partition);
  if (const std::optional<Head> head = std::exchange(queue.head, std::nullopt)) {
    for (const PartitionId held : head->holds_back) Reconsider(held);
  }
}

void Scheduler::ReconsiderSiblings(const pb::Job& component) {
  for (auto at = components_.lower_bound(FamilyIdOf(component));
       at != components_.end() && at->second.first == FamilyIdOf(component); ++at)
    Reconsider(at->second.second.partition);
}

void Scheduler::NodeChanged(NodeId node) {
  for (const PartitionId partition : config_[node].partitions) Reconsider(partition);
}

void Scheduler::NodeReturned(NodeId node) {
  for (std::uint32_t index = 0; index < queues_.size(); ++index) {
    // A component may be stranded for want of a node in another's partition.
    if (queues_[index].stranded.empty() ||
        (components_.empty() && !Contains(config_[node].partitions, PartitionId{index})))
      continue;
    for (const auto& [job, entry] : std::exchange(queues_[index].stranded, {}))
      entry.first.of_class->second.waiting.Insert(entry.first.position, entry.second);
    stranded_view_.reset();
    Reconsider(PartitionId{index});
  }
  NodeChanged(node);
}

void Scheduler::SetPriorities(std::shared_ptr<const Priorities> priorities) {
  priorities_ = std::move(priorities);
  for (std::uint32_t index = 0; index < queues_.size(); ++index) {
    for (auto& [key, of_class] : queues_[index].classes) of_class.fixed_priority = priorities_->Fixed(key);
    Reconsider(PartitionId{index});
  }
}

void Scheduler::Clear(PartitionId partition) {
  Reconsider(partition);
  for (auto& [key, of_class] : QueueOf(partition).classes) LiftBars(of_class);
  std::erase_if(newcomers_, [&](const auto& entry) { return entry.second.partition == partition; });
  std::erase_if(components_, [&](const auto& entry) { return entry.second.second.partition == partition; });
  QueueOf(partition) = {};
  stranded_view_.reset();
  paused_.insert(partition);
}

void Scheduler::Resume() {
  for (const PartitionId partition : std::exchange(paused_, {})) Reconsider(partition);
}

Time Scheduler::NextRun() const {
  const bool has_work = !stale_.empty() || !newcomers_.empty() || ledger_.has_eased() || edition_ != ledger_.edition();
  return has_work ? Time{} : next_easing_;
}

void Scheduler::Run(Time now, const Starter& start) {
  FollowLedger(now);
  const std::size_t running = ledger_.running_jobs();
  for (const auto& [key, ticket] : newcomers_) {
    const std::optional<Head>& head = QueueOf(ticket.partition).head;
    if (head && RankOf(ticket, now) > RankOf(head->ticket, now)) Reconsider(ticket.partition);
  }
  std::erase_if(newcomers_,
                [&](const auto& entry) { return !config_.fill_gaps || stale_.contains(entry.second.partition); });
  Pass(*this, now).Run(start);
  for (int tries = 0; !newcomers_.empty() && stale_.empty() && tries < kSliceTries; ++tries) {
    auto newcomer = newcomers_.extract(newcomers_.begin());
    const Ticket& ticket = newcomer.mapped();
    if (IsInLine(ticket) && Try(ticket, now, start) == Outcome::kStarted && IsInLine(ticket))
      newcomers_.insert(std::move(newcomer));
  }
  if (ledger_.running_jobs() > running) DeposeLimitedHeads(now);
}

// When the first plan on this node, of a job that is ahead of `ticket`, begins.
std::optional<Time> Scheduler::PlannedFrom(NodeId node, const Ticket& ticket, Time now) {
  std::optional<Time> first;
  for (const PartitionId partition : config_[node].partitions) {
    std::optional<Head>& head = QueueOf(partition).head;
    if (!head || LeaderOf(head->ticket.position.job) == LeaderOf(ticket.position.job) ||
        !std::ranges::binary_search(head->nodes, node) || RankOf(head->ticket, now) < RankOf(ticket, now)) {
      continue;
    }
    head->holds_back.insert(ticket.partition);
    first = std::min(first.value_or(Time::max()), config_.fill_gaps ? head->start : now);
  }
  return first;
}

Room Scheduler::RoomFor(const Ticket& ticket, Time now) {
  Room room;
  room.open.Set(Footprint::kMinutes, TimeLimit::Unlimited().minutes());
  Time last_plan = now;
  for (const NodeId id : *ticket.of_class->second.nodes) {
    const Node& node = nodes_[id];
    if (!node.takes_jobs() || node.use.core_count == config_[id].cores()) continue;
    Widen(room.brief, config_[id], node.use);
    if (const auto planned = PlannedFrom(id, ticket, now)) {
      last_plan = std::max(last_plan, *planned);
    } else {
      Widen(room.open, config_[id], node.use);
    }
  }
  room.brief.Set(Footprint::kMinutes, static_cast<std::uint64_t>((last_plan - now) / std::chrono::minutes{1}));
  return room;
}

JobId Scheduler::LeaderOf(JobId job) const {
  const auto found = components_.find(job);
  return found == components_.end() ? job : found->second.first;
}

bool Scheduler::IsInLine(const Ticket& ticket) {
  return ticket.of_class->second.waiting.Next(Before(ticket.position), nullptr) == ticket.position;
}

// Empty if one of the components is not in line.
std::vector<Entrant> Scheduler::EntrantsOf(const Ticket& ticket, Time now) const {
  std::vector<Entrant> entrants;
  const auto enter = [&](const Ticket& each) {
    pb::Job job = *jobs_.Find(each.position.job);
    Demand demand = *MakeDemand(config_, job, each.partition);  // It was made once, to enqueue the job.
    if (job.request().deadline() != 0)
      demand.time_limit = std::min(demand.time_limit, MinutesUntil(FromUnix(job.request().deadline()), now));
    demand.least_time = std::min(demand.least_time, demand.time_limit);
    entrants.push_back(
        {std::move(job), std::move(demand), *each.of_class->second.nodes, each.of_class->second.tab->terms});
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

// If the job fits only in a gap that is shorter than its limit, and may be cut to that, then it is.
std::optional<std::vector<Placement>> Scheduler::PlaceNow(std::span<Entrant> entrants, std::span<const Claim> claims,
                                                          const Ticket& ticket, Time now) {
  const auto place_for = [&](TimeLimit Demand::*length) {
    return PlaceTogether(config_, claims, [&](std::size_t claim, NodeId id) -> std::optional<NodeLoad> {
      const Node& node = nodes_[id];
      if (!node.takes_jobs()) return std::nullopt;
      const bool full = node.use.core_count == config_[id].cores();
      if (!full &&
          PlannedFrom(id, ticket, now).value_or(Time::max()) < now + (entrants[claim].demand.*length).duration())
        return std::nullopt;
      return NodeLoad{node.use, node.tenants};
    });
  };
  const auto may_be_cut = [](const Entrant& entrant) { return entrant.demand.least_time < entrant.demand.time_limit; };
  auto placements = place_for(&Demand::time_limit);
  if (placements || std::ranges::none_of(entrants, may_be_cut)) return placements;
  placements = place_for(&Demand::least_time);
  for (std::size_t index = 0; placements && index < entrants.size(); ++index) {
    TimeLimit& limit = entrants[index].demand.time_limit;
    for (const PlacedShare& placed : (*placements)[index]) {
      if (const auto planned = PlannedFrom(placed.node, ticket, now))
        limit = std::min(limit, MinutesUntil(*planned, now));
    }
  }
  return placements;
}

Scheduler::Outcome Scheduler::Try(const Ticket& ticket, Time now, const Starter& start) {
  ++tries_;
  std::vector<Entrant> entrants = EntrantsOf(ticket, now);
  if (entrants.empty()) return Outcome::kWaits;
  Compliance compliance(config_, *ledger_.index(), entrants, now);
  if (const Bound* bound = compliance.CertainBreach()) return HoldBack(ticket, entrants, *bound, now);
  auto placements =
      compliance.Place([&](std::span<const Claim> claims) { return PlaceNow(entrants, claims, ticket, now); });
  if (placements) {
    // The first component starts last, since its script is told of the others.
    for (std::size_t index = entrants.size(); index-- > 0;)
      start(std::move(entrants[index].job), entrants[index].demand, std::move((*placements)[index]));
    return Outcome::kStarted;
  }
  if (!QueueOf(ticket.partition).head && ticket.of_class->second.tab->terms->reserves) return PlanFor(ticket, now);
  return placements.error() != nullptr ? NoteOverrun(ticket, *placements.error(), now) : Outcome::kWaits;
}

Scheduler::Outcome Scheduler::PlanFor(const Ticket& ticket, Time now) {
  Queue& queue = QueueOf(ticket.partition);
  std::vector<Entrant> entrants = EntrantsOf(ticket, now);
  Time start;
  const auto placements =
      Compliance(config_, *ledger_.index(), entrants, now).Place([&](std::span<const Claim> claims) {
        std::optional<Plan> plan = PlanStart(config_, nodes_, claims, now);
        if (plan) start = plan->start;
        return plan ? std::optional(std::move(plan->placements)) : std::nullopt;
      });
  if (!placements && placements.error() != nullptr) return NoteOverrun(ticket, *placements.error(), now);
  if (!placements) {
    queue.stranded.emplace(ticket.position.job, std::pair(ticket, FootprintIn(ticket)));
    ticket.of_class->second.waiting.Erase(ticket.position);
    stranded_view_.reset();
    return Outcome::kLeftTheLine;
  }
  queue.head = Head{.ticket = ticket, .start = start};
  for (const Placement& placement : *placements) {
    for (const PlacedShare& placed : placement) queue.head->nodes.push_back(placed.node);
  }
  std::ranges::sort(queue.head->nodes);
  return Outcome::kBecameHead;
}

QueueView Scheduler::View(Time now) {
  if (!stranded_view_) {
    std::set<JobId> stranded;
    for (const Queue& queue : queues_) {
      for (const auto& [job, entry] : queue.stranded) stranded.insert(job);
    }
    stranded_view_ = std::make_shared<const std::set<JobId>>(std::move(stranded));
  }
  QueueView view{
      .priorities = priorities_, .index = ledger_.index(), .allowances = ledger_.View(now), .stranded = stranded_view_};
  for (const Class* of_class : overrun_) view.overruns.emplace(*of_class->key, of_class->overruns);
  for (const auto& [job, entry] : components_) ++view.components_in_line[entry.first];
  for (const Queue& queue : queues_) {
    if (!queue.head) continue;
    std::vector<std::string> names;
    for (const NodeId node : queue.head->nodes) names.push_back(config_[node].name);
    const auto [planned, added] = view.first_in_line.try_emplace(queue.head->ticket.position.job);
    if (added || queue.head->start < planned->second.start) planned->second = {queue.head->start, FoldHostList(names)};
  }
  return view;
}

}  // namespace sluice
