// The search for a job's earliest start. Placement is costly, so it is tried only when the nodes, each taken by
// itself, offer enough between them.
#include <queue>

#include "core/scheduler/plan.h"

namespace sluice {

// What one claim's nodes offer it, as its start moves later. A node is looked at again only when its offer may change.
class Planner::Sweep {
 public:
  Sweep(Planner& planner, const Claim& claim, Time from)
      : planner_(planner), claim_(claim), offers_(claim.candidates.size()) {
    Restart(from);
  }

  bool IsEnough() const {
    const Demand& demand = *claim_.demand;
    return nodes_ >= demand.min_nodes && std::cmp_equal(required_, demand.required.size()) &&
           tasks_ >= demand.tasks.value_or(0) &&
           std::cmp_greater_equal(gpus_, demand.gpus_per_job ? demand.gpus_per_job->count : 0);
  }

  // Those that come free last go first, so that a node that is idle meanwhile is left open to long jobs.
  std::vector<NodeId> Offered() const {
    std::vector<std::size_t> positions;
    for (std::size_t position = 0; position < offers_.size(); ++position) {
      if (offers_[position].most) positions.push_back(position);
    }
    std::ranges::stable_sort(positions, {}, [&](std::size_t position) {
      return std::pair(planner_.config_[claim_.candidates[position]].weight, -ToUnix(offers_[position].since));
    });
    std::vector<NodeId> nodes;
    for (const std::size_t position : positions) nodes.push_back(claim_.candidates[position]);
    return nodes;
  }

  Time NextChange() {
    const Demand& demand = *claim_.demand;
    Time next = std::min(next_turn_, changes_.empty() ? Time::max() : changes_.top().first);
    if (demand.switch_wait_end > time_) next = std::min(next, demand.switch_wait_end);
    if (demand.licences.empty()) return next;
    return std::min(next,
                    planner_.forecast_.Of(kLicenceDesk, demand.lane).NextChange(planner_.WindowOf(demand, time_)));
  }

  void MoveTo(Time time) {
    if (time >= next_turn_) return Restart(time);
    time_ = time;
    const Interval window = planner_.WindowOf(*claim_.demand, time);
    while (!changes_.empty() && changes_.top().first <= time) {
      const std::size_t position = changes_.top().second;
      changes_.pop();
      Examine(position, window);
    }
  }

 private:
  struct Offer {
    std::optional<Portion> most;
    Time since;
  };
  using Change = std::pair<Time, std::size_t>;

  // A reservation's next turn changes the job's window, and with that every offer.
  void Restart(Time time) {
    time_ = time;
    next_turn_ = Time::max();
    if (const Reservation* own = planner_.forecast_.book()->Find(claim_.demand->lane.reservation)) {
      const auto turn = std::ranges::upper_bound(own->turns, time, {}, &Interval::from);
      if (turn != own->turns.end()) next_turn_ = turn->from;
    }
    changes_ = {};
    const Interval window = planner_.WindowOf(*claim_.demand, time);
    for (std::size_t position = 0; position < offers_.size(); ++position) Examine(position, window);
  }

  void Examine(std::size_t position, Interval window) {
    const NodeId node = claim_.candidates[position];
    const Demand& demand = *claim_.demand;
    planner_.imagined_.clear();
    const std::optional<NodeLoad> load = planner_.LoadThen(node, demand, window);
    if (!load) return;
    const Result<Portion, Misfit> most = NodeFit(planner_.config_, planner_.config_[node], *load, demand).Most();
    Count(position, -1);
    offers_[position] = {most ? std::optional(*most) : std::nullopt, window.from};
    Count(position, 1);
    const Time change = planner_.forecast_.Of(node, demand.lane).NextChange(window);
    if (change != Time::max()) changes_.emplace(change, position);
  }

  void Count(std::size_t position, std::int64_t times) {
    const std::optional<Portion>& most = offers_[position].most;
    if (!most) return;
    nodes_ += times;
    tasks_ += times * most->tasks;
    gpus_ += times * most->job_gpus;
    if (std::ranges::binary_search(claim_.demand->required, claim_.candidates[position])) required_ += times;
  }

  Planner& planner_;
  const Claim claim_;
  Time time_;
  Time next_turn_;
  std::vector<Offer> offers_;  // Beside the candidates.
  std::priority_queue<Change, std::vector<Change>, std::greater<>> changes_;
  std::int64_t nodes_ = 0;
  std::int64_t required_ = 0;
  std::int64_t tasks_ = 0;
  std::int64_t gpus_ = 0;
};

std::vector<NodeId> Planner::Shortlist(const Claim& claim) {
  constexpr std::size_t kFewest = 64;
  constexpr std::size_t kTooFewCandidates = 256;
  const Demand& demand = *claim.demand;
  const bool is_particular = !demand.required.empty() || !demand.constraint.quotas.empty() ||
                             !demand.constraint.alternatives.empty() || demand.preference ||
                             (demand.wants_most_nodes && demand.max_nodes > demand.min_nodes) ||
                             demand.lane.reservation != 0 || (demand.max_nodes > 1 && !config_.switches.empty());
  if (is_particular || claim.candidates.size() <= kTooFewCandidates) return {};

  const auto [known, added] = emptying_.try_emplace(claim.candidates.data());
  std::vector<std::pair<Time, NodeId>>& heap = known->second;
  const auto empty_from = [&](NodeId node) { return forecast_.Of(node, demand.lane).last_change(); };
  if (added) {
    looks_ += claim.candidates.size();
    for (const NodeId node : claim.candidates) {
      if (nodes_[node].in_service()) heap.emplace_back(empty_from(node), node);
    }
    std::ranges::make_heap(heap, std::greater{});
  }

  std::vector<NodeId> nodes;
  auto end = heap.end();
  for (std::uint64_t cpus = 0; end != heap.begin() && (nodes.size() < kFewest + 2 * std::size_t{demand.min_nodes} ||
                                                       cpus < 2 * demand.LeastCpus());) {
    std::pop_heap(heap.begin(), end, std::greater{});
    auto& [time, node] = *(end - 1);
    if (const Time later = empty_from(node); later > time) {
      time = later;
      std::push_heap(heap.begin(), end, std::greater{});
      continue;
    }
    --end;
    if (!NodeFit(config_, config_[node], *IdleNode(node), demand).Most()) continue;
    nodes.push_back(node);
    cpus += config_[node].cpus;
  }
  while (end != heap.end()) std::push_heap(heap.begin(), ++end, std::greater{});
  return nodes;
}

std::optional<Plan> Planner::Earliest(Claims claims, Time from, Time before) {
  // The sums may be enough at a great many moments at which the job does not fit. Then ever more are passed over.
  constexpr std::size_t kMissesBeforeHaste = 32;
  std::vector<Sweep> sweeps;
  for (const Claim& claim : claims) sweeps.emplace_back(*this, claim, from);
  std::size_t misses = 0;
  std::size_t next_try = 0;
  for (Time time = from; time < before;) {
    Time next = Time::max();
    for (Sweep& sweep : sweeps) next = std::min(next, sweep.NextChange());
    if (std::ranges::all_of(sweeps, &Sweep::IsEnough) && MayStart(claims, time, false) &&
        (misses++ >= next_try || next == Time::max())) {
      std::deque<std::vector<NodeId>> nodes;
      std::vector<Claim> offered;
      for (const Sweep& sweep : sweeps)
        offered.push_back({claims[offered.size()].demand, nodes.emplace_back(sweep.Offered())});
      if (std::optional<Placements> placements = PlanAt(offered, time)) return Plan{time, *std::move(placements)};
      next_try = misses < kMissesBeforeHaste ? misses : misses + misses / 4;
    }
    time = next;
    for (Sweep& sweep : sweeps) {
      if (time < before) sweep.MoveTo(time);
    }
  }
  return std::nullopt;
}

}  // namespace sluice
