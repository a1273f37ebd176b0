#include "core/scheduler/compliance.h"

namespace sluice {
namespace {

bool IsUnbound(const Entrant& entrant) { return entrant.terms->bounds.empty(); }

bool AreOfOneMake(const NodeConfig& a, const NodeConfig& b) {
  const auto kind = [](const GresPool& pool) { return std::tie(pool.name, pool.type, pool.count); };
  return a.cpus == b.cpus && a.cores() == b.cores() && a.memory == b.memory &&
         std::ranges::equal(a.gres, b.gres, {}, kind, kind);
}

}  // namespace

Amounts LeastAmounts(const Config& config, const TresIndex& index, const Demand& demand) {
  const Tres tres = EstimateTres(config, demand);
  return index.AmountsOf(tres, BillingOf(tres, config[demand.partition], config));
}

const Bound* CertainBreach(Allowance allowance, const Amounts& least, const Demand& demand) {
  allowance.ShareUpTo(least[TresIndex::kNodes]);
  return allowance.Breach(least, demand.least_time);
}

Footprint BarFor(const Bound& bound, const Footprint& footprint) {
  Footprint bar;
  const auto keep = [&](Footprint::Dimension dimension, bool counts) {
    bar.Set(dimension, counts ? footprint[dimension] : 0);
  };
  const bool is_billing = bound.tres == TresIndex::kBilling;
  const bool is_gres = bound.tres > TresIndex::kBilling;  // A class has one way of asking for them.
  keep(Footprint::kCpus, is_billing || bound.tres == TresIndex::kCpus);
  keep(Footprint::kMemory, is_billing || bound.tres == TresIndex::kMemory);
  keep(Footprint::kNodes, is_billing || is_gres || bound.tres == TresIndex::kNodes);
  keep(Footprint::kGpus, is_billing || is_gres);
  keep(Footprint::kMinutes, bound.counts_time());
  return bar;
}

std::vector<Claim> ClaimsOf(std::span<const Entrant> entrants) {
  std::vector<Claim> claims;
  for (const Entrant& entrant : entrants) claims.push_back({&entrant.demand, entrant.candidates});
  return claims;
}

Amounts Compliance::AmountsOf(const Entrant& entrant, std::span<const PlacedShare> shares) const {
  Tres tres;
  for (const PlacedShare& placed : shares) tres.Add(placed.share);
  return index_.AmountsOf(tres, BillingOf(tres, config_[entrant.demand.partition], config_));
}

Allowance Compliance::AllowanceOf(std::size_t entrant, std::span<const Amounts> amounts) const {
  Allowance allowance(entrants_[entrant].terms, now_);
  for (std::size_t before = 0; before < entrant; ++before)
    allowance.Deduct(*entrants_[before].terms, amounts[before], entrants_[before].demand.time_limit);
  return allowance;
}

const Bound* Compliance::CertainBreach() const {
  if (std::ranges::all_of(entrants_, IsUnbound)) return nullptr;
  std::vector<Amounts> amounts;
  for (std::size_t at = 0; at < entrants_.size(); ++at) {
    amounts.push_back(LeastAmounts(config_, index_, entrants_[at].demand));
    if (const Bound* bound = sluice::CertainBreach(AllowanceOf(at, amounts), amounts[at], entrants_[at].demand))
      return bound;
  }
  return nullptr;
}

std::pair<std::size_t, const Bound*> Compliance::Check(const Placements& placements) {
  if (std::ranges::all_of(entrants_, IsUnbound)) return {};
  std::vector<Amounts> amounts;
  for (std::size_t at = 0; at < entrants_.size(); ++at) {
    Demand& demand = entrants_[at].demand;
    amounts.push_back(AmountsOf(entrants_[at], placements[at]));
    Allowance allowance = AllowanceOf(at, amounts);
    allowance.ShareNodes([&](const Meter& meter) {
      return static_cast<double>(
          std::ranges::count_if(placements[at], [&](const PlacedShare& each) { return meter.Holds(each.node); }));
    });
    if (const Bound* bound = allowance.Breach(amounts[at], demand.least_time)) return {at, bound};
    demand.time_limit = std::clamp(allowance.LongestRun(amounts[at], true), demand.least_time, demand.time_limit);
  }
  return {};
}

// Returns false if there is nothing left to try.
bool Compliance::Narrow(Entrant& entrant, const Placement& placement, const Bound& bound,
                        std::vector<NodeId>& candidates) const {
  const bool on_nodes = bound.tres == TresIndex::kNodes;
  const auto is_held = [&](NodeId node) { return bound.meter->Holds(node); };
  if (on_nodes && bound.measure == Bound::Measure::kHeld && !std::ranges::is_partitioned(candidates, is_held)) {
    std::stable_partition(candidates.begin(), candidates.end(), is_held);
    return true;
  }
  Demand& demand = entrant.demand;
  const auto nodes = static_cast<std::uint32_t>(placement.size());
  if (nodes > demand.min_nodes && (on_nodes || demand.wants_most_nodes)) {
    demand.max_nodes = std::max(demand.min_nodes, nodes - std::max(nodes / 16, 1U));
    return true;
  }
  const NodeId dearest = std::ranges::max_element(placement, {}, [&](const PlacedShare& placed) {
                           return AmountsOf(entrant, {&placed, 1})[bound.tres];
                         })->node;
  return !on_nodes && !std::ranges::binary_search(demand.required, dearest) &&
         std::erase_if(candidates, [&](NodeId node) { return AreOfOneMake(config_[node], config_[dearest]); }) > 0;
}

Result<Placements, const Bound*> Compliance::Place(const Placer& place) {
  constexpr int kMostTries = 200;
  std::vector<Claim> claims = ClaimsOf(entrants_);
  std::map<std::size_t, std::vector<NodeId>> narrowed;
  const Bound* obstacle = nullptr;
  for (int tries = 0; tries < kMostTries; ++tries) {
    std::optional<Placements> placements = place(claims);
    if (!placements) break;
    const auto [at, bound] = Check(*placements);
    if (bound == nullptr) return *std::move(placements);
    obstacle = bound;
    std::vector<NodeId>& candidates =
        narrowed.try_emplace(at, claims[at].candidates.begin(), claims[at].candidates.end()).first->second;
    if (!Narrow(entrants_[at], (*placements)[at], *bound, candidates)) break;
    claims[at].candidates = candidates;
  }
  return obstacle;
}

}  // namespace sluice
