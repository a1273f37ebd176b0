// Decides which waiting jobs start. It has no tick: it runs when something has changed.
//
// A pass tries the jobs in order of rank. In each line, which is a partition or a reservation within one, the first
// few that do not fit are each given a planned start, and entered in the forecast. Any other job may start only if it
// fits beside those. A planned start is the scheduler's word: it is put off only for a job that ranks higher.
//
// A pass goes in slices, and anything may happen between them. What it has not seen is left to the next pass.
//
// A job that a limit holds back is given no plan, and bars all of its class that are as large until the limit eases.
//
// Each component of a heterogeneous job stands in its own partition's line, and a try of any is a try of them all.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <unordered_map>

#include "core/jobs/job_table.h"
#include "core/scheduler/compliance.h"
#include "core/scheduler/fit_queue.h"
#include "core/scheduler/predictor.h"
#include "core/scheduler/queue_view.h"

namespace sluice {

class Scheduler {
 public:
  struct Deeds {
    // Must occupy the nodes, and dequeue the job unless it has more tasks to start. Returns the id that it runs under.
    std::function<JobId(pb::Job job, const Demand& demand, Placement placement)> start;
    std::function<void(const Victim& victim, const pb::Job& for_job)> evict;
    std::function<void(JobId victim, JobId for_job)> suspend;
  };

  Scheduler(const Config& config, const Nodes& nodes, const JobTable& jobs, Ledger& ledger,
            std::shared_ptr<const Priorities> priorities, std::shared_ptr<const ReservationBook> book);
  ~Scheduler();

  // Once for each partition that the job may run in.
  void Enqueue(const pb::Job& job, const Demand& demand);
  void Dequeue(const pb::Job& job);
  // Others were told to make way for it before the controller restarted.
  void RecallPreemptor(const pb::Job& job);

  // Resources came free somewhere, or a node came within reach or went out of it.
  void Reconsider() { stale_ = true; }
  // It is no longer down or drained.
  void NodeReturned(NodeId node);
  void SetPriorities(std::shared_ptr<const Priorities> priorities);
  void SetShares(Priorities::Shares shares);
  void SetReservations(std::shared_ptr<const ReservationBook> book);

  const Priorities& priorities() const { return *priorities_; }
  std::uint64_t priorities_edition() const { return priorities_edition_; }
  Predictor& predictor() { return predictor_; }
  // These two go around a change to the configuration. Every job must be enqueued anew, and none starts until Resume.
  void Clear();
  void Follow(std::shared_ptr<const ReservationBook> book);
  void Resume();

  Time NextRun() const;
  // Does a bounded slice of the work.
  void Run(Time now, const Deeds& deeds);

  // The last slice left work for the next.
  bool was_cut_short() const { return was_cut_short_; }
  // A millisecond or two. It is counted in steps, so that a simulation does not depend on the machine.
  static constexpr std::uint64_t kSlice = 1500;
  void SetSlice(std::uint64_t effort) { slice_ = effort; }

  QueueView View(std::shared_ptr<const Config> config, const Owners& owners, Time now);
  // How often a job has been read and tried.
  std::uint64_t tries() const { return tries_; }

  // The jobs that have started ahead of one that waits in their line, since this was last called.
  std::uint64_t TakeBackfilled() { return std::exchange(backfilled_, 0); }

  // A try that changes nothing, of a job that need not be in the queue.
  class Rehearsal;

 private:
  // What the classes with one choice of nodes have in common.
  struct Choice {
    std::vector<NodeId> nodes;
    Demand sample;
  };
  struct Class {
    PartitionId partition;
    const ClassKey* key = nullptr;
    std::shared_ptr<const Choice> choice;
    std::shared_ptr<const Tab> tab;
    mutable Priorities::PartyFactors factors;
    mutable double fixed_priority = 0;
    mutable std::uint64_t priced_at = 0;  // Among the editions of the priorities.
    FitQueue waiting;
    std::map<FitQueue::Position, Footprint> set_aside;  // Each breaks a limit that larger jobs may meet.
    std::set<const Meter*> awaited;
    std::vector<Overrun> overruns;  // Their bars last only until the next pass, since other nodes may do.
  };
  using Classes = std::unordered_map<ClassKey, Class, ClassKey::Hash>;
  using Line = std::pair<PartitionId, std::uint32_t>;

  // A job's place in one partition's queue.
  struct Ticket {
    Line line() const { return {partition, of_class->first.reservation}; }

    PartitionId partition;
    Classes::value_type* of_class;
    FitQueue::Position position;
  };
  // The greater goes first.
  struct Rank {
    bool IsLevelWith(const Rank& other) const {
      return reserved == other.reserved && tier == other.tier && priority == other.priority;
    }
    friend auto operator<=>(const Rank&, const Rank&) = default;

    bool reserved;
    std::uint32_t tier;
    std::int64_t priority;
    std::int64_t seniority;
  };
  // A planned start.
  struct Booking {
    Ticket ticket;
    std::vector<Entrant> entrants;
    Plan plan;
    std::vector<Hold> holds;
    bool entered = false;  // In the forecast. Between passes, all are.
    std::optional<Time> first_since;
  };
  struct Queue {
    Classes classes;
    std::vector<Classes::value_type*> roll;  // The same, in an order that lasts from one slice to the next.
    std::map<std::string, std::weak_ptr<const Choice>> choices;
    std::map<JobId, std::pair<Ticket, Footprint>> stranded;  // These need nodes that are down or drained.
  };
  enum class Outcome { kStarted, kWaits, kPlanned, kUnplannable, kLeftTheLine, kBarred };
  class Pass;

  FitQueue::Position PositionOf(const pb::Job& job) const;
  Rank RankOf(const ClassKey& key, double fixed, PartitionId partition, FitQueue::Position position, Time now) const;
  Rank RankOf(const Ticket& ticket, Time now) const;
  Queue& QueueOf(PartitionId partition) { return queues_[partition.value()]; }
  JobId LeaderOf(JobId job) const;
  static bool IsInLine(const Ticket& ticket);
  static Footprint FootprintIn(const Ticket& ticket) { return ticket.of_class->second.waiting.At(ticket.position); }
  void Strand(const Ticket& ticket);
  void Unstrand(Queue& queue);
  void FreeSomeDiscarded();
  bool NeedsPass(Time now) const;
  void WakeAt(Time time, Time now);

  void Enter(Booking& booking);
  void Withdraw(Booking& booking);
  void Unbook(JobId leader);

  // These are in scheduler_start.cc.
  Entrant EntrantFor(pb::Job job, PartitionId partition, std::span<const NodeId> candidates,
                     std::shared_ptr<const Terms> terms, Time now) const;
  std::vector<Entrant> EntrantsOf(const Ticket& ticket, Time now) const;
  Lane LaneOf(std::uint32_t reservation) const;
  // The reservations that are worth a try ahead of its own lane, at this moment.
  std::vector<Lane> LanesBefore(const pb::Job& job, Time now) const;
  std::optional<Placements> PlaceNow(Planner& planner, std::span<Entrant> entrants, Claims claims) const;

  // These are in scheduler_limits.cc.
  Outcome HoldBack(const Ticket& ticket, std::span<const Entrant> entrants, const Bound& bound, Time now);
  Outcome NoteOverrun(const Ticket& ticket, const Bound& bound, Time now);
  void Await(Class& of_class, const Bound& bound, Time now);
  void LiftBars(Class& of_class);
  void FollowLedger(Time now);
  void ReviewLimitedPlans(Time now);

  const Config& config_;
  const Nodes& nodes_;
  const JobTable& jobs_;
  Ledger& ledger_;
  std::shared_ptr<const Priorities> priorities_;
  std::uint64_t priorities_edition_ = 1;
  std::uint64_t factors_since_ = 1;  // Later editions differ only in their shares.
  Forecast forecast_;
  Predictor predictor_;
  std::vector<Queue> queues_;
  std::vector<Classes> discarded_;                             // Freeing them all at once would hold the core up.
  std::map<JobId, Booking> bookings_;                          // By leader.
  std::map<Line, std::uint32_t> plans_in_;                     // Those that are entered.
  bool stale_ = false;                                         // The queue is to be gone through from the top.
  std::map<std::pair<JobId, PartitionId>, Ticket> newcomers_;  // Otherwise only these need a try.
  std::map<JobId, Ticket> preemptors_;  // Others are making way for these, so no other job may take that room.
  std::map<JobId, std::pair<JobId, Ticket>> components_;  // Those in line: each one's leader, and first ticket.
  std::shared_ptr<const std::set<JobId>> stranded_view_;
  std::unique_ptr<Pass> pass_;  // From the top, and under way.
  std::uint64_t slice_ = kSlice;
  bool was_cut_short_ = false;
  bool has_started_any_ = false;  // In this pass.
  bool paused_ = false;
  std::vector<JobId> to_recall_;  // The preemptors from before the pause.
  Time next_pass_ = Time::max();  // When the mere passing of time may let a job start.
  std::uint64_t tries_ = 0;
  std::uint64_t backfilled_ = 0;

  std::set<std::pair<const Meter*, Class*>> awaited_;
  std::set<const Class*> overrun_;
  std::set<const Meter*> easing_;  // Awaited, and eased by the mere passing of time.
  Time next_easing_ = Time::max();
  std::uint64_t edition_ = 0;  // Of the ledger.
};

}  // namespace sluice
