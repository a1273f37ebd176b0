#include "core/scheduler/queue_view.h"

#include <limits>

#include "model/family.h"
#include "model/job.h"

namespace sluice {
namespace {

pb::Reason WhyItWaits(const QueueView& view, const Config& config, const pb::Job& job, Time now) {
  using State = PartitionConfig::State;
  if (job.hold() != pb::NO_REASON) return job.hold();
  if (job.dependency() != pb::NO_REASON) return job.dependency();
  if (job.obstacle() != pb::NO_REASON) return job.obstacle();
  if (FromUnix(job.eligible_time()) > now) return pb::BEGIN_TIME;
  if (const auto in_line = view.components_in_line.find(FamilyIdOf(job));
      in_line != view.components_in_line.end() && in_line->second < job.family().size())
    return pb::DEPENDENCY;  // On a component that is held back.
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
  const Time until = job.has_allocation() ? StartOf(job) : now;
  const Seconds age = job.has_eligible_time() ? until - FromUnix(job.eligible_time()) : Seconds{0};
  std::int64_t best = 1;
  for (const std::string& name : job.request().partitions()) {
    const auto partition = config.FindPartition(name);
    if (!partition || (job.has_allocation() && name != job.allocation().partition())) continue;
    best = std::max(best,
                    priorities.Fixed(*partition, job.request().qos(), job.request().nice()) + priorities.ForAge(age));
  }
  return static_cast<std::uint32_t>(std::min<std::int64_t>(best, std::numeric_limits<std::uint32_t>::max()));
}

}  // namespace

void QueueView::Explain(const Config& config, pb::JobRow& row, Time now) const {
  const pb::Job& job = row.job();
  row.set_priority(PriorityOf(*priorities, config, job, now));
  row.set_reason(job.state() == pb::PENDING ? WhyItWaits(*this, config, job, now) : job.outcome().reason());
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
