// Decides which waiting jobs start. It has no tick: it looks only at partitions where something changed.
//
// Jobs are tried in order of rank. In each partition, the first that does not fit is given a planned start. Those
// behind it may use the nodes of that plan only if they will have ended by then.
//
// A job that a limit holds back is given no plan, and bars all of its class that are as large until the limit eases.
//
// Each component of a heterogeneous job stands in its own partition's line, and a try of any is a try of them all.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "core/jobs/job_table.h"
#include "core/scheduler/compliance.h"
#include "core/scheduler/fit_queue.h"
#include "core/scheduler/queue_view.h"

namespace sluice {

class Scheduler {
 public:
  // Must occupy the nodes, and dequeue the job unless it has more tasks to start.
  using Starter = std::function<void(pb::Job job, const Demand& demand, Placement placement)>;

  Scheduler(const Config& config, const Nodes& nodes, const JobTable& jobs, Ledger& ledger,
            std::shared_ptr<const Priorities> priorities);

  // Once for each partition that the job may run in.
  void Enqueue(const pb::Job& job, const Demand& demand);
  void Dequeue(const pb::Job& job);

  // Resources came free on the node, or it came within reach or went out of it.
  void NodeChanged(NodeId node);
  // It is no longer down or drained.
  void NodeReturned(NodeId node);
  void SetPriorities(std::shared_ptr<const Priorities> priorities);

  const Priorities& priorities() const { return *priorities_; }
  // Forgets the partition's line, for its jobs to be enqueued anew. None of them starts until Resume.
  void Clear(PartitionId partition);
  void Resume();

  Time NextRun() const;
  // Does a bounded slice of the work.
  void Run(Time now, const Starter& start);

  // Without the configuration.
  QueueView View(Time now);
  // How often a job has been read and tried.
  std::uint64_t tries() const { return tries_; }

 private:
  struct Class {
    PartitionId partition;
    const ClassKey* key = nullptr;
    std::shared_ptr<const std::vector<NodeId>> nodes;
    std::shared_ptr<const Tab> tab;
    double fixed_priority = 0;
    FitQueue waiting;
    std::map<FitQueue::Position, Footprint> set_aside;  // Each breaks a limit that larger jobs may meet.
    std::set<const Meter*> awaited;
    std::vector<Overrun> overruns;  // Their bars last only until the next pass, since other nodes may do.
  };
  using Classes = std::map<ClassKey, Class>;

  // A job's place in one partition's queue.
  struct Ticket {
    PartitionId partition;
    Classes::value_type* of_class;
    FitQueue::Position position;
  };
  // The greater goes first.
  struct Rank {
    std::uint32_t tier;
    std::int64_t priority;
    std::int64_t seniority;
    friend auto operator<=>(const Rank&, const Rank&) = default;
  };
  struct Head {
    Ticket ticket;
    Time start;
    std::vector<NodeId> nodes;         // In order.
    std::set<PartitionId> holds_back;  // Where jobs were kept off these nodes.
  };
  struct Queue {
    Classes classes;
    std::map<std::string, std::weak_ptr<const std::vector<NodeId>>> node_choices;
    std::optional<Head> head;
    std::map<JobId, std::pair<Ticket, Footprint>> stranded;  // These need nodes that are down or drained.
  };
  enum class Outcome { kStarted, kWaits, kBecameHead, kLeftTheLine, kBarred };
  class Pass;

  FitQueue::Position PositionOf(const pb::Job& job) const;
  Rank RankOf(const Ticket& ticket, Time now) const;
  Queue& QueueOf(PartitionId partition) { return queues_[partition.value()]; }
  void Reconsider(PartitionId partition);
  void ReconsiderSiblings(const pb::Job& component);
  std::optional<Time> PlannedFrom(NodeId node, const Ticket& ticket, Time now);
  Room RoomFor(const Ticket& ticket, Time now);
  JobId LeaderOf(JobId job) const;
  static bool IsInLine(const Ticket& ticket);
  static Footprint FootprintIn(const Ticket& ticket) { return ticket.of_class->second.waiting.At(ticket.position); }
  std::vector<Entrant> EntrantsOf(const Ticket& ticket, Time now) const;
  std::optional<std::vector<Placement>> PlaceNow(std::span<Entrant> entrants, std::span<const Claim> claims,
                                                 const Ticket& ticket, Time now);
  Outcome Try(const Ticket& ticket, Time now, const Starter& start);
  Outcome PlanFor(const Ticket& ticket, Time now);

  // These are in scheduler_limits.cc.
  Outcome HoldBack(const Ticket& ticket, std::span<const Entrant> entrants, const Bound& bound, Time now);
  Outcome NoteOverrun(const Ticket& ticket, const Bound& bound, Time now);
  void Await(Class& of_class, const Bound& bound, Time now);
  void LiftBars(Class& of_class);
  void FollowLedger(Time now);
  void DeposeLimitedHeads(Time now);

  const Config& config_;
  const Nodes& nodes_;
  const JobTable& jobs_;
  Ledger& ledger_;
  std::shared_ptr<const Priorities> priorities_;
  std::vector<Queue> queues_;
  std::set<PartitionId> stale_;                                // To be gone through from the top.
  std::map<std::pair<JobId, PartitionId>, Ticket> newcomers_;  // Elsewhere, only these need a try.
  std::map<JobId, std::pair<JobId, Ticket>> components_;       // Those in line: each one's leader, and first ticket.
  std::shared_ptr<const std::set<JobId>> stranded_view_;
  std::set<PartitionId> paused_;
  std::uint64_t tries_ = 0;

  std::set<std::pair<const Meter*, Class*>> awaited_;
  std::set<const Class*> overrun_;
  std::set<const Meter*> easing_;  // Awaited, and eased by the mere passing of time.
  Time next_easing_ = Time::max();
  std::uint64_t edition_ = 0;  // Of the ledger.
};

}  // namespace sluice
