// Orders for jobs from scancel and scontrol, and who may give each.
#include <fmt/core.h>

#include <csignal>

#include "core/cluster.h"
#include "core/jobs/prerequisites.h"
#include "core/jobs/update.h"
#include "model/job.h"

namespace sluice {
namespace {

bool Cancels(const pb::ControlJobs& control, const pb::Job& job) {
  const pb::Signal& signal = control.signal();
  return control.action() == pb::ControlJobs::CANCEL ||
         (control.action() == pb::ControlJobs::SIGNAL && signal.number() == SIGKILL &&
          (signal.target() != pb::Signal::SCRIPT || job.state() == pb::PENDING));
}

void AddRefusal(pb::JobRefusals& refusals, const std::string& job, const Refusal& refusal) {
  pb::JobRefusals::Entry& entry = *refusals.add_entries();
  entry.set_job(job);
  *entry.mutable_refusal() = refusal;
}

}  // namespace

OrRefusal<pb::JobRefusals> Cluster::ControlJobs(const Caller& caller, std::span<const JobPick> picks,
                                                const JobCommand& command, Time now) {
  TRY(CheckCurrent(command.history));
  pb::JobRefusals refusals;
  for (const JobPick& pick : picks) ControlPick(caller, pick, command, now, refusals);
  return refusals;
}

// They are taken before any is acted on, since that may end or requeue others.
std::vector<pb::Job> Cluster::RecordsNamedBy(const JobPick& pick, const History& history) const {
  std::vector<JobId> ids = jobs_.families().RecordsOf(pick);
  if (ids.empty()) ids = {pick.id};
  std::vector<pb::Job> records;
  for (const JobId id : ids) {
    if (std::optional<pb::Job> job = table_.Find(id)) records.push_back(*std::move(job));
  }
  for (auto [ended, end] = history.to_requeue.equal_range(pick.id); ended != end; ++ended) {
    if (!table_.Find(JobId{ended->second.id()})) records.push_back(ended->second);
  }
  std::erase_if(records, [&](const pb::Job& job) { return pick.Among(job).empty(); });
  return records;
}

void Cluster::ControlPick(const Caller& caller, const JobPick& pick, const JobCommand& command, Time now,
                          pb::JobRefusals& refusals) {
  const pb::ControlJobs::Action action = command.request.action();
  std::vector<pb::Job> records = RecordsNamedBy(pick, command.history);
  if (records.empty()) return AddRefusal(refusals, pick.text, Refuse(Refusal::INVALID_JOB));
  const pb::Job first = records.front();
  const bool names_all = !pick.members && pick.id == FamilyIdOf(first);
  if (const pb::JobUpdate& update = command.request.update(); update.has_throttle() && IsArray(first) && !names_all) {
    // A throttle belongs to the whole array, whichever of its tasks is named.
    if (update.request().ByteSizeLong() + update.details().ByteSizeLong() == 0 && update.more_minutes() == 0 &&
        !update.has_end_time()) {
      JobPick all{FamilyIdOf(first)};
      all.text = pick.text;
      return ControlPick(caller, all, command, now, refusals);
    }
    return AddRefusal(refusals, pick.text,
                      Refuse(Refusal::INVALID_ARRAY, "the throttle is the whole array's, so change it by itself"));
  }
  std::erase_if(records, [&](const pb::Job& job) { return !command.matches(job); });
  if (records.empty()) return;
  refusals.set_matched(refusals.matched() + 1);
  const bool edits = action == pb::ControlJobs::UPDATE || action == pb::ControlJobs::HOLD ||
                     action == pb::ControlJobs::USER_HOLD || action == pb::ControlJobs::RELEASE;
  const auto is_coordinated = [&](const pb::Job& job) {
    return !caller.compute_node && ledger_.directory()->Coordinates(caller.user, job.request().account());
  };
  if (const OrRefusal<> allowed =
          CheckOwner(caller, first.uid(), edits ? Refusal::INVALID_USER : Refusal::ACCESS_DENIED);
      !allowed && !std::ranges::all_of(records, is_coordinated))
    return AddRefusal(refusals, pick.text, allowed.error());
  if (IsComponent(first) && first.state() == pb::PENDING && !names_all && Cancels(command.request, first)) {
    return AddRefusal(refusals, pick.text,
                      Refuse(Refusal::PART_OF_A_WHOLE, fmt::format("cancel all of job {}", first.family().id())));
  }
  if (IsComponent(first) && command.requeues() && HasEnded(records.back().state()) &&
      (!HasEnded(first.state()) || records.size() != first.family().size()))
    return AddRefusal(refusals, pick.text,
                      Refuse(Refusal::PART_OF_A_WHOLE, "it can be requeued once all of it has ended"));

  std::size_t waiting = 0;
  for (pb::Job& job : records) {
    if (records.size() > 1 && !HasEnded(job.state())) {
      const std::optional<pb::Job> current = table_.Find(JobId{job.id()});
      if (!current || current->attempt() != job.attempt()) continue;  // It went along with another.
      job = *current;
    }
    const IndexSet members = pick.Among(job);
    if (members.empty()) continue;
    const std::string label = records.size() == 1 ? pick.text : LabelOf(job);
    const OrRefusal<> done = Control(caller, std::move(job), members, command, now);
    // To signal or requeue an array is to do so with those of its tasks that have started.
    if (!done && (done.error().code() != Refusal::JOB_NOT_RUNNING || ++waiting == records.size()))
      AddRefusal(refusals, label, done.error());
  }
}

OrRefusal<> Cluster::Control(const Caller& caller, pb::Job job, const IndexSet& members, const JobCommand& command,
                             Time now) {
  const pb::ControlJobs& control = command.request;
  if (Cancels(control, job)) {
    pb::Outcome outcome;
    outcome.set_state(pb::CANCELLED);
    outcome.set_cancelled_by(caller.uid);
    jobs_.Stop(TRY(Isolate(std::move(job), members, false, now)), outcome, now,
               control.action() == pb::ControlJobs::SIGNAL);
    return Ok{};
  }
  switch (control.action()) {
    case pb::ControlJobs::SIGNAL:
      return Signal(job, control.signal());
    case pb::ControlJobs::HOLD:
    case pb::ControlJobs::USER_HOLD:
    case pb::ControlJobs::RELEASE:
      return Hold(caller, std::move(job), members, control.action(), now);
    case pb::ControlJobs::REQUEUE:
    case pb::ControlJobs::REQUEUE_AND_HOLD:
      return Requeue(caller, std::move(job), members, command, now);
    case pb::ControlJobs::UPDATE:
      return Update(caller, std::move(job), members, command, now);
    case pb::ControlJobs::SUSPEND:
    case pb::ControlJobs::RESUME:
      return Suspend(caller, std::move(job), control.action() == pb::ControlJobs::SUSPEND, now);
    default:
      return Refuse(Refusal::NOT_SUPPORTED, "the controller is older than this command");
  }
}

OrRefusal<pb::Job> Cluster::Isolate(pb::Job job, const IndexSet& members, bool stays_queued, Time now) {
  IndexSet rest = MembersOf(job);
  rest.Remove(members);
  if (rest.empty()) return job;
  if (rest.ranges().size() > kMaxIndexRanges)
    return Refuse(Refusal::TOO_LARGE, fmt::format("that would cut the array into more than {} runs", kMaxIndexRanges));
  if (stays_queued) TRY(CheckRoom(1, jobs_.dependencies().CountFor(JobId{job.id()})));
  return jobs_.SplitOff(std::move(job), members, now);
}

OrRefusal<> Cluster::Hold(const Caller& caller, pb::Job job, const IndexSet& members, pb::ControlJobs::Action action,
                          Time now) {
  const bool is_operator = LevelOf(caller) >= pb::User::OPERATOR;
  if (job.hold() == pb::HELD_BY_ADMIN && !is_operator) {
    if (action != pb::ControlJobs::RELEASE) return Ok{};
    return Refuse(Refusal::ACCESS_DENIED, "an admin held this job, and only an admin can release it");
  }
  pb::Reason hold = action == pb::ControlJobs::HOLD && is_operator ? pb::HELD_BY_ADMIN : pb::HELD_BY_USER;
  if (action == pb::ControlJobs::RELEASE) hold = pb::NO_REASON;
  const bool frees_priority = action == pb::ControlJobs::RELEASE && is_operator && job.request().has_priority();
  if (hold == job.hold() && !frees_priority) return Ok{};
  job = TRY(Isolate(std::move(job), members, true, now));
  pb::Job updated = job;
  updated.set_hold(hold);  // A running job's hold counts only if it is requeued.
  if (frees_priority) updated.mutable_request()->clear_priority();
  jobs_.Update(std::move(job), std::move(updated), std::nullopt, now);
  return Ok{};
}

OrRefusal<> Cluster::Signal(const pb::Job& job, const pb::Signal& signal) {
  if (job.state() == pb::PENDING || IsConfiguring(job))
    return Refuse(Refusal::JOB_NOT_RUNNING, "only a running job can be signalled");
  if (IsSuspended(job)) return Refuse(Refusal::JOB_SUSPENDED, "it is suspended");
  for (const pb::Share& share : job.allocation().shares()) {
    const std::optional<NodeId> node = config_.FindNode(share.node());
    if (!node || !nodes_[*node].connected)
      return Refuse(Refusal::NODES_UNAVAILABLE, share.node() + " is not responding");
  }
  jobs_.Signal(job, signal);
  return Ok{};
}

OrRefusal<> Cluster::Suspend(const Caller& caller, pb::Job job, bool suspends, Time now) {
  if (LevelOf(caller) < pb::User::OPERATOR) return Refuse(Refusal::ACCESS_DENIED);
  if (job.state() != pb::RUNNING)
    return Refuse(job.state() == pb::PENDING ? Refusal::JOB_NOT_RUNNING : Refusal::JOB_FINISHED);
  const bool by_admin = IsSuspended(job) && job.allocation().suspension().for_jobs().empty();
  if (suspends ? by_admin : !IsSuspended(job))
    return Refuse(suspends ? Refusal::JOB_SUSPENDED : Refusal::JOB_NOT_SUSPENDED);
  suspends ? jobs_.Suspend(std::move(job), std::nullopt, now) : jobs_.Resume(std::move(job), now);
  return Ok{};
}

OrRefusal<> Cluster::Requeue(const Caller& caller, pb::Job job, const IndexSet& members, const JobCommand& command,
                             Time now) {
  if (job.request().interactive()) return Refuse(Refusal::DISABLED, "only a batch job can be requeued");
  if (!job.request().requeue())
    return Refuse(Refusal::DISABLED, fmt::format("`scontrol update JobId={} Requeue=1` would allow it", job.id()));
  if (job.state() == pb::PENDING) return Refuse(Refusal::JOB_NOT_RUNNING);
  // Otherwise a script that requeues itself at SIGTERM could never be cancelled.
  if (job.state() == pb::COMPLETING && job.outcome().state() == pb::CANCELLED)
    return Refuse(Refusal::JOB_FINISHED, "the job has been cancelled");
  if (HasEnded(job.state())) {
    if (members.size() != MembersOf(job).size())
      return Refuse(Refusal::JOB_FINISHED, LabelOf(job) + " never started, and can be requeued only as a whole");
    TRY(CheckRoom(IsComponent(job) ? job.family().size() - FirstMemberOf(job) : 1, 0));
    TRY(ledger_.CheckRoomFor(job, members.size()));
    if (job.has_family()) {
      const std::optional<Standing>& ended = command.history.standings.at(FamilyIdOf(job));
      if (ended) jobs_.Revive(FamilyIdOf(job), *ended);
    }
  } else if (!jobs_.IsWhole(job)) {
    return Refuse(Refusal::PART_OF_A_WHOLE, "one of its components has already ended");
  }
  const bool holds = command.request.action() == pb::ControlJobs::REQUEUE_AND_HOLD;
  jobs_.Requeue(std::move(job), caller.user + " requeued it", holds ? pb::HELD_ON_REQUEUE : pb::NO_REASON, now);
  return Ok{};
}

OrRefusal<> Cluster::Update(const Caller& caller, pb::Job job, const IndexSet& members, const JobCommand& command,
                            Time now) {
  const auto apply = [&](const pb::Job& to) {
    return ApplyUpdate(config_, ledger_, *reservations_.book(), caller, LevelOf(caller) >= pb::User::OPERATOR, to,
                       command.request.update(), now);
  };
  const pb::Job trial = TRY(apply(job));  // What will be refused splits nothing.
  if (const std::string& account = trial.request().account();
      !CheckOwner(caller, job.uid(), Refusal::INVALID_USER) && !ledger_.directory()->Coordinates(caller.user, account))
    return Refuse(Refusal::INVALID_USER, "a coordinator may move a job only to an account that they coordinate");
  if (job.state() == pb::PENDING) TRY(ledger_.CheckRoomFor(trial, members.size(), &job));
  std::optional<Prerequisites> prerequisites;
  if (command.conditions) {
    TRY(CheckRoom(0, command.conditions->size()));
    prerequisites = TRY(FindPrerequisites(jobs_, table_, *command.conditions, command.history));
  }
  // Some tasks of an array may wait for others of it, so they are set apart before a cycle is looked for.
  job = TRY(Isolate(std::move(job), members, true, now));
  if (prerequisites) TRY(CheckNoCycle(jobs_, table_, job, *prerequisites));
  pb::Job updated = TRY(apply(job));
  updated.mutable_request()->MergeFrom(command.site_says.request());
  if (command.site_says.has_details()) sluice::Amend(*updated.mutable_amended(), command.site_says.details());
  jobs_.Update(std::move(job), std::move(updated), prerequisites, now);
  return Ok{};
}

}  // namespace sluice
