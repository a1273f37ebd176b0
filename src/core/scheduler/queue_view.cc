#include "core/scheduler/queue_view.h"

#include "core/scheduler/compliance.h"
#include "model/family.h"
#include "model/job.h"

namespace sluice {
namespace {

const std::string* LimitOn(const QueueView& view, const pb::Job& job, PartitionId partition) {
  const Config& config = *view.config;
  const auto allowance = view.allowances->find(PartyOf(job, config[partition].name));
  if (allowance == view.allowances->end()) return nullptr;
  const OrRefusal<Demand> demand = MakeDemand(config, job, partition);
  if (!demand) return nullptr;
  if (const Bound* bound = CertainBreach(allowance->second, LeastAmounts(config, *view.index, *demand), *demand))
    return &bound->reason;
  if (view.overruns.empty() || view.first_in_line.contains(JobId{job.id()})) return nullptr;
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
  if (view.first_in_line.contains(JobId{job.id()})) return pb::RESOURCES;
  if (view.stranded->contains(JobId{job.id()})) return pb::NODES_UNAVAILABLE;
  pb::Reason reason = pb::PARTITION_CONFIG;
  for (const std::string& name : job.request().partitions()) {
    const auto partition = config.FindPartition(name);
    if (!partition) continue;
    if (config[*partition].schedules()) return pb::PRIORITY;
    reason = config[*partition].state == State::kDown ? pb::PARTITION_DOWN : pb::PARTITION_INACTIVE;
  }
  return reason;
}

std::uint32_t PriorityOf(const Priorities& priorities, const Config& config, const pb::Job& job, Time now) {
  if (job.hold() != pb::NO_REASON) return 0;
  if (job.allocation().has_priority()) return job.allocation().priority();
  std::uint32_t best = 1;
  for (const std::string& name : job.request().partitions()) {
    const auto partition = config.FindPartition(name);
    if (!partition || (job.has_allocation() && name != job.allocation().partition())) continue;
    best = std::max(best, priorities.Of(job, *partition, job.has_allocation() ? StartOf(job) : now));
  }
  return best;
}

}  // namespace

void QueueView::Explain(const pb::Job& job, pb::JobRow& row, Time now) const {
  row.set_priority(PriorityOf(*priorities, *config, job, now));
  row.set_reason(job.state() == pb::PENDING ? WhyItWaits(*this, job, row, now) : job.outcome().reason());
  if (job.state() != pb::PENDING) return;
  if (const std::int64_t begin = std::max(job.request().begin_time(), job.eligible_time()); FromUnix(begin) > now)
    row.set_expected_start(begin);
  const auto planned = first_in_line.find(JobId{job.id()});
  if (planned == first_in_line.end()) return;
  row.set_planned_nodes(planned->second.nodes);
  // Behind a job with no time limit there is no telling.
  if (planned->second.start < now + TimeLimit::Unlimited().duration() / 2) {
    row.set_expected_start(ToUnix(std::max(planned->second.start, now)));
  }
}

}  // namespace sluice
