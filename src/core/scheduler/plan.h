// Where and when all of a job's components fit together, beside what the forecast holds.
#pragma once

#include <deque>

#include "core/scheduler/footprint.h"
#include "core/scheduler/forecast.h"
#include "core/scheduler/placement.h"
#include "core/scheduler/room.h"

namespace sluice {

// A job, or one of its components.
struct Claim {
  const Demand* demand;
  std::span<const NodeId> candidates;
};
using Claims = std::span<const Claim>;
using Placements = std::vector<Placement>;  // One for each claim.

// They share a node only if they would not fit otherwise.
std::optional<Placements> PlaceTogether(const Config& config, Claims claims,
                                        const std::function<std::optional<NodeLoad>(std::size_t claim, NodeId)>& view);

struct Plan {
  Time start;
  Placements placements;
};

// What a job that is to start now may disregard.
struct Relief {
  bool is_any() const { return victims != nullptr || jobs_per_core > 1; }

  const Victims* victims = nullptr;
  std::uint32_t jobs_per_core = 1;
};

// It is made for one pass or question, and then thrown away.
class Planner {
 public:
  Planner(const Config& config, const Nodes& nodes, Forecast& forecast, Time now);

  void MoveTo(Time now) { forecast_.SetTime(now_ = now); }
  Time now() const { return now_; }
  // How often it has looked at a node, which is most of its work.
  std::uint64_t looks() const { return looks_; }
  const Config& config() const { return config_; }
  const Nodes& nodes() const { return nodes_; }
  const Forecast& forecast() const { return forecast_; }

  std::optional<Placements> StartNow(Claims claims, Relief relief = {});
  // On the same nodes, with as much of the job on each.
  std::optional<Placements> StartNowAs(Claims claims, const Placements& planned);
  // In these two, every job that is due to have ended has.
  std::optional<Placements> PlanAt(Claims claims, Time start);
  std::optional<Plan> Earliest(Claims claims, Time from, Time before = Time::max());
  // Of a great many candidates, those that will be empty first, which are enough to plan on. Otherwise nothing.
  std::vector<NodeId> Shortlist(const Claim& claim);
  // Whether it would fit if the nodes that are in service were empty.
  bool CouldFit(Claims claims) const;

  std::vector<Hold> HoldsOf(JobId job, Claims claims, const Plan& plan) const;
  bool HasRoomFor(const Hold& hold, Lane lane);
  // Adds the room that there is now for jobs that differ from the claim only in size and length.
  void AddRoom(Room& room, const Claim& claim, Relief relief = {});
  // For one that has a single way, with no relief, after more has been taken of those nodes.
  void ShrinkRoom(Room& room, const Demand& demand, std::span<const NodeId> nodes);

  // For how long it would hold its nodes.
  Interval WindowOf(const Demand& demand, Time start) const;
  // Nothing if the job may not use the node. What it returns lasts until any of the above is called.
  std::optional<NodeLoad> LoadNow(NodeId node, const Demand& demand, Interval window, Relief relief = {});
  // As the running jobs alone leave it.
  NodeLoad LoadOfTenants(NodeId node, const Demand& demand) const;
  // What is taken of the licences at some time in the window.
  Counts LicencesTaken(const Demand& demand, Interval window, bool starts_now);
  bool IsOpen(NodeId node, const Demand& demand) const;

 private:
  class Sweep;

  Interval LongestWindowOf(Demand demand) const;
  void AddVacancies(std::vector<Vacancy>& vacancies, NodeId node, const Demand& demand, Interval longest,
                    Relief relief);
  std::optional<NodeLoad> LoadThen(NodeId node, const Demand& demand, Interval window);
  void MindNeighbours(NodeLoad& load, NodeId node, const Demand& demand,
                      const std::function<bool(const Tenant&)>& stays) const;
  void ShareCores(NodeUse& use, NodeId node, const Demand& demand, std::uint32_t jobs_per_core) const;
  // All that does not depend on nodes: the reservation's times, and licences.
  bool MayStart(Claims claims, Time start, bool starts_now);
  std::optional<Placements> KeepIfClose(Claims claims, Time start, std::optional<Placements> placements) const;

  const Config& config_;
  const Nodes& nodes_;
  Forecast& forecast_;
  Time now_;
  std::uint64_t looks_ = 0;
  std::deque<NodeUse> imagined_;
  // For Shortlist, by the first of the candidates: when each was due to be empty, which can only be put off.
  std::map<const NodeId*, std::vector<std::pair<Time, NodeId>>> emptying_;
};

}  // namespace sluice
