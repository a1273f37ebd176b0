// Holds a job to its limits: first by the least that it asks for, and then by what it would really be given.
#pragma once

#include "core/accounts/allowance.h"
#include "core/scheduler/footprint.h"
#include "core/scheduler/plan.h"

namespace sluice {

Amounts LeastAmounts(const Config& config, const TresIndex& index, const Demand& demand);
// The first limit that the job would break wherever it were placed.
const Bound* CertainBreach(Allowance allowance, const Amounts& least, const Demand& demand);
// What a job of the same class has to reach for it to break that limit too, given one that does.
Footprint BarFor(const Bound& bound, const Footprint& footprint);

// A job that is being tried, or one of its components.
struct Entrant {
  pb::Job job;
  Demand demand;
  std::span<const NodeId> candidates;
  std::shared_ptr<const Terms> terms;
};

std::vector<Claim> ClaimsOf(std::span<const Entrant> entrants);

class Compliance {
 public:
  using Placer = std::function<std::optional<Placements>(Claims claims)>;

  Compliance(const Config& config, const TresIndex& index, std::span<Entrant> entrants, Time now)
      : config_(config), index_(index), entrants_(entrants), now_(now) {}

  const Bound* CertainBreach() const;
  // Tries fewer or other nodes until no limit is broken, and cuts the time of a job that allows that.
  // The error is the limit that stood in the way, or null if there was no room at all.
  Result<Placements, const Bound*> Place(const Placer& place);

 private:
  Amounts AmountsOf(const Entrant& entrant, std::span<const PlacedShare> shares) const;
  // With the entrants before this one taken to have started.
  Allowance AllowanceOf(std::size_t entrant, std::span<const Amounts> amounts) const;
  std::pair<std::size_t, const Bound*> Check(const Placements& placements);
  bool Narrow(Entrant& entrant, const Placement& placement, const Bound& bound, std::vector<NodeId>& candidates) const;

  const Config& config_;
  const TresIndex& index_;
  const std::span<Entrant> entrants_;
  const Time now_;
};

}  // namespace sluice
