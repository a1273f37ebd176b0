#include "core/why/obstacles.h"

#include <fmt/core.h>

#include <cmath>

#include "model/family.h"
#include "model/hostlist.h"

namespace sluice {
namespace {

using Exclusion = pb::Diagnosis::Exclusion;
using enum Bound::Measure;

std::string AmountText(const Bound& bound, double amount) {
  if (bound.counts_time()) return fmt::format("{:.0f} minutes", std::ceil(amount / 60));
  const auto whole = static_cast<std::uint64_t>(std::clamp(std::ceil(amount), 0.0, 1e18));
  return bound.tres == TresIndex::kMemory ? FormatMegabytes(whole) : std::to_string(whole);
}

std::string FiguresOf(const Bound& bound, const Amounts& least, const Demand& demand, double taken) {
  const double length = bound.counts_time() ? static_cast<double>(CountedLength(demand.least_time).count()) : 1;
  const std::string need =
      AmountText(bound, least[bound.tres] * length / (bound.measure == kPerNode ? least[TresIndex::kNodes] : 1));
  switch (bound.measure) {
    case kFairShare:
      return fmt::format("its owner's is {:.3f}", bound.meter->fair_share);
    case kHeld:
      if (bound.tres == TresIndex::kJobs) return fmt::format("{:.0f} {} running", taken, taken == 1 ? "is" : "are");
      return fmt::format("running jobs hold {}, and this one needs {}", AmountText(bound, taken), need);
    case kPromised:
      return fmt::format("running jobs have {} to go, and this one needs {}", AmountText(bound, taken), need);
    case kSpent:
      return fmt::format("{} are used or held by running jobs, and this one may need {}", AmountText(bound, taken),
                         need);
    case kPerJobTime:
      if (bound.tres != TresIndex::kJobs) return "the job asks for " + need;
      return "the job asks for " + FormatTimeLimit(demand.least_time, DurationStyle::kPadded);
    case kClosed:
    case kSubmitted:
      return {};
    default:
      return "the job asks for " + need;
  }
}

// A budget that neither decays nor is reset.
bool IsSpentForGood(const Config& config, const Bound& bound, const Terms& terms, double need, Time now) {
  const bool returns =
      config.priority.reset_period || (bound.tres != TresIndex::kBilling && config.priority.half_life > Seconds{0});
  return bound.measure == kSpent && !returns &&
         bound.meter->used.At(bound.tres, now) + (terms.safe ? need : 1) > bound.value;
}

Exclusion Because(Exclusion::Cause cause, const std::string& detail = {}, std::optional<Interval> when = {}) {
  Exclusion exclusion;
  exclusion.set_cause(cause);
  exclusion.set_detail(detail);
  if (when) exclusion.set_from(ToUnix(when->from));
  if (when) exclusion.set_until(ToUnix(when->until));
  return exclusion;
}

Exclusion::Cause CauseOf(Misfit misfit, bool when_empty) {
  switch (misfit) {
    case Misfit::kFeatures:
      return Exclusion::FEATURES;
    case Misfit::kShape:
      return Exclusion::SHAPE;
    case Misfit::kTmpDisk:
      return Exclusion::TMP_DISK;
    case Misfit::kSharing:
      return Exclusion::NOT_ALONE;
    case Misfit::kGres:
      return when_empty ? Exclusion::TOO_FEW_GRES : Exclusion::GRES_BUSY;
    case Misfit::kCpus:
      return when_empty ? Exclusion::TOO_FEW_CPUS : Exclusion::CPUS_BUSY;
    case Misfit::kMemory:
      return when_empty ? Exclusion::TOO_LITTLE_MEMORY : Exclusion::MEMORY_BUSY;
    default:
      return Exclusion::NOT_ASKED_FOR;
  }
}

// The first of the others' reservations, or the first that is of the whole node, that the job would run into.
std::optional<Exclusion> Reserved(const Planner& planner, const Demand& demand, NodeId node, bool only_whole) {
  const ReservationBook& book = *planner.forecast().book();
  const Reservation* own = book.Find(demand.lane.reservation);
  const Interval window = planner.WindowOf(demand, planner.now());
  std::optional<Exclusion> first;
  for (const Reservation* other : book.On(node)) {
    const Interval turn = other->turns.front();
    if ((own != nullptr && !own->YieldsTo(*other)) || !turn.Overlaps(window) ||
        (only_whole && other->holds.at(node).cores < planner.config()[node].cores()) ||
        (first && FromUnix(first->from()) <= turn.from))
      continue;
    first = Because(other->Has(pb::Reservation::MAINT) ? Exclusion::MAINTENANCE : Exclusion::RESERVED,
                    other->record.name(), turn);
  }
  return first;
}

// The lasting causes come first.
std::optional<Exclusion> RuleOut(Planner& planner, const Demand& demand, const JobTable& jobs, NodeId id) {
  const Config& config = planner.config();
  const Node& node = planner.nodes()[id];
  if (demand.required.size() == demand.max_nodes && !std::ranges::binary_search(demand.required, id))
    return Because(Exclusion::NOT_ASKED_FOR);
  if (const auto offer = OfferOf(config, demand, id, *IdleNode(id)); !offer)
    return Because(CauseOf(offer.error(), true));
  if (!planner.IsOpen(id, demand)) return Because(Exclusion::OUTSIDE_RESERVATION);
  if (!node.in_service())
    return Because(node.record.down() ? Exclusion::DOWN : Exclusion::DRAINED, node.record.reason());
  if (!node.responds()) return Because(Exclusion::SILENT);
  const Interval window = planner.WindowOf(demand, planner.now());
  if (OfferOf(config, demand, id, *planner.LoadNow(id, demand, window, {.jobs_per_core = demand.jobs_per_core})))
    return std::nullopt;
  if (std::optional<Exclusion> reserved = Reserved(planner, demand, id, true)) return reserved;
  if (const auto offer = OfferOf(config, demand, id, planner.LoadOfTenants(id, demand)); !offer)
    return Because(CauseOf(offer.error(), false));
  const Hold* first = nullptr;
  for (const Hold& hold : planner.forecast().HoldsOn(id)) {
    if (hold.when.Overlaps(window) && (first == nullptr || hold.when.from < first->when.from)) first = &hold;
  }
  if (first != nullptr) return Because(Exclusion::PLANNED, LabelOf(*jobs.Find(first->job)), first->when);
  return Reserved(planner, demand, id, false).value_or(Because(Exclusion::CPUS_BUSY));
}

}  // namespace

void ExamineLimits(Scheduler::Rehearsal& rehearsal, const Entrant& entrant, const TresIndex& index,
                   pb::Diagnosis::InPartition& into) {
  const Config& config = rehearsal.planner().config();
  const Time now = rehearsal.planner().now();
  const Amounts least = LeastAmounts(config, index, entrant.demand);
  const Bound* lasting = CertainBreach(Allowance(entrant.terms), least, entrant.demand);
  const Result<Placements, const Bound*> start = rehearsal.StartNow();
  const Bound* bound = lasting != nullptr || start ? lasting : start.error();
  if (bound == nullptr) return;
  pb::Diagnosis::Limit& limit = *into.mutable_limit();
  limit.set_text(bound->text);
  const auto is_it = [&](const Bound& each) { return &each == bound; };
  if (std::ranges::none_of(entrant.terms->bounds, is_it)) return;  // It is another component's.
  limit.set_figures(
      FiguresOf(*bound, least, entrant.demand, bound->value - Allowance(entrant.terms, now).RoomUnder(*bound)));
  if (lasting == nullptr && rehearsal.Breach() == nullptr)
    limit.set_figures("the nodes that are free would give the job more than that allows");
  const double need = least[bound->tres] * static_cast<double>(CountedLength(entrant.demand.least_time).count());
  limit.set_lasting(lasting != nullptr || IsSpentForGood(config, *bound, *entrant.terms, need, now));
}

void ExamineNodes(Planner& planner, const Entrant& entrant, const JobTable& jobs, pb::Diagnosis::InPartition& into) {
  const Config& config = planner.config();
  const Demand& demand = entrant.demand;
  std::map<std::tuple<Exclusion::Cause, std::int64_t, std::string>, std::pair<Exclusion, std::vector<std::string>>>
      groups;
  for (const NodeId node : config[demand.partition].nodes) {
    const std::optional<Exclusion> why = RuleOut(planner, demand, jobs, node);
    if (!why) {
      into.set_nodes_with_room(into.nodes_with_room() + 1);
      continue;
    }
    auto& [exclusion, names] = groups[{why->cause(), why->from(), why->detail()}];
    exclusion = *why;
    names.push_back(config[node].name);
  }
  for (auto& [key, group] : groups) {
    Exclusion& exclusion = *into.add_exclusions() = group.first;
    exclusion.set_count(static_cast<std::uint32_t>(group.second.size()));
    exclusion.set_nodes(FoldSortedHostList(std::move(group.second)));
  }
  into.set_nodes(static_cast<std::uint32_t>(config[demand.partition].nodes.size()));
  into.set_nodes_needed(EstimateSize(config, demand).nodes());
}

void ExamineLicences(Planner& planner, const Demand& demand, pb::Diagnosis& into) {
  const NodeConfig& desk = planner.config().licences;
  const Counts needed = CountsOf(desk, LicenceShare(demand.licences));
  const Counts taken = planner.LicencesTaken(demand, planner.WindowOf(demand, planner.now()), true);
  into.clear_shortages();
  for (std::size_t pool = 0; pool < needed.pools.size(); ++pool) {
    const std::int64_t free =
        std::max<std::int64_t>(static_cast<std::int64_t>(desk.gres[pool].count) - taken.pool(pool), 0);
    if (needed.pools[pool] <= free) continue;
    pb::Diagnosis::Shortage& shortage = *into.add_shortages();
    shortage.set_licence(desk.gres[pool].name);
    shortage.set_needed(static_cast<std::uint64_t>(needed.pools[pool]));
    shortage.set_free(static_cast<std::uint64_t>(free));
    shortage.set_total(desk.gres[pool].count);
  }
}

}  // namespace sluice
