#include "core/scheduler/plan.h"

#include <map>
#include <numeric>
#include <set>

namespace sluice {

std::optional<Placements> PlaceTogether(const Config& config, Claims claims,
                                        const std::function<std::optional<NodeLoad>(std::size_t claim, NodeId)>& view) {
  if (claims.size() == 1) {
    auto placed = Place(config, *claims[0].demand, claims[0].candidates, [&](NodeId id) { return view(0, id); });
    if (!placed) return std::nullopt;
    Placements placements(1);
    placements[0] = *std::move(placed);
    return placements;
  }
  // Those with the least choice choose first.
  std::vector<std::size_t> order(claims.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t claim) { return claims[claim].candidates.size(); });
  const auto attempt = [&](bool may_share) -> std::optional<Placements> {
    Placements placements(claims.size());
    std::multimap<NodeId, const pb::Share*> taken;
    std::deque<NodeUse> uses;
    for (const std::size_t claim : order) {
      const auto with_siblings = [&](NodeId id) -> std::optional<NodeLoad> {
        std::optional<NodeLoad> load = view(claim, id);
        if (!load || !taken.contains(id)) return load;
        if (!may_share) return std::nullopt;
        NodeUse& use = uses.emplace_back(load->use);
        for (auto [at, end] = taken.equal_range(id); at != end; ++at) {
          use.Add(config[id], *at->second);
          load->peak.Combine(CountsOf(config[id], *at->second), std::plus{});
        }
        return NodeLoad{use, load->peak, load->closed_to_user, load->partition_cpus};
      };
      auto placed = Place(config, *claims[claim].demand, claims[claim].candidates, with_siblings);
      if (!placed) return std::nullopt;
      placements[claim] = *std::move(placed);
      for (const PlacedShare& each : placements[claim]) taken.emplace(each.node, &each.share);
    }
    return placements;
  };
  auto apart = attempt(false);
  return apart ? std::move(apart) : attempt(true);
}

Planner::Planner(const Config& config, const Nodes& nodes, Forecast& forecast, Time now)
    : config_(config), nodes_(nodes), forecast_(forecast), now_(now) {
  forecast.SetTime(now);
}

Interval Planner::WindowOf(const Demand& demand, Time start) const {
  const Seconds expected = forecast_.trusts_predictions() ? demand.expected_length : Seconds::max();
  const Time end = start + std::min(demand.time_limit.duration(), expected);
  const Reservation* own = forecast_.book()->Find(demand.lane.reservation);
  const std::optional<Time> cutoff = own != nullptr ? CutoffOf(config_, *own, start) : std::nullopt;
  return {start, std::max(std::min(end, cutoff.value_or(end)), start + Seconds{1})};
}

bool Planner::IsOpen(NodeId node, const Demand& demand) const {
  const Reservation* own = demand.lane.confined ? forecast_.book()->Find(demand.lane.reservation) : nullptr;
  return own == nullptr || own->holds.contains(node) || !own->has_nodes() || own->Has(pb::Reservation::ANY_NODES);
}

void Planner::MindNeighbours(NodeLoad& load, NodeId node, const Demand& demand,
                             const std::function<bool(const Tenant&)>& stays) const {
  const bool wants_privacy = demand.sharing == pb::Resources::EXCLUSIVE_TO_USER;
  if (!wants_privacy && !nodes_[node].has_private_tenant && !config_[demand.partition].max_cpus_per_node) return;
  load.closed_to_user = wants_privacy && load.peak.promised_cores > 0;
  for (const Tenant& tenant : nodes_[node].tenants) {
    if (!stays(tenant)) continue;
    load.closed_to_user |= (wants_privacy || tenant.bars_other_users) && tenant.uid != demand.uid;
    if (tenant.partition == demand.partition) load.partition_cpus += tenant.share.cpus();
  }
}

// Frees the cores that have fewer jobs than that, all of them willing to share.
void Planner::ShareCores(NodeUse& use, NodeId node, const Demand& demand, std::uint32_t jobs_per_core) const {
  std::vector<std::uint64_t> jobs(kMaxCoresPerNode);
  for (const Tenant& tenant : nodes_[node].tenants) {
    const bool is_willing = tenant.shares_cores && tenant.partition == demand.partition;
    for (const std::uint32_t core : tenant.share.cores()) jobs[core] += is_willing ? 1 : jobs_per_core;
  }
  for (std::uint32_t core = 0; core < config_[node].cores(); ++core) use.cores[core] = jobs[core] >= jobs_per_core;
  use.counts.cores = static_cast<std::int64_t>(use.cores.count());
}

NodeLoad Planner::LoadOfTenants(NodeId node, const Demand& demand) const {
  NodeLoad load{nodes_[node].use, nodes_[node].use.counts};
  MindNeighbours(load, node, demand, [](const Tenant&) { return true; });
  return load;
}

std::optional<NodeLoad> Planner::LoadNow(NodeId id, const Demand& demand, Interval window, Relief relief) {
  ++looks_;
  const Node& node = nodes_[id];
  if (!node.takes_jobs() || !IsOpen(id, demand)) return std::nullopt;
  const auto stays = [&](const Tenant& tenant) {
    return relief.victims == nullptr || !relief.victims->contains(tenant.job);
  };
  const bool has_victims = relief.victims != nullptr && !std::ranges::all_of(node.tenants, stays);
  const bool is_changed = has_victims || relief.jobs_per_core > 1;
  if (!is_changed && node.use.counts.cores >= config_[id].cores()) return NodeLoad{node.use, {config_[id].cores()}};

  Counts peak;
  if (!forecast_.IsUnclaimed(id)) {
    peak = has_victims ? forecast_.Without(id, demand.lane, *relief.victims).Peak(window)
                       : forecast_.Of(id, demand.lane).Peak(window);
  }
  if (has_victims) {
    imagined_.emplace_back();
    for (const Tenant& tenant : node.tenants) AddUnlessVictim(imagined_.back(), config_[id], tenant, *relief.victims);
  } else if (is_changed) {
    imagined_.push_back(node.use);
    if (peak.promised_cores == 0) {
      ShareCores(imagined_.back(), id, demand, relief.jobs_per_core);
      peak.cores = 0;
    }
  }
  NodeLoad load{is_changed ? imagined_.back() : node.use, std::move(peak)};
  load.peak.RaiseTo(load.use.counts);
  MindNeighbours(load, id, demand, stays);
  return load;
}

std::optional<NodeLoad> Planner::LoadThen(NodeId id, const Demand& demand, Interval window) {
  ++looks_;
  if (!nodes_[id].in_service() || !IsOpen(id, demand)) return std::nullopt;
  const auto stays = [&](const Tenant& tenant) { return forecast_.EndOf(id, tenant) > window.from; };
  if (IsChoosy(demand)) {
    imagined_.emplace_back();
    for (const Tenant& tenant : nodes_[id].tenants) {
      if (stays(tenant)) imagined_.back().Add(config_[id], tenant.share);
    }
  }
  NodeLoad load{IsChoosy(demand) ? imagined_.back() : IdleNode(id)->use, forecast_.Of(id, demand.lane).Peak(window)};
  MindNeighbours(load, id, demand, stays);
  return load;
}

Counts Planner::LicencesTaken(const Demand& demand, Interval window, bool starts_now) {
  Counts taken = forecast_.Of(kLicenceDesk, demand.lane).Peak(window);
  if (starts_now) taken.RaiseTo(nodes_[kLicenceDesk].use.counts);
  return taken;
}

bool Planner::MayStart(Claims claims, Time start, bool starts_now) {
  imagined_.clear();
  Counts needed;
  for (const Claim& claim : claims) {
    const Demand& demand = *claim.demand;
    const Reservation* own = forecast_.book()->Find(demand.lane.reservation);
    if (demand.lane.confined && (own == nullptr || !own->IsActive(start))) return false;
    if (demand.licences.empty()) continue;
    needed.Combine(CountsOf(config_.licences, LicenceShare(demand.licences)), std::plus{});
    if (!needed.FitsBeside(LicencesTaken(demand, WindowOf(demand, start), starts_now), config_.licences, config_))
      return false;
  }
  return true;
}

std::optional<Placements> Planner::KeepIfClose(Claims claims, Time start, std::optional<Placements> placements) const {
  for (std::size_t claim = 0; placements && claim < claims.size(); ++claim) {
    const Demand& demand = *claims[claim].demand;
    if (start < demand.switch_wait_end && CountSwitches(config_, (*placements)[claim]) > demand.most_switches)
      return std::nullopt;
  }
  return placements;
}

std::optional<Placements> Planner::StartNow(Claims claims, Relief relief) {
  if (!MayStart(claims, now_, true)) return std::nullopt;
  std::vector<Interval> windows;
  for (const Claim& claim : claims) windows.push_back(WindowOf(*claim.demand, now_));
  return KeepIfClose(claims, now_, PlaceTogether(config_, claims, [&](std::size_t claim, NodeId id) {
                       return LoadNow(id, *claims[claim].demand, windows[claim], relief);
                     }));
}

std::optional<Placements> Planner::StartNowAs(Claims claims, const Placements& planned) {
  if (claims.size() > 1) {
    std::deque<std::vector<NodeId>> nodes;
    std::vector<Claim> narrowed;
    for (const Claim& claim : claims) {
      nodes.emplace_back();
      for (const PlacedShare& placed : planned[narrowed.size()]) nodes.back().push_back(placed.node);
      narrowed.push_back({claim.demand, nodes.back()});
    }
    return StartNow(narrowed);
  }
  if (!MayStart(claims, now_, true)) return std::nullopt;
  const Demand& demand = *claims[0].demand;
  const Interval window = WindowOf(demand, now_);
  Placements placements(1);
  for (const PlacedShare& placed : planned[0]) {
    const std::optional<NodeLoad> load = LoadNow(placed.node, demand, window);
    if (!load) return std::nullopt;
    const NodeFit fit(config_, config_[placed.node], *load, demand);
    if (!fit.Fits(placed.portion)) return std::nullopt;
    placements[0].push_back({placed.node, placed.portion, fit.Take(placed.portion)});
  }
  return KeepIfClose(claims, now_, std::move(placements));
}

std::optional<Placements> Planner::PlanAt(Claims claims, Time start) {
  if (!MayStart(claims, start, false)) return std::nullopt;
  std::vector<Interval> windows;
  for (const Claim& claim : claims) windows.push_back(WindowOf(*claim.demand, start));
  return KeepIfClose(claims, start, PlaceTogether(config_, claims, [&](std::size_t claim, NodeId id) {
                       return LoadThen(id, *claims[claim].demand, windows[claim]);
                     }));
}

bool Planner::CouldFit(Claims claims) const {
  const auto view = [&](std::size_t claim, NodeId id) {
    return nodes_[id].in_service() && IsOpen(id, *claims[claim].demand) ? IdleNode(id) : std::nullopt;
  };
  return PlaceTogether(config_, claims, view).has_value();
}

std::vector<Hold> Planner::HoldsOf(JobId job, Claims claims, const Plan& plan) const {
  const bool is_strict = !config_.scheduling.fill_gaps;
  std::vector<Hold> holds;
  for (std::size_t claim = 0; claim < claims.size(); ++claim) {
    const Demand& demand = *claims[claim].demand;
    Interval when = WindowOf(demand, plan.start);
    if (is_strict && demand.lane.reservation == 0) when.from = now_;
    for (const PlacedShare& placed : plan.placements[claim]) {
      Counts counts = CountsOf(config_[placed.node], placed.share);
      if (is_strict || IsChoosy(demand)) counts.cores = config_[placed.node].cores();
      counts.promised_cores = counts.cores;
      holds.push_back({placed.node, job, when, std::move(counts), demand.lane.reservation});
    }
    if (demand.licences.empty()) continue;
    holds.push_back(
        {kLicenceDesk, job, when, CountsOf(config_.licences, LicenceShare(demand.licences)), demand.lane.reservation});
  }
  return holds;
}

bool Planner::HasRoomFor(const Hold& hold, Lane lane) {
  return nodes_[hold.node].in_service() &&
         hold.counts.FitsBeside(forecast_.Of(hold.node, lane).Peak(hold.when), config_[hold.node], config_);
}

}  // namespace sluice
