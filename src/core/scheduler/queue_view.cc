#include "core/scheduler/queue_view.h"

#include "core/scheduler/compliance.h"
#include "model/family.h"
#include "model/hostlist.h"
#include "model/job.h"

namespace sluice {
namespace {

const std::string* LimitOn(const QueueView& view, const pb::Job& job, PartitionId partition) {
  const Config& config = *view.config;
  const Allowance* allowance = view.FootingOf(job, partition).allowance;
  if (allowance == nullptr) return nullptr;
  const OrRefusal<Demand> demand = MakeDemand(config, job, partition);
  if (!demand) return nullptr;
  if (const Bound* bound = CertainBreach(*allowance, LeastAmounts(config, *view.index, *demand), *demand))
    return &bound->reason;
  if (view.overruns.empty() || view.planned.contains(JobId{job.id()})) return nullptr;
  if (const auto of_class = view.overruns.find(view.priorities->ClassOf(job, partition));
      of_class != view.overruns.end()) {
    for (const Overrun& overrun : of_class->second) {
      if (overrun.footprint.Within(FootprintOf(config, job, *demand))) return &overrun.reason;
    }
  }
  return nullptr;
}

// In the first of its partitions, if there is one in each that is up.
const std::string* LimitOn(const QueueView& view, const pb::Job& job) {
  if (view.allowances->empty()) return nullptr;
  const std::string* first = nullptr;
  for (const std::string& name : job.request().partitions()) {
    const auto partition = view.config->FindPartition(name);
    if (!partition || !(*view.config)[*partition].schedules()) continue;
    const std::string* limit = LimitOn(view, job, *partition);
    if (limit == nullptr) return nullptr;
    if (first == nullptr) first = limit;
  }
  return first;
}

const QueueView::Closures& ClosuresFor(const QueueView& view, const pb::Job& job, const Demand& demand) {
  const auto [known, added] =
      view.closures.try_emplace({demand.partition, NodeChoiceOf(job.request().resources()), job.reservation_id()});
  QueueView::Closures& closures = known->second;
  if (!added) return closures;
  const Reservation* own = view.book->Find(job.reservation_id());
  for (const NodeId node : PossibleNodes(*view.config, demand)) {
    if (own != nullptr && own->has_nodes() && !own->Has(pb::Reservation::FLEX) && !own->holds.contains(node)) continue;
    Time& by_maintenance = closures.by_maintenance.emplace_back(Time::max());
    Time& by_any = closures.by_any.emplace_back(Time::max());
    for (const Reservation* other : view.book->On(node)) {
      if ((own != nullptr && !own->YieldsTo(*other)) || other->holds.at(node).cores < (*view.config)[node].cores())
        continue;
      by_any = std::min(by_any, other->turns.front().from);
      if (other->Has(pb::Reservation::MAINT)) by_maintenance = std::min(by_maintenance, other->turns.front().from);
    }
  }
  std::ranges::sort(closures.by_maintenance, std::greater{});
  std::ranges::sort(closures.by_any, std::greater{});
  return closures;
}

// If reservations alone leave too few nodes for as long as it needs, in every one of its partitions.
pb::Reason ClosureTo(const QueueView& view, const pb::Job& job, Time now) {
  const Reservation* own = view.book->Find(job.reservation_id());
  const Time cutoff = (own != nullptr ? CutoffOf(*view.config, *own, now) : std::nullopt).value_or(Time::max());
  pb::Reason reason = pb::NO_REASON;
  for (const std::string& name : job.request().partitions()) {
    const auto partition = view.config->FindPartition(name);
    if (!partition || !(*view.config)[*partition].schedules()) continue;
    const OrRefusal<Demand> demand = MakeDemand(*view.config, job, *partition);
    if (!demand) continue;
    const QueueView::Closures& closures = ClosuresFor(view, job, *demand);
    const std::size_t last = EstimateSize(*view.config, *demand).nodes() - 1;
    const Time end = std::min(now + demand->least_time.duration(), cutoff);
    if (last >= closures.by_any.size()) continue;
    if (closures.by_any[last] >= end) return pb::NO_REASON;
    if (reason != pb::NODES_IN_MAINTENANCE)
      reason = closures.by_maintenance[last] < end ? pb::NODES_IN_MAINTENANCE : pb::NODES_RESERVED;
  }
  return reason;
}

pb::Reason WhyItWaits(const QueueView& view, const pb::Job& job, pb::JobRow& row, Time now) {
  const Config& config = *view.config;
  using State = PartitionConfig::State;
  if (job.hold() != pb::NO_REASON) return job.hold();
  if (job.dependency() != pb::NO_REASON) return job.dependency();
  if (job.obstacle() != pb::NO_REASON) return job.obstacle();
  if (FromUnix(job.eligible_time()) > now) return pb::BEGIN_TIME;
  if (const auto in_line = view.components_in_line.find(FamilyIdOf(job));
      in_line != view.components_in_line.end() && in_line->second < job.family().size())
    return pb::DEPENDENCY;  // On a component that is held back.
  if (const std::string* limit = LimitOn(view, job)) {
    row.set_policy(*limit);
    return pb::POLICY;
  }
  const auto planned = view.planned.find(JobId{job.id()});
  if (planned != view.planned.end() && planned->second.is_first) return pb::RESOURCES;
  if (planned == view.planned.end() && view.stranded->contains(JobId{job.id()})) return pb::NODES_UNAVAILABLE;
  pb::Reason reason = pb::PARTITION_CONFIG;
  for (const std::string& name : job.request().partitions()) {
    const auto partition = config.FindPartition(name);
    if (!partition) continue;
    if (config[*partition].schedules()) {
      const pb::Reason hindrance = view.HindranceTo(job, now);
      if (hindrance != pb::NO_REASON) return hindrance;
      // In a reservation that is full to its end, not even the first in line has a plan.
      return job.reservation_id() != 0 && planned == view.planned.end() ? pb::RESOURCES : pb::PRIORITY;
    }
    reason = config[*partition].state == State::kDown ? pb::PARTITION_DOWN : pb::PARTITION_INACTIVE;
  }
  return reason;
}

std::uint32_t PriorityOf(const QueueView& view, const pb::Job& job, Time now) {
  if (job.hold() != pb::NO_REASON) return 0;
  if (job.allocation().has_priority()) return job.allocation().priority();
  std::uint32_t best = 1;
  for (const std::string& name : job.request().partitions()) {
    const auto partition = view.config->FindPartition(name);
    if (!partition || (job.has_allocation() && name != job.allocation().partition())) continue;
    best = std::max(best, view.priorities->Of(job, *partition, view.FootingOf(job, *partition).priority,
                                              job.has_allocation() ? StartOf(job) : now));
  }
  return best;
}

}  // namespace

QueueView::Footing QueueView::FootingOf(const pb::Job& job, PartitionId partition) const {
  const std::string& name = (*config)[partition].name;
  auto& [party, footing] = last_footing;
  if (party.user == job.user() && party.account == job.request().account() && party.qos == job.request().qos() &&
      party.partitions == name)
    return footing;
  party = PartyOf(job, name);
  const auto [known, added] = footings.try_emplace(party);
  if (!added) return footing = known->second;
  const auto allowance = allowances->find(party);
  return footing = known->second = {allowance == allowances->end() ? nullptr : &allowance->second,
                                    priorities->OfParty(party, partition)};
}

pb::Reason QueueView::HindranceTo(const pb::Job& job, Time now) const {
  const Reservation* own = book->Find(job.reservation_id());
  if (own != nullptr && !own->Has(pb::Reservation::FLEX) && !own->IsActive(now)) return pb::RESERVATION;
  if (const std::string& asked = job.request().resources().licences(); !asked.empty()) {
    const Result<std::vector<Gres>> licences = ParseLicences(asked);
    const auto taken = licences_taken.find(job.reservation_id());
    if (licences && taken != licences_taken.end() &&
        !CountsOf(config->licences, LicenceShare(*licences)).FitsBeside(taken->second, config->licences, *config))
      return pb::LICENCES;
  }
  return book->all().empty() ? pb::NO_REASON : ClosureTo(*this, job, now);
}

void QueueView::Explain(const pb::Job& job, pb::JobRow& row, Time now) const {
  row.set_priority(PriorityOf(*this, job, now));
  row.set_reason(job.state() == pb::PENDING ? WhyItWaits(*this, job, row, now) : job.outcome().reason());
  if (job.state() != pb::PENDING) return;
  if (const std::int64_t begin = std::max(job.request().begin_time(), job.eligible_time()); FromUnix(begin) > now)
    row.set_expected_start(begin);
  const auto plan = planned.find(JobId{job.id()});
  if (plan == planned.end()) return;
  std::vector<std::string> names;
  for (const NodeId node : plan->second.nodes) names.push_back((*config)[node].name);
  row.set_planned_nodes(FoldHostList(names));
  if (IsForeseeable(plan->second.start, now)) row.set_expected_start(ToUnix(std::max(plan->second.start, now)));
}

}  // namespace sluice
