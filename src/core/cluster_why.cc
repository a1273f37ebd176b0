// `sluice why`.
#include "core/cluster.h"
#include "core/jobs/update.h"
#include "core/why/advice.h"
#include "core/why/obstacles.h"
#include "model/gres.h"
#include "model/text.h"

namespace sluice {
namespace {

using Parts = std::vector<std::pair<pb::Job, PartitionId>>;

bool IsHeldBack(const pb::Job& job) {
  return job.hold() != pb::NO_REASON || job.dependency() != pb::NO_REASON || job.obstacle() == pb::ARRAY_TASK_LIMIT;
}

Alternatives AlternativesFor(const Config& config, const Directory& directory, const ReservationBook& book,
                             const pb::Job& job) {
  const pb::Resources& asked = job.request().resources();
  const bool wants_devices =
      !(asked.gres() + asked.gpus() + asked.gpus_per_node() + asked.gpus_per_task() + asked.gpus_per_socket()).empty();
  // A job that needs no GPU is not sent to take the cores beside them.
  const auto suits = [&](NodeId node) {
    return wants_devices || std::ranges::count(config[node].gres, kGpu, &GresPool::name) == 0;
  };
  Alternatives alternatives;
  for (const PartitionConfig& partition : config.partitions) {
    if (!partition.hidden && !Contains(job.request().partitions(), partition.name) &&
        std::ranges::any_of(partition.nodes, suits))
      alternatives.partitions.push_back(partition.name);
  }
  if (const auto* association =
          directory.AssociationFor(job.user(), job.request().account(), job.request().partitions(0)))
    alternatives.qos = directory.AllowedQos(*association);
  std::erase(alternatives.qos, job.request().qos());
  const std::vector<std::string> no_more_groups;
  for (const auto& [id, reservation] : book.all()) {
    if (job.reservation_id() == 0 && !reservation.Has(pb::Reservation::MAINT) &&
        reservation.Admits(job, directory, &no_more_groups))
      alternatives.reservations.push_back(reservation.record.name());
  }
  return alternatives;
}

}  // namespace

Assessment Cluster::AssessFully(const pb::Job& job) const {
  Assessment assessment = Assess(config_, job);
  AssessReservation(config_, *reservations_.book(), *ledger_.directory(), job, assessment);
  return assessment;
}

// Returns whether waiting can help there.
bool Cluster::DiagnoseIn(const std::string& partition, const pb::Job& job, Time now, pb::Diagnosis& diagnosis) {
  pb::Diagnosis::InPartition& here = *diagnosis.add_partitions();
  here.set_name(partition);
  pb::Job only_here = job;
  only_here.mutable_request()->clear_partitions();
  only_here.mutable_request()->add_partitions(partition);
  const Assessment assessment = AssessFully(only_here);
  if (assessment.demands.empty()) {
    const Refusal& refusal = assessment.obstacles.front().refusal;
    here.set_obstacle(refusal.hint().empty() ? std::string(MessageOf(refusal)) : refusal.hint());
    return false;
  }
  Parts parts = {{job, assessment.demands.front().partition}};
  for (const JobId id : IsComponent(job) ? jobs_.families().RecordsOf(FamilyIdOf(job)) : std::vector<JobId>()) {
    const pb::Job sibling = *table_.Find(id);
    if (const Assessment theirs = AssessFully(sibling); id.value() != job.id() && !theirs.demands.empty())
      parts.emplace_back(sibling, theirs.demands.front().partition);
  }
  Scheduler::Rehearsal rehearsal(scheduler_, parts, false, now);
  const Entrant& entrant = rehearsal.entrants().front();
  ExamineLimits(rehearsal, entrant, *ledger_.index(), here);
  if (here.has_limit() || IsHeldBack(job)) return !here.limit().lasting();
  if (!config_[entrant.demand.partition].schedules()) {
    here.set_obstacle("partition " + partition + " starts no jobs until an admin sets it up");
    return true;
  }

  Planner& planner = rehearsal.planner();
  const Time from = std::max(now, FromUnix(job.eligible_time()));
  const std::optional<Plan> plan = rehearsal.Earliest(from);
  if (plan && IsForeseeable(plan->start, now) &&
      (!diagnosis.has_expected_start() || plan->start < FromUnix(diagnosis.expected_start())))
    diagnosis.set_expected_start(ToUnix(plan->start));
  here.set_stranded(!plan && !planner.CouldFit(ClaimsOf(rehearsal.entrants())));
  const Reservation* own = reservations_.book()->Find(job.reservation_id());
  if (entrant.demand.lane.confined && !own->IsActive(now)) {
    diagnosis.set_reservation_start(ToUnix(own->turns.front().from));
  } else if (from == now) {
    ExamineNodes(planner, entrant, table_, here);
    ExamineLicences(planner, entrant.demand, diagnosis);
    here.set_jobs_ahead(static_cast<std::uint32_t>(rehearsal.JobsAhead()));
    here.set_strict_order(rehearsal.IsBehindStrictHead());
    diagnosis.set_preempting(rehearsal.IsPreempting());
    if (entrant.demand.switch_wait_end > now) diagnosis.set_switch_wait_until(ToUnix(entrant.demand.switch_wait_end));
  }
  return plan || here.stranded() || entrant.demand.lane.confined;  // The jobs in its reservation may end early.
}

bool Cluster::WouldStart(const Caller& owner, const pb::Job& job, const pb::JobRequest& changes, Time now) {
  pb::JobUpdate update;
  *update.mutable_request() = changes;
  OrRefusal<pb::Job> changed = ApplyUpdate(config_, ledger_, *reservations_.book(), owner, false, job, update, now);
  if (!changed || !ledger_.CheckRoomFor(*changed, MembersOf(job).size(), &job)) return false;
  if (!changed->has_eligible_time()) changed->set_eligible_time(std::max(changed->request().begin_time(), ToUnix(now)));
  if (FromUnix(changed->eligible_time()) > now) return false;
  return std::ranges::any_of(AssessFully(*changed).demands, [&](const Demand& demand) {
    return config_[demand.partition].schedules() &&
           Scheduler::Rehearsal(scheduler_, Parts{{*changed, demand.partition}}, true, now).StartNow();
  });
}

OrRefusal<pb::Diagnosis> Cluster::Diagnose(const Caller& caller, JobId id, Time now) {
  Advance(now);
  const std::optional<pb::Job> job = table_.Find(id);
  if (!job || job->state() != pb::PENDING || !caller.sight.Sees(*job)) return Refuse(Refusal::JOB_NOT_PENDING);
  pb::Diagnosis diagnosis;
  bool has_hope = false;
  for (const std::string& partition : job->request().partitions())
    has_hope |= DiagnoseIn(partition, *job, now, diagnosis);
  diagnosis.set_hopeless(!has_hope || job->dependency() == pb::DEPENDENCY_FAILED);

  const QueueView view = ViewQueue(now, std::set{job->user()});
  if (const auto planned = view.planned.find(id); planned != view.planned.end()) {
    const bool is_foreseeable = IsForeseeable(planned->second.start, now);
    diagnosis.set_promised(is_foreseeable && !config_.scheduling.predicts());
    diagnosis.set_expected_start(ToUnix(std::max(planned->second.start, now)));
    if (!is_foreseeable) diagnosis.clear_expected_start();
  }
  if (IsHeldBack(*job) || IsComponent(*job) || diagnosis.preempting()) return diagnosis;
  const Caller owner =
      caller.uid == job->uid() ? caller : Caller{.uid = job->uid(), .user = job->user(), .groups = {job->group()}};
  Advise(
      *job, AlternativesFor(config_, *ledger_.directory(), *reservations_.book(), *job), now,
      [&](const pb::JobRequest& changes) { return WouldStart(owner, *job, changes, now); }, diagnosis);
  return diagnosis;
}

}  // namespace sluice
