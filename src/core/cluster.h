// The cluster as a state machine, with no I/O, clock or thread of its own.
//
// Each call is an event. What it changes and what it orders gather in a journal. Whoever drives the cluster must
// store that journal's batch before passing on its orders, or any value returned since the journal before.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "core/accounts/directory.h"
#include "core/jobs/filter.h"
#include "core/jobs/jobs.h"
#include "core/nodes/enrolment.h"

namespace sluice {

class Cluster {
 public:
  // No node is connected yet.
  Cluster(const Config& config, pb::StoredState stored, Time now);

  // From users.

  struct NewJob {
    pb::JobRequest request;
    bool hold = false;
    pb::NewSubmission submission;
    std::optional<JobId> stored_under_key;  // What the store had for the submission's key.
  };
  OrRefusal<pb::Submitted> Submit(const Caller& caller, NewJob fresh, Time now);
  OrRefusal<pb::Submitted> TestSubmission(const Caller& caller, const pb::JobRequest& request, Time now) const;
  // INVALID_JOB means only that the job is not in the queue. A job that `matches` rejects is left alone.
  OrRefusal<> ControlJob(const Caller& caller, JobId id, const pb::ControlJobs& control, const JobMatcher& matches,
                         Time now);
  OrRefusal<> Relinquish(const Caller& caller, const pb::Relinquish& request, Time now);
  // BUSY means that it will fit once other steps have ended.
  OrRefusal<pb::StepCredential> CreateStep(const Caller& caller, const pb::StepRequest& request, Time now);
  OrRefusal<pb::StepCredential> ReachStep(const Caller& caller, const pb::ReachStep& request) const;
  OrRefusal<> ControlStep(const Caller& caller, const pb::ControlStep& control);
  // The command that watched over an interactive job, or a step, has gone.
  void Abandon(JobId id, std::optional<std::uint32_t> step, Time now);
  OrRefusal<> UpdateNodes(const Caller& caller, const pb::UpdateNodes& update, Time now);
  OrRefusal<pb::Directory> AddAccounts(const Caller& caller, const pb::AddAccounts& request);
  OrRefusal<> AddToken(const Caller& caller, const pb::JoinToken& token);
  // Whether the caller may act on a job of `owner`'s. Slurm's commands word the refusal differently, hence `code`.
  OrRefusal<> CheckOwner(const Caller& caller, std::uint32_t owner, Refusal::Code code) const;

  // From nodes.

  Result<pb::Role> RedeemToken(const std::string& secret_digest, const std::string& node, const std::string& public_key,
                               Time now);
  void NodeConnected(NodeId node, const pb::Hello& hello, Time now);
  void NodeReported(NodeId node, const pb::NodeMessage& message, Time now);
  void NodeDisconnected(NodeId node, Time now);

  // From whoever drives it.

  // For a controller that takes over the store, as opposed to reloading it.
  void BeginEpoch(const pb::Authority& authority);
  // Acts on the times that have come, and starts the jobs that can start, for a bounded while.
  void Advance(Time now);
  // When Advance next has work. That may be at once.
  std::optional<Time> NextAdvance() const;
  const Journal& journal() const { return journal_; }
  Journal TakeJournal();

  std::uint64_t epoch() const { return counters_.epoch(); }
  std::optional<pb::Job> FindJob(JobId id) const { return table_.Find(id); }
  const Nodes& nodes() const { return nodes_; }
  QueueView ViewQueue() { return scheduler_.View(); }

 private:
  pb::User::Level LevelOf(const Caller& caller) const;
  OrRefusal<> CheckVouched(const Caller& caller) const;
  OrRefusal<> Hold(const Caller& caller, pb::Job job, pb::ControlJobs::Action action, Time now);
  OrRefusal<> Signal(const Caller& caller, pb::Job job, const pb::ControlJobs& control, Time now);
  void SetNodeState(NodeId node, pb::UpdateNodes::State state, const std::string& reason, const Caller* by, Time now);
  void FailJobsOn(NodeId node, bool unreachable, Time now);
  std::optional<pb::Job> CurrentAttempt(NodeId node, const pb::AttemptId& id) const;
  void RecordEnd(NodeId node, const pb::AttemptEnd& end, Time now);
  void RecordEnd(NodeId node, const pb::StepEnd& end, Time now);
  OrRefusal<pb::Job> RunningJob(const Caller& caller, JobId id) const;
  pb::StepCredential CredentialFor(const Caller& caller, pb::StepCredential::Purpose purpose, pb::Step step) const;
  std::vector<JobId> JobsOn(NodeId node) const;

  const Config& config_;
  Journal journal_;
  pb::Counters counters_;
  Directory directory_;
  Enrolment enrolment_;
  Nodes nodes_;
  JobTable table_;
  Scheduler scheduler_;
  Steps steps_;
  Jobs jobs_;
  // The latest keys, since a retry may have looked in the store before the first try was committed.
  std::unordered_map<std::string, JobId> recent_keys_;
  std::deque<std::string> recent_key_order_;
};

}  // namespace sluice
