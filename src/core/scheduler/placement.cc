#include "core/scheduler/placement.h"

#include <unordered_set>

#include "model/hostlist.h"

namespace sluice {
namespace {

bool IsExcluded(const Demand& demand, NodeId node) {
  return std::ranges::binary_search(demand.excluded, node) ||
         (!demand.only.empty() && !std::ranges::binary_search(demand.only, node));
}

Result<Portion, Misfit> Filter(const Config& config, const Demand& demand, const Constraint& constraint, NodeId id,
                               const NodeLoad& load) {
  if (IsExcluded(demand, id)) return Misfit::kExcluded;
  if (!constraint.every_node.Passes(config[id].features)) return Misfit::kFeatures;
  return NodeFit(config, config[id], load, demand).Most();
}

// One try at placing a job, with one of its constraint's alternatives.
class Search {
 public:
  Search(const Config& config, const Demand& demand, const Constraint& constraint, const FeatureTest& alternative,
         const NodeView& view)
      : config_(config), demand_(demand), constraint_(constraint), alternative_(alternative), view_(view) {}

  Result<Placement, Tally> Run(std::span<const NodeId> candidates) {
    if (!Pin(candidates)) return tally_;
    for (const NodeId node : candidates) {
      const bool full = chosen_.size() == demand_.max_nodes;
      if (Enough() && (full || !demand_.wants_most_nodes)) break;
      if (pinned_.contains(node)) continue;
      if (const auto offer = OfferOf(node)) full ? ReplaceWeakest(*offer) : Choose(*offer);
    }
    if (!Enough()) return tally_;
    return ShareOut();
  }

 private:
  struct Offer {
    NodeId node;
    Portion most;
  };

  Result<Portion, Misfit> Examine(NodeId id) const {
    const std::optional<NodeLoad> load = view_(id);
    if (!load) return Misfit::kUnavailable;
    if (!alternative_.Passes(config_[id].features) && !IsExcluded(demand_, id)) return Misfit::kFeatures;
    return Filter(config_, demand_, constraint_, id, *load);
  }

  std::optional<Offer> OfferOf(NodeId node) {
    const Result<Portion, Misfit> most = Examine(node);
    ++(most ? tally_.passed : tally_.rejected[static_cast<std::size_t>(most.error())]);
    return most ? std::optional(Offer{node, *most}) : std::nullopt;
  }

  // Chooses the nodes that may not be traded for others: those named, and those that fill a quota.
  bool Pin(std::span<const NodeId> candidates) {
    const auto pin = [&](NodeId node) {
      const auto offer = OfferOf(node);
      if (!offer) return false;
      Choose(*offer);
      pinned_.insert(node);
      return true;
    };
    if (!std::ranges::all_of(demand_.required, pin)) return false;
    for (const Constraint::Quota& quota : constraint_.quotas) {
      const auto counts = [&](NodeId node) { return quota.test.Passes(config_[node].features); };
      auto have = std::ranges::count_if(chosen_, counts, &Offer::node);
      for (auto node = candidates.begin(); node != candidates.end() && have < quota.nodes; ++node) {
        if (!pinned_.contains(*node) && counts(*node) && pin(*node)) ++have;
      }
      if (have < quota.nodes) return false;
    }
    return chosen_.size() <= demand_.max_nodes;
  }

  void Choose(const Offer& offer) {
    chosen_.push_back(offer);
    tasks_ += offer.most.tasks;
    gpus_ += offer.most.job_gpus;
    weakest_.reset();
  }

  // The job has as many nodes as it may, and they are too small: trade up.
  void ReplaceWeakest(const Offer& offer) {
    const auto strength = [&](const Offer& of) {
      return gpus_ < GpusWanted() ? std::pair(of.most.job_gpus, of.most.tasks)
                                  : std::pair(of.most.tasks, of.most.job_gpus);
    };
    const auto tradable = std::span(chosen_).subspan(pinned_.size());
    if (tradable.empty()) return;
    if (!weakest_) weakest_ = std::ranges::min_element(tradable, {}, strength) - tradable.begin() + std::ssize(pinned_);
    const auto weakest = chosen_.begin() + *weakest_;
    if (strength(offer) <= strength(*weakest)) return;
    tasks_ -= weakest->most.tasks;
    gpus_ -= weakest->most.job_gpus;
    chosen_.erase(weakest);
    Choose(offer);
  }

  std::uint64_t GpusWanted() const { return demand_.gpus_per_job ? demand_.gpus_per_job->count : 0; }

  bool Enough() const {
    return chosen_.size() >= demand_.min_nodes && tasks_ >= demand_.tasks.value_or(0) && gpus_ >= GpusWanted();
  }

  // Every node has the least already. The rest fills the first node first, or is dealt round.
  void Deal(std::vector<Portion>& portions, std::uint32_t Portion::*part, std::uint64_t total, bool evenly) const {
    for (const Portion& portion : portions) total -= std::min<std::uint64_t>(total, portion.*part);
    while (total > 0) {
      const std::uint64_t helping = evenly ? std::max<std::uint64_t>(total / portions.size(), 1) : total;
      for (std::size_t index = 0; index < portions.size(); ++index) {
        const std::uint64_t more =
            std::min({total, helping, std::uint64_t{chosen_[index].most.*part - portions[index].*part}});
        portions[index].*part += static_cast<std::uint32_t>(more);
        total -= more;
      }
    }
  }

  Placement ShareOut() {
    std::ranges::sort(chosen_, {}, &Offer::node);
    std::vector<Portion> portions(chosen_.size(), NodeFit::Least(demand_));
    Deal(portions, &Portion::job_gpus, GpusWanted(), false);
    Deal(portions, &Portion::tasks, demand_.tasks.value_or(0),
         demand_.overcommit || demand_.sharing == pb::Resources::EXCLUSIVE);
    Placement placement;
    for (std::size_t index = 0; index < chosen_.size(); ++index) {
      const NodeId node = chosen_[index].node;
      placement.push_back(
          {node, portions[index], NodeFit(config_, config_[node], *view_(node), demand_).Take(portions[index])});
    }
    return placement;
  }

  const Config& config_;
  const Demand& demand_;
  const Constraint& constraint_;
  const FeatureTest& alternative_;
  const NodeView& view_;
  std::vector<Offer> chosen_;  // The pinned come first.
  std::unordered_set<NodeId> pinned_;
  std::optional<std::ptrdiff_t> weakest_;
  std::uint64_t tasks_ = 0;
  std::uint64_t gpus_ = 0;
  Tally tally_;
};

Result<Placement, Tally> PlaceWith(const Config& config, const Demand& demand, const Constraint& constraint,
                                   std::span<const NodeId> candidates, const NodeView& view) {
  if (constraint.alternatives.empty()) return Search(config, demand, constraint, FeatureTest{}, view).Run(candidates);
  Result<Placement, Tally> placed;
  for (const FeatureTest& alternative : constraint.alternatives) {
    placed = Search(config, demand, constraint, alternative, view).Run(candidates);
    if (placed) break;
  }
  return placed;
}

// Nodes that no switch has count as a leaf of their own.
std::uint32_t LeafOf(const Config& config, NodeId node) {
  return config[node].leaf_switch.value_or(config.switches.size());
}

// Finds the lowest switch that can hold a job, and beneath that the fewest leaves.
class TreeSearch {
 public:
  TreeSearch(const Config& config, const Demand& demand, const Constraint& constraint,
             std::span<const NodeId> candidates, const NodeView& view)
      : config_(config), demand_(demand), constraint_(constraint), view_(view), leaves_(config.switches.size() + 1) {
    for (const NodeId node : candidates) {
      const std::optional<NodeLoad> load = view(node);
      const Result<Portion, Misfit> most =
          load ? Filter(config, demand, constraint, node, *load) : Misfit::kUnavailable;
      if (!most) continue;
      Leaf& leaf = leaves_[LeafOf(config, node)];
      leaf.nodes.push_back(node);
      leaf.strength += demand.gpus_per_job ? most->job_gpus : most->tasks;
    }
    for (const NodeId node : demand.required) leaves_[LeafOf(config, node)].is_required = true;
  }

  std::optional<Placement> Run(std::size_t least_nodes) {
    least_nodes_ = least_nodes;
    Consider({static_cast<std::uint32_t>(config_.switches.size())});
    for (std::uint32_t level = 0; const SwitchConfig& top : config_.switches) {
      if (std::exchange(level, top.level) != top.level && best_) break;
      Consider(top.leaves);
    }
    return std::move(best_);
  }

 private:
  struct Leaf {
    std::vector<NodeId> nodes;
    std::uint64_t strength = 0;
    bool is_required = false;
  };

  // Of two that do as well, the one with less to spare wins, which leaves the other for a larger job.
  void Consider(std::vector<std::uint32_t> leaves) {
    std::ranges::stable_sort(leaves, std::greater{}, [&](std::uint32_t leaf) {
      return std::pair(leaves_[leaf].is_required, leaves_[leaf].strength);
    });
    std::vector<NodeId> nodes;
    for (const std::uint32_t leaf : leaves) std::ranges::copy(leaves_[leaf].nodes, std::back_inserter(nodes));
    const auto is_beneath = [&](NodeId node) { return std::ranges::count(leaves, LeafOf(config_, node)) > 0; };
    if (nodes.size() < least_nodes_ || !std::ranges::all_of(demand_.required, is_beneath)) return;
    if (best_ && cost_ <= std::pair(std::size_t{1}, nodes.size())) return;
    Result<Placement, Tally> placed = PlaceWith(config_, demand_, constraint_, nodes, view_);
    if (!placed) return;
    const std::pair cost(CountSwitches(config_, *placed), nodes.size());
    if (best_ && cost_ <= cost) return;
    best_ = *std::move(placed);
    cost_ = cost;
  }

  const Config& config_;
  const Demand& demand_;
  const Constraint& constraint_;
  const NodeView& view_;
  std::vector<Leaf> leaves_;
  std::size_t least_nodes_ = 0;
  std::optional<Placement> best_;
  std::pair<std::size_t, std::size_t> cost_;
};

Result<Placement, Tally> PlaceInTree(const Config& config, const Demand& demand, const Constraint& constraint,
                                     std::span<const NodeId> candidates, const NodeView& view) {
  Result<Placement, Tally> anywhere = PlaceWith(config, demand, constraint, candidates, view);
  if (!anywhere || config.switches.empty() || anywhere->size() == 1) return anywhere;
  TreeSearch search(config, demand, constraint, candidates, view);
  const bool size_comes_first = demand.wants_most_nodes && demand.most_switches == kMaxCount;
  std::optional<Placement> close = search.Run(size_comes_first ? anywhere->size() : demand.min_nodes);
  if (!close && config.scheduling.topology_is_optional) return anywhere;
  if (!close) close = search.Run(demand.min_nodes);
  if (!close) return Tally{.passed = static_cast<std::uint32_t>(anywhere->size())};
  return *std::move(close);
}

}  // namespace

std::optional<NodeLoad> IdleNode(NodeId /*id*/) {
  static const NodeUse nothing;
  return NodeLoad{nothing, {}};
}

Result<Placement, Tally> Place(const Config& config, const Demand& demand, std::span<const NodeId> candidates,
                               const NodeView& view) {
  if (demand.preference) {
    if (auto preferred = PlaceInTree(config, demand, *demand.preference, candidates, view)) return preferred;
  }
  return PlaceInTree(config, demand, demand.constraint, candidates, view);
}

Result<Portion, Misfit> OfferOf(const Config& config, const Demand& demand, NodeId node, const NodeLoad& load) {
  const bool is_preferred = demand.preference && demand.preference->every_node.Passes(config[node].features);
  return Filter(config, demand, is_preferred ? *demand.preference : demand.constraint, node, load);
}

bool FitsOnOneIdleNode(const Config& config, const Demand& demand, NodeId node) {
  const Constraint& constraint = demand.constraint;
  if (demand.min_nodes > 1 || !demand.required.empty() || !constraint.quotas.empty() ||
      !constraint.alternatives.empty())
    return false;
  const Result<Portion, Misfit> most = Filter(config, demand, constraint, node, *IdleNode(node));
  return most && most->tasks >= demand.tasks.value_or(0) &&
         most->job_gpus >= (demand.gpus_per_job ? demand.gpus_per_job->count : 0);
}

std::size_t CountSwitches(const Config& config, const Placement& placement) {
  std::unordered_set<std::uint32_t> leaves;
  for (const PlacedShare& placed : placement) leaves.insert(LeafOf(config, placed.node));
  return leaves.size();
}

std::vector<NodeId> PossibleNodes(const Config& config, const Demand& demand) {
  std::vector<Gres> kinds = demand.gres_per_node;
  kinds.insert(kinds.end(), demand.gpus_per_task.begin(), demand.gpus_per_task.end());
  if (demand.gpus_per_job) kinds.push_back(*demand.gpus_per_job);
  const bool only_required = demand.required.size() == demand.max_nodes;

  std::vector<NodeId> possible = config[demand.partition].nodes;
  std::erase_if(possible, [&](NodeId id) {
    const NodeConfig& node = config[id];
    const auto has = [&](const Gres& kind) {
      return std::ranges::any_of(node.gres, [&](const GresPool& pool) {
        return pool.name == kind.name && (kind.type.empty() || pool.type == kind.type);
      });
    };
    const bool featured = demand.constraint.every_node.Passes(node.features) ||
                          (demand.preference && demand.preference->every_node.Passes(node.features));
    return IsExcluded(demand, id) || !featured || !std::ranges::all_of(kinds, has) ||
           (only_required && !std::ranges::binary_search(demand.required, id));
  });
  return possible;
}

pb::Allocation ToAllocation(const Config& config, PartitionId partition, Placement placement, Time start) {
  pb::Allocation allocation;
  allocation.set_partition(config[partition].name);
  allocation.set_start_time(ToUnix(start));
  Tres tres;
  std::vector<std::string> names;
  for (PlacedShare& placed : placement) {
    tres.Add(placed.share);
    if (names.empty()) allocation.set_script_tres(FormatTres(tres, 0, config));
    names.push_back(placed.share.node());
    *allocation.add_shares() = std::move(placed.share);
  }
  allocation.set_node_list(FoldHostList(names));
  allocation.set_tres(FormatTres(tres, BillingOf(tres, config[partition], config), config));
  return allocation;
}

}  // namespace sluice
