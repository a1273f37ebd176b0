// Each node's timeline, made of its running jobs, the planned starts that have been entered, and its reservations.
#pragma once

#include <memory>

#include "core/nodes/nodes.h"
#include "core/reservations/reservation_book.h"
#include "core/scheduler/demand.h"
#include "core/scheduler/timeline.h"

namespace sluice {

// What a planned start keeps of one node.
struct Hold {
  NodeId node;
  JobId job;
  Interval when;
  Counts counts;
  std::uint32_t reservation;
};

// A running job that is imagined to have made way.
struct Victim {
  bool keeps_all_but_cores() const { return mode == PreemptMode::kSuspend && !leaving; }

  JobId job;
  PreemptMode mode;  // kOff if it may not be preempted, and is merely leaving.
  bool leaving;
  Seconds grace;
  double loss;  // Of work, in CPU-seconds.
};
using Victims = std::map<JobId, Victim>;

// Adds what the tenant would still hold.
void AddUnlessVictim(NodeUse& use, const NodeConfig& node, const Tenant& tenant, const Victims& victims);

class Forecast {
 public:
  Forecast(const Config& config, const Nodes& nodes, std::shared_ptr<const ReservationBook> book)
      : config_(config), nodes_(nodes), book_(std::move(book)), outlooks_(config.nodes.size() + 1) {}

  void SetTime(Time now) { now_ = now; }
  void SetBook(std::shared_ptr<const ReservationBook> book);
  // After nodes have come or gone. It must have no holds.
  void Renumber() { outlooks_.assign(config_.nodes.size() + 1, {}); }
  void TrustPredictions(bool trusts);
  bool trusts_predictions() const { return trusts_predictions_; }
  const std::shared_ptr<const ReservationBook>& book() const { return book_; }

  void Enter(const Hold& hold);
  // It must have been entered.
  void Withdraw(const Hold& hold);
  std::span<const Hold> HoldsOn(NodeId node) const { return outlooks_[IndexOf(node)].holds; }
  // Then what is taken now is the most that will be.
  bool IsUnclaimed(NodeId node) const { return HoldsOn(node).empty() && book_->On(node).empty(); }

  // It lasts until the next change to the node or to the forecast.
  const Timeline& Of(NodeId node, Lane lane);
  Timeline Without(NodeId node, Lane lane, const Victims& victims) const;
  // It may be in the past, for a job that is late to leave.
  Time EndOf(NodeId node, const Tenant& tenant) const;

  // The first guess at a job's end, among those used since this was last called, that will have to be corrected.
  Time TakeNextCorrection() { return std::exchange(next_correction_, Time::max()); }

 private:
  struct Outlook {
    std::vector<Hold> holds;
    std::uint64_t tenancies = 0;
    Time valid_until = Time::min();
    Timeline of_jobs;
    std::map<Lane, Timeline> with_reservations;
  };

  std::size_t IndexOf(NodeId node) const { return std::min<std::size_t>(node.value(), config_.nodes.size()); }
  Timeline OfJobs(NodeId node, std::optional<std::uint32_t> only_reservation, const Victims& victims) const;
  void AddReservations(Timeline& timeline, NodeId node, Lane lane, const Victims& victims) const;
  void Confine(Timeline& timeline, NodeId node, const Reservation& own, const Victims& victims) const;

  const Config& config_;
  const Nodes& nodes_;
  std::shared_ptr<const ReservationBook> book_;
  Time now_;
  bool trusts_predictions_ = false;
  std::vector<Outlook> outlooks_;  // The licence desk's is last.
  Time next_correction_ = Time::max();
};

}  // namespace sluice
