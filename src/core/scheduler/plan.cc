#include "core/scheduler/plan.h"

#include <deque>
#include <map>
#include <numeric>

namespace sluice {

std::optional<std::vector<Placement>> PlaceTogether(
    const Config& config, std::span<const Claim> claims,
    const std::function<std::optional<NodeLoad>(std::size_t claim, NodeId)>& view) {
  // Those with the least choice choose first.
  std::vector<std::size_t> order(claims.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t claim) { return claims[claim].candidates.size(); });
  const auto attempt = [&](bool may_share) -> std::optional<std::vector<Placement>> {
    std::vector<Placement> placements(claims.size());
    std::map<NodeId, NodeUse> taken;
    for (const std::size_t claim : order) {
      auto placed =
          Place(config, *claims[claim].demand, claims[claim].candidates, [&](NodeId id) -> std::optional<NodeLoad> {
            const std::optional<NodeLoad> load = view(claim, id);
            if (!load || !taken.contains(id)) return load;
            return may_share ? std::optional(NodeLoad{taken.at(id), load->tenants, load->horizon}) : std::nullopt;
          });
      if (!placed) return std::nullopt;
      placements[claim] = *std::move(placed);
      if (claim == order.back()) break;
      for (const PlacedShare& each : placements[claim])
        taken.try_emplace(each.node, view(claim, each.node)->use).first->second.Add(config[each.node], each.share);
    }
    return placements;
  };
  auto apart = attempt(false);
  return apart || claims.size() < 2 ? std::move(apart) : attempt(true);
}

std::optional<Plan> PlanStart(const Config& config, const Nodes& nodes, std::span<const Claim> claims, Time now) {
  const auto place_at = [&](Time horizon) {
    std::deque<NodeUse> uses;
    return PlaceTogether(config, claims, [&](std::size_t /*claim*/, NodeId id) -> std::optional<NodeLoad> {
      if (!nodes[id].in_service()) return std::nullopt;
      const NodeLoad load{uses.emplace_back(), nodes[id].tenants, horizon};
      load.ForEachTenant([&](const Tenant& tenant) { uses.back().Add(config[id], tenant.share); });
      return load;
    });
  };

  // Resources only come free as time goes on, so the first moment that works can be found by halving.
  std::vector<Time> moments{Time::min()};
  for (const Claim& claim : claims) {
    for (const NodeId id : claim.candidates) {
      for (const Tenant& tenant : nodes[id].tenants) moments.push_back(tenant.end);
    }
  }
  std::ranges::sort(moments);
  moments.erase(std::unique(moments.begin(), moments.end()), moments.end());
  std::optional<Plan> earliest;
  for (std::size_t low = 0, high = moments.size(); low < high;) {
    const std::size_t middle = low + (high - low) / 2;
    if (auto placement = place_at(moments[middle])) {
      earliest = Plan{std::max(moments[middle], now), *std::move(placement)};
      high = middle;
    } else {
      low = middle + 1;
    }
  }
  return earliest;
}

}  // namespace sluice
