// The cluster as a state machine, with no I/O, clock or thread of its own.
//
// Each call is an event. What it changes and what it orders gather in a journal. Whoever drives the cluster must
// store that journal's batch before passing on its orders, or any value returned since the journal before.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "core/jobs/admission.h"
#include "core/jobs/job_command.h"
#include "core/jobs/jobs.h"
#include "core/live_config.h"
#include "core/nodes/enrolment.h"

namespace sluice {

struct ImportPiece;

class Cluster {
 public:
  // No node is connected yet.
  Cluster(const Config& config, pb::StoredState stored, Time now);

  // From users.

  // ASK_AGAIN from these three means that their History must be looked up anew.
  OrRefusal<pb::Submitted> Submit(const Caller& caller, NewJob fresh, Time now);
  OrRefusal<pb::Submitted> TestSubmission(const Caller& caller, NewJob fresh, Time now);
  // INVALID_JOB for a pick means only that it is not in the queue. A job that does not match is left alone.
  OrRefusal<pb::JobRefusals> ControlJobs(const Caller& caller, std::span<const JobPick> picks,
                                         const JobCommand& command, Time now);
  OrRefusal<> Relinquish(const Caller& caller, const pb::Relinquish& request, Time now);
  // BUSY means that it will fit once other steps have ended.
  OrRefusal<pb::StepCredential> CreateStep(const Caller& caller, const pb::StepRequest& request, Time now);
  OrRefusal<pb::StepCredential> ReachStep(const Caller& caller, const pb::ReachStep& request) const;
  OrRefusal<> ControlStep(const Caller& caller, const pb::ControlStep& control);
  // The command that watched over an interactive job, or a step, has gone.
  void Abandon(JobId id, std::optional<std::uint32_t> step, Time now);
  OrRefusal<> UpdateNodes(const Caller& caller, const pb::UpdateNodes& update, Time now);
  OrRefusal<> CreateNodes(const Caller& caller, const pb::Amendment& request, Time now);
  OrRefusal<> DeleteNodes(const Caller& caller, const std::string& nodes, Time now);
  OrRefusal<> ChangePartition(const Caller& caller, pb::Amendment::Kind kind, const pb::Amendment& request, Time now);
  // Returns what the admin should know of the result.
  OrRefusal<pb::Notices> Reconfigure(const Caller& caller, Config from_files, Time now);
  // Returns its name.
  OrRefusal<std::string> ChangeReservation(const Caller& caller, const pb::ChangeReservation& change, Time now);
  OrRefusal<> ChangeAccounts(const Caller& caller, pb::ChangeAccounts request, Time now);
  // Returns those of the additions that were new.
  OrRefusal<pb::Directory> AddAccounts(const Caller& caller, const pb::AddAccounts& request, Time now);
  OrRefusal<> AddToken(const Caller& caller, const pb::JoinToken& token);
  OrRefusal<> RevokeNodes(const Caller& caller, const std::string& nodes);
  // It makes jobs for anyone, so it is only for a superuser. ASK_AGAIN means that the piece must be looked up anew.
  OrRefusal<pb::ImportReport> Import(ImportPiece piece, Time now);
  // Why a job in the queue waits, and what would start it.
  OrRefusal<pb::Diagnosis> Diagnose(const Caller& caller, JobId id, Time now);
  // Whether the caller may act on a job of `owner`'s. Slurm's commands word the refusal differently, hence `code`.
  OrRefusal<> CheckOwner(const Caller& caller, std::uint32_t owner, Refusal::Code code) const;
  OrRefusal<> CheckAdmin(const Caller& caller) const;
  Sight SightOf(const Caller& caller) const;

  // From nodes.

  Result<pb::Role> RedeemToken(const std::string& secret_digest, const std::string& node, const std::string& public_key,
                               Time now);
  void NodeConnected(NodeId node, const pb::Hello& hello, Time now);
  void NodeReported(NodeId node, const pb::NodeMessage& message, Time now);
  void NodeDisconnected(NodeId node, Time now);

  // From whoever drives it.

  // For a controller that takes over the store, as opposed to reloading it.
  void BeginEpoch(const pb::Authority& authority, const std::string& lineage);
  // The answer to an order in the journal.
  void HookEnded(const HookOrder& order, const Status& result, Time now);
  // What it would purge of a job or family that is in the queue is spared.
  void KeepHouse(pb::Upkeep upkeep);
  // Acts on the times that have come, and starts the jobs that can start, for a bounded while.
  void Advance(Time now);
  // When Advance next has work. That may be at once.
  std::optional<Time> NextAdvance() const;
  void SetSlice(std::uint64_t effort) { scheduler_.SetSlice(effort); }
  // Whether the last call ran out of its slice.
  bool is_behind(Time now) const {
    return scheduler_.was_cut_short() || jobs_.NextAlarm().value_or(Time::max()) <= now;
  }
  const Journal& journal() const { return journal_; }
  Journal TakeJournal();

  std::uint64_t epoch() const { return counters_.epoch(); }
  std::optional<pb::Job> FindJob(JobId id) const { return table_.Find(id); }
  const Nodes& nodes() const { return nodes_; }
  const std::shared_ptr<const Config>& config() const { return live_config_.snapshot(); }
  const std::shared_ptr<const Revocations>& revocations() const { return enrolment_.revocations(); }
  const Census& census() const { return jobs_.census(); }
  const Ledger& ledger() const { return ledger_; }
  const std::shared_ptr<const ReservationBook>& reservations() const { return reservations_.book(); }
  std::size_t jobs_in_queue() const { return table_.size(); }
  const Scheduler& scheduler() const { return scheduler_; }
  QueueView ViewQueue(Time now, const Owners& owners = {}) { return scheduler_.View(config(), owners, now); }

 private:
  friend class Importer;

  pb::User::Level LevelOf(const Caller& caller) const;
  OrRefusal<> CheckVouched(const Caller& caller) const;

  OrRefusal<> CheckUnused(const pb::DirectoryChange& change, const Directory& next) const;
  bool IsInUse(const std::string& partition) const;
  OrRefusal<> Amend(Amendments amendments, Time now);
  void Adopt(Revision revision, Time now);
  // After a change to the directory or to the configuration.
  void Reprioritise(Time now);
  void RankShares(Time now);
  Time NextRanking() const;

  OrRefusal<> CheckRoom(std::size_t records, std::size_t conditions) const;
  OrRefusal<> CheckCurrent(const History& history) const;
  OrRefusal<std::vector<Admitted>> AdmitAll(const Caller& caller, const NewJob& fresh, Time now);

  std::vector<pb::Job> RecordsNamedBy(const JobPick& pick, const History& history) const;
  void ControlPick(const Caller& caller, const JobPick& pick, const JobCommand& command, Time now,
                   pb::JobRefusals& refusals);
  // In these, `members` are those of the record's that are meant.
  OrRefusal<> Control(const Caller& caller, pb::Job job, const IndexSet& members, const JobCommand& command, Time now);
  OrRefusal<pb::Job> Isolate(pb::Job job, const IndexSet& members, bool stays_queued, Time now);
  OrRefusal<> Hold(const Caller& caller, pb::Job job, const IndexSet& members, pb::ControlJobs::Action action,
                   Time now);
  OrRefusal<> Requeue(const Caller& caller, pb::Job job, const IndexSet& members, const JobCommand& command, Time now);
  OrRefusal<> Update(const Caller& caller, pb::Job job, const IndexSet& members, const JobCommand& command, Time now);
  OrRefusal<> Signal(const pb::Job& job, const pb::Signal& signal);
  OrRefusal<> Suspend(const Caller& caller, pb::Job job, bool suspends, Time now);

  Assessment AssessFully(const pb::Job& job) const;
  bool DiagnoseIn(const std::string& partition, const pb::Job& job, Time now, pb::Diagnosis& diagnosis);
  bool WouldStart(const Caller& owner, const pb::Job& job, const pb::JobRequest& changes, Time now);

  void SetNodeState(NodeId node, pb::UpdateNodes::State state, const std::string& reason, const Caller* by, Time now);
  // `passes`: the node will say when the fault has gone.
  void DrainForFault(NodeId node, const std::string& fault, bool passes, Time now);
  void HearOfFaults(NodeId node, const pb::NodeMessage& message, Time now);
  void FailJobsOn(NodeId node, bool unreachable, Time now);
  std::optional<pb::Job> CurrentAttempt(NodeId node, const pb::AttemptId& id) const;
  void RecordEnd(NodeId node, const pb::AttemptEnd& end, Time now);
  void RecordEnd(NodeId node, const pb::StepEnd& end, Time now);
  OrRefusal<pb::Job> RunningJob(const Caller& caller, JobId id) const;
  pb::StepCredential CredentialFor(const Caller& caller, pb::StepCredential::Purpose purpose, pb::Step step) const;
  std::vector<JobId> JobsOn(NodeId node) const;

  Journal journal_;
  LiveConfig live_config_;
  const Config& config_;
  pb::Counters counters_;
  Ledger ledger_;
  Enrolment enrolment_;
  Nodes nodes_;
  Reservations reservations_;
  JobTable table_;
  Scheduler scheduler_;
  Steps steps_;
  Jobs jobs_;
  std::optional<Time> ranked_at_;  // Unset if nothing depends on fair share.
  // The latest keys, since a retry may have looked in the store before the first try was committed.
  std::unordered_map<std::string, JobId> recent_keys_;
  std::deque<std::string> recent_key_order_;
};

}  // namespace sluice
