// Decides which waiting jobs start. It has no tick: it looks only at partitions where something changed.
//
// Jobs are tried in order of rank. In each partition, the first that does not fit is given a planned start. Those
// behind it may use the nodes of that plan only if they will have ended by then.
//
// Each component of a heterogeneous job stands in its own partition's line, and a try of any is a try of them all.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>

#include "core/jobs/job_table.h"
#include "core/scheduler/fit_queue.h"
#include "core/scheduler/plan.h"
#include "core/scheduler/queue_view.h"

namespace sluice {

class Scheduler {
 public:
  // Must occupy the nodes, and dequeue the job unless it has more tasks to start.
  using Starter = std::function<void(pb::Job job, const Demand& demand, Placement placement)>;

  Scheduler(const Config& config, const Nodes& nodes, const JobTable& jobs,
            std::shared_ptr<const Priorities> priorities);

  // Once for each partition that the job may run in.
  void Enqueue(const pb::Job& job, const Demand& demand);
  void Dequeue(const pb::Job& job);

  // Resources came free on the node, or it came within reach or went out of it.
  void NodeChanged(NodeId node);
  // It is no longer down or drained.
  void NodeReturned(NodeId node);
  void SetPriorities(std::shared_ptr<const Priorities> priorities);

  bool has_work() const { return !stale_.empty() || !newcomers_.empty(); }
  // Does a bounded slice of the work.
  void Run(Time now, const Starter& start);

  QueueView View();

 private:
  // Jobs that are alike in all that decides their order, but age, and that may use the same nodes.
  struct ClassKey {
    std::uint32_t uid;
    std::string account;
    std::string qos;
    std::int32_t nice;
    std::string node_choice;
    friend auto operator<=>(const ClassKey&, const ClassKey&) = default;
  };
  struct Class {
    std::shared_ptr<const std::vector<NodeId>> nodes;
    FitQueue waiting;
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
  enum class Outcome { kStarted, kWaits, kBecameHead, kStranded };
  // A job that is being tried, or one of its components.
  struct Entrant {
    pb::Job job;
    Demand demand;
    const std::vector<NodeId>* candidates;
  };
  class Pass;

  static ClassKey KeyOf(const pb::Job& job);
  FitQueue::Position PositionOf(const pb::Job& job) const;
  Rank RankOf(const Ticket& ticket, Time now) const;
  Queue& QueueOf(PartitionId partition) { return queues_[partition.value()]; }
  void Reconsider(PartitionId partition);
  void ReconsiderSiblings(const pb::Job& component);
  std::optional<Time> PlannedFrom(NodeId node, const Ticket& ticket, Time now);
  Room RoomFor(const Ticket& ticket, Time now);
  JobId LeaderOf(JobId job) const;
  static bool IsInLine(const Ticket& ticket);
  std::vector<Entrant> EntrantsOf(const Ticket& ticket, Time now) const;
  std::optional<std::vector<Placement>> PlaceNow(std::span<Entrant> entrants, std::span<const Claim> claims,
                                                 const Ticket& ticket, Time now);
  Outcome Try(const Ticket& ticket, Time now, const Starter& start);

  const Config& config_;
  const Nodes& nodes_;
  const JobTable& jobs_;
  std::shared_ptr<const Priorities> priorities_;
  std::vector<Queue> queues_;
  std::set<PartitionId> stale_;                                // To be gone through from the top.
  std::map<std::pair<JobId, PartitionId>, Ticket> newcomers_;  // Elsewhere, only these need a try.
  std::map<JobId, std::pair<JobId, Ticket>> components_;       // Those in line: each one's leader, and first ticket.
  std::shared_ptr<const std::set<JobId>> stranded_view_;
};

}  // namespace sluice
