#include "core/scheduler/plan.h"

#include <deque>

namespace sluice {

std::optional<Plan> PlanStart(const Config& config, const Nodes& nodes, const Demand& demand,
                              std::span<const NodeId> candidates, Time now) {
  const auto place_at = [&](Time horizon) {
    std::deque<NodeUse> uses;
    return Place(config, demand, candidates, [&](NodeId id) -> std::optional<NodeLoad> {
      if (!nodes[id].in_service()) return std::nullopt;
      const NodeLoad load{uses.emplace_back(), nodes[id].tenants, horizon};
      load.ForEachTenant([&](const Tenant& tenant) { uses.back().Add(config[id], tenant.share); });
      return load;
    });
  };

  // Resources only come free as time goes on, so the first moment that works can be found by halving.
  std::vector<Time> moments{Time::min()};
  for (const NodeId id : candidates) {
    for (const Tenant& tenant : nodes[id].tenants) moments.push_back(tenant.end);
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
