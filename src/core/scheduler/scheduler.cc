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

Footprint FootprintOf(const Config& config, const pb::Job& job, const Demand& demand) {
  Footprint footprint;
  footprint.Set(Footprint::kCpusOnANode, demand.LeastCpusPerNode());
  footprint.Set(Footprint::kMemoryOnANode, config.memory_is_consumable ? demand.LeastMemoryPerNode() : 0);
  footprint.Set(Footprint::kGpusOnANode, demand.LeastGpusPerNode());
  footprint.Set(Footprint::kNodes, demand.min_nodes);
  const bool all_memory = config.memory_is_consumable && demand.memory.megabytes() == 0;
  footprint.Set(Footprint::kEmptyNodes,
                demand.sharing == pb::Resources::EXCLUSIVE || all_memory ? demand.min_nodes : 0);
  footprint.Set(Footprint::kCpus, demand.LeastCpus());
  footprint.Set(Footprint::kMinutes, job.request().deadline() != 0 ? 1 : demand.least_time.minutes());
  return footprint;
}

void Widen(Footprint& room, const NodeConfig& node, const NodeUse& use) {
  const auto raise = [&](Footprint::Dimension dimension, std::uint64_t amount) {
    room.Set(dimension, std::max<std::uint64_t>(room[dimension], amount));
  };
  const std::uint64_t cpus = std::uint64_t{node.cores() - use.core_count} * node.cpus_per_core();
  std::uint64_t gpus = 0;
  for (std::size_t position = 0; position < node.gres.size(); ++position) {
    if (node.gres[position].name == kGpu) gpus += node.gres[position].count - use.pool(position).count;
  }
  raise(Footprint::kCpusOnANode, cpus);
  raise(Footprint::kMemoryOnANode, node.usable_memory() - std::min(node.usable_memory(), use.memory));
  raise(Footprint::kGpusOnANode, gpus);
  raise(Footprint::kNodes, room[Footprint::kNodes] + 1);
  raise(Footprint::kEmptyNodes, room[Footprint::kEmptyNodes] + (use.core_count == 0 ? 1 : 0));
  raise(Footprint::kCpus, room[Footprint::kCpus] + cpus);
}

}  // namespace

// One walk down the stale partitions' queues, merged by rank.
class Scheduler::Pass {
 public:
  Pass(Scheduler& scheduler, Time now)
      : scheduler_(scheduler), now_(now), partitions_(std::exchange(scheduler.stale_, {})) {
    for (const PartitionId partition : partitions_) {
      Queue& queue = scheduler_.QueueOf(partition);
      if (queue.stranded.empty())
        std::erase_if(queue.classes, [](const auto& entry) { return entry.second.waiting.empty(); });
      std::erase_if(queue.node_choices, [](const auto& entry) { return entry.second.expired(); });
      for (auto& of_class : queue.classes) {
        if (const auto first = of_class.second.waiting.Next(std::nullopt, nullptr))
          Push({partition, &of_class, *first}, 0);
      }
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
      if (outcome == Outcome::kStarted || outcome == Outcome::kStranded) ++progress;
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

Scheduler::Scheduler(const Config& config, const Nodes& nodes, const JobTable& jobs,
                     std::shared_ptr<const Priorities> priorities)
    : config_(config),
      nodes_(nodes),
      jobs_(jobs),
      priorities_(std::move(priorities)),
      queues_(config.partitions.size()) {}

Scheduler::ClassKey Scheduler::KeyOf(const pb::Job& job) {
  const pb::JobRequest& request = job.request();
  const pb::Resources& asked = request.resources();
  pb::Resources choice;  // All that PossibleNodes depends on.
  if (asked.required_nodes().empty()) {
    choice.set_gres(asked.gres());
    choice.set_gpus(asked.gpus());
    choice.set_gpus_per_node(asked.gpus_per_node());
    choice.set_gpus_per_task(asked.gpus_per_task());
    choice.set_gpus_per_socket(asked.gpus_per_socket());
    if (asked.has_tasks_per_gpu()) choice.set_tasks_per_gpu(1);
    choice.set_constraint(asked.constraint());
    choice.set_prefer(asked.prefer());
    choice.set_excluded_nodes(asked.excluded_nodes());
  } else {
    choice = asked;  // Whether other nodes may be added depends on its size.
    choice.clear_memory();
    choice.clear_cpus_per_task();
  }
  return {job.uid(), request.account(), request.qos(), request.nice(), choice.SerializeAsString()};
}

FitQueue::Position Scheduler::PositionOf(const pb::Job& job) const {
  return {priorities_->ages() ? static_cast<std::uint32_t>(job.eligible_time()) : 0, JobId{job.id()}};
}

Scheduler::Rank Scheduler::RankOf(const Ticket& ticket, Time now) const {
  const ClassKey& key = ticket.of_class->first;
  const std::int64_t priority = priorities_->Fixed(ticket.partition, key.qos, key.nice) +
                                priorities_->ForAge(now - FromUnix(ticket.position.since));
  const std::int64_t arrival = (std::int64_t{ticket.position.since} << 30) + ticket.position.job.value();
  return {config_[ticket.partition].priority_tier, priority, -arrival};
}

void Scheduler::Enqueue(const pb::Job& job, const Demand& demand) {
  if (!config_[demand.partition].schedules()) return;
  Queue& queue = QueueOf(demand.partition);
  const auto [of_class, added] = queue.classes.try_emplace(KeyOf(job));
  if (added) {
    auto& shared = queue.node_choices[of_class->first.node_choice];
    of_class->second.nodes = shared.lock();
    if (!of_class->second.nodes) {
      shared = of_class->second.nodes = std::make_shared<const std::vector<NodeId>>(PossibleNodes(config_, demand));
    }
  }
  const Ticket ticket{demand.partition, &*of_class, PositionOf(job)};
  of_class->second.waiting.Insert(ticket.position, FootprintOf(config_, job, demand));
  if (IsComponent(job)) {
    components_.emplace(JobId{job.id()}, std::pair(FamilyIdOf(job), ticket));
    ReconsiderSiblings(job);
  }
  if (queue.head) {
    newcomers_.emplace(std::pair(JobId{job.id()}, demand.partition), ticket);
  } else {
    stale_.insert(demand.partition);
  }
}

void Scheduler::Dequeue(const pb::Job& job) {
  const JobId id{job.id()};
  const ClassKey key = KeyOf(job);
  if (components_.erase(id) > 0) ReconsiderSiblings(job);
  for (const std::string& name : job.request().partitions()) {
    const auto partition = config_.FindPartition(name);
    if (!partition) continue;
    Queue& queue = QueueOf(*partition);
    const auto of_class = queue.classes.find(key);
    if (of_class == queue.classes.end()) continue;
    of_class->second.waiting.Erase(PositionOf(job));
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
  for (std::uint32_t index = 0; index < queues_.size(); ++index) Reconsider(PartitionId{index});
}

void Scheduler::Run(Time now, const Starter& start) {
  for (const auto& [key, ticket] : newcomers_) {
    const std::optional<Head>& head = QueueOf(ticket.partition).head;
    if (head && RankOf(ticket, now) > RankOf(head->ticket, now)) Reconsider(ticket.partition);
  }
  std::erase_if(newcomers_,
                [&](const auto& entry) { return !config_.fill_gaps || stale_.contains(entry.second.partition); });
  Pass(*this, now).Run(start);
  for (int tries = 0; !newcomers_.empty() && stale_.empty() && tries < kSliceTries; ++tries) {
    auto newcomer = newcomers_.extract(newcomers_.begin());
    if (Try(newcomer.mapped(), now, start) == Outcome::kStarted && IsInLine(newcomer.mapped()))
      newcomers_.insert(std::move(newcomer));
  }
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
std::vector<Scheduler::Entrant> Scheduler::EntrantsOf(const Ticket& ticket, Time now) const {
  std::vector<Entrant> entrants;
  const auto enter = [&](const Ticket& each) {
    pb::Job job = *jobs_.Find(each.position.job);
    Demand demand = *MakeDemand(config_, job, each.partition);  // It was made once, to enqueue the job.
    if (job.request().deadline() != 0)
      demand.time_limit = std::min(demand.time_limit, MinutesUntil(FromUnix(job.request().deadline()), now));
    demand.least_time = std::min(demand.least_time, demand.time_limit);
    entrants.push_back({std::move(job), std::move(demand), each.of_class->second.nodes.get()});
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
  std::vector<Entrant> entrants = EntrantsOf(ticket, now);
  if (entrants.empty()) return Outcome::kWaits;
  std::vector<Claim> claims;
  for (const Entrant& entrant : entrants) claims.push_back({&entrant.demand, *entrant.candidates});
  if (auto placements = PlaceNow(entrants, claims, ticket, now)) {
    // The first component starts last, since its script is told of the others.
    for (std::size_t index = entrants.size(); index-- > 0;)
      start(std::move(entrants[index].job), entrants[index].demand, std::move((*placements)[index]));
    return Outcome::kStarted;
  }

  Queue& queue = QueueOf(ticket.partition);
  if (queue.head) return Outcome::kWaits;
  const std::optional<Plan> plan = PlanStart(config_, nodes_, claims, now);
  if (!plan) {
    const Entrant& own = entrants[ticket.position.job.value() - LeaderOf(ticket.position.job).value()];
    ticket.of_class->second.waiting.Erase(ticket.position);
    queue.stranded.emplace(ticket.position.job, std::pair(ticket, FootprintOf(config_, own.job, own.demand)));
    stranded_view_.reset();
    return Outcome::kStranded;
  }
  queue.head = Head{.ticket = ticket, .start = plan->start};
  for (const Placement& placement : plan->placements) {
    for (const PlacedShare& placed : placement) queue.head->nodes.push_back(placed.node);
  }
  std::ranges::sort(queue.head->nodes);
  return Outcome::kBecameHead;
}

QueueView Scheduler::View() {
  if (!stranded_view_) {
    std::set<JobId> stranded;
    for (const Queue& queue : queues_) {
      for (const auto& [job, entry] : queue.stranded) stranded.insert(job);
    }
    stranded_view_ = std::make_shared<const std::set<JobId>>(std::move(stranded));
  }
  QueueView view{.priorities = priorities_, .stranded = stranded_view_};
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
