#include "sim/replay.h"

#include "core/cluster.h"
#include "model/job.h"

namespace sluice {
namespace {

pb::StoredState StateWith(const pb::Directory& directory) {
  pb::StoredState state;
  const auto add = [&](pb::Record::Kind kind, const auto& records) {
    for (const auto& each : records) {
      pb::Record& record = *state.add_records();
      record.set_kind(kind);
      record.set_value(each.SerializeAsString());
    }
  };
  add(pb::Record::ACCOUNT, directory.accounts());
  add(pb::Record::USER, directory.users());
  add(pb::Record::ASSOCIATION, directory.associations());
  add(pb::Record::QOS, directory.qos());
  return state;
}

// At each moment the jobs that end do so, then those that are submitted join the queue, and then the scheduler runs.
class Driver {
 public:
  Driver(const Config& config, const Workload& workload)
      : config_(config),
        workload_(workload),
        now_(workload.jobs.front().submit),
        cluster_(config, StateWith(workload.directory), now_) {
    for (std::uint32_t index = 0; index < config.nodes.size(); ++index) cluster_.NodeConnected(NodeId{index}, {}, now_);
    replayed_.fates.resize(workload.jobs.size());
  }

  Replayed Run(const std::function<void(std::size_t)>& progress) && {
    for (std::size_t next = 0;;) {
      while (!ends_.empty() && ends_.begin()->first <= now_) Finish(*cluster_.FindJob(ends_.begin()->second), false);
      for (; next < workload_.jobs.size() && workload_.jobs[next].submit <= now_; ++next) Submit(next);
      Settle();
      progress(over_);
      const Time event = std::min(ends_.empty() ? Time::max() : ends_.begin()->first,
                                  next < workload_.jobs.size() ? workload_.jobs[next].submit : Time::max());
      if (event != Time::max()) last_event_ = event;
      now_ = std::min(event, cluster_.NextAdvance().value_or(Time::max()));
      // A job that waits for a limit to ease is not waited for without end.
      if (over_ == workload_.jobs.size() || now_ > last_event_ + std::chrono::days{30}) return std::move(replayed_);
    }
  }

 private:
  struct Live {
    std::size_t position;
    std::optional<Time> end;
  };

  void Submit(std::size_t position) {
    const Workload::Job& job = workload_.jobs[position];
    NewJob fresh{.components = {{job.request}}};
    fresh.components.front().submission.set_key(std::to_string(position));
    if (const OrRefusal<pb::Submitted> submitted = cluster_.Submit(job.owner, std::move(fresh), now_)) {
      live_.emplace(submitted->job_id(), Live{position});
    } else {
      ++over_;
      replayed_.fates[position].kind = Fate::Kind::kRefused;
      if (replayed_.first_refusal.empty()) replayed_.first_refusal = Explain(ToError(submitted.error()));
    }
  }

  void SetEnd(JobId id, std::optional<Time> end) {
    if (const std::optional<Time> old = std::exchange(live_.at(id).end, end)) ends_.erase({*old, id});
    if (end) ends_.emplace(*end, id);
  }

  void Finish(const pb::Job& job, bool terminated) {
    SetEnd(JobId{job.id()}, std::nullopt);
    pb::NodeMessage message;
    pb::AttemptEnd& end = *message.add_ended();
    end.mutable_id()->set_job(job.id());
    end.mutable_id()->set_attempt(job.attempt());
    end.set_end_time(ToUnix(now_));
    end.set_terminated(terminated);
    for (const pb::Share& share : job.allocation().shares())
      cluster_.NodeReported(*config_.FindNode(share.node()), message, now_);
  }

  void Settle() {
    for (bool has_changed = true; has_changed || cluster_.NextAdvance().value_or(Time::max()) <= now_;) {
      cluster_.Advance(now_);
      has_changed = false;
      const Journal journal = cluster_.TakeJournal();
      for (const pb::JobChange& change : journal.batch.jobs()) {
        changed_.ParseFromString(change.job());
        has_changed |= Follow(changed_);
      }
    }
  }

  // Returns whether the core has been told anything.
  bool Follow(const pb::Job& job) {
    const JobId id{job.id()};
    if (job.state() == pb::PENDING) return false;
    const Workload::Job& recorded = workload_.jobs[live_.at(id).position];
    if (HasEnded(job.state())) {
      if (!job.requeue_cause().empty()) return false;
      const Time end = FromUnix(job.outcome().end_time());
      if (job.has_allocation()) {
        const Seconds run = end - UnbrokenStartOf(job);
        replayed_.fates[live_.at(id).position] = {Fate::Kind::kRan, end - recorded.submit - run, run,
                                                  job.size().cpus()};
      }
      ++over_;
      live_.erase(id);
      return false;
    }
    const std::optional<pb::Job> current = cluster_.FindJob(id);  // The journal may be behind it.
    if (!current || !HoldsResources(current->state())) return false;
    if (current->state() == pb::COMPLETING) Finish(*current, true);
    if (current->state() == pb::RUNNING)
      SetEnd(id, IsSuspended(*current) ? std::nullopt : std::optional(UnbrokenStartOf(*current) + recorded.run));
    return current->state() == pb::COMPLETING;
  }

  const Config& config_;
  const Workload& workload_;
  Time now_;
  Time last_event_ = now_;
  Cluster cluster_;
  std::unordered_map<JobId, Live> live_;
  std::set<std::pair<Time, JobId>> ends_;
  std::size_t over_ = 0;
  pb::Job changed_;
  Replayed replayed_;
};

}  // namespace

Replayed Replay(const Config& config, const Workload& workload, const std::function<void(std::size_t)>& progress) {
  return workload.jobs.empty() ? Replayed{} : Driver(config, workload).Run(progress);
}

}  // namespace sluice
