// The little that a reader needs from the scheduler to give any stored job its reason and priority.
#pragma once

#include <map>
#include <memory>
#include <set>

#include "core/accounts/ledger.h"
#include "core/reservations/reservation_book.h"
#include "core/scheduler/priority.h"
#include "proto/command.pb.h"

namespace sluice {

// Behind a job with no time limit there is no telling.
inline bool IsForeseeable(Time start, Time now) { return start < now + TimeLimit::Unlimited().duration() / 2; }

struct QueueView {
  struct Planned {
    Time start;
    std::vector<NodeId> nodes;
    bool is_first = false;  // In its line, of those that nothing but other jobs holds back.
  };
  // When each of some nodes is next taken whole, the latest first.
  struct Closures {
    std::vector<Time> by_maintenance;
    std::vector<Time> by_any;
  };

  struct Footing {
    const Allowance* allowance;  // Null if the party has no limits.
    double priority;
  };

  Footing FootingOf(const pb::Job& job, PartitionId partition) const;
  // Fills in all of `row` that follows from the job.
  void Explain(const pb::Job& job, pb::JobRow& row, Time now) const;
  // The reason, if it waits for a reservation to begin or end, or for licences.
  pb::Reason HindranceTo(const pb::Job& job, Time now) const;

  std::shared_ptr<const Config> config;
  std::shared_ptr<const Priorities> priorities;
  std::shared_ptr<const TresIndex> index;
  std::shared_ptr<const Allowances> allowances;
  std::shared_ptr<const ReservationBook> book;
  std::map<std::uint32_t, Counts> licences_taken;  // For the jobs of each reservation, and under 0 for the rest.
  std::unordered_map<ClassKey, std::vector<Overrun>, ClassKey::Hash> overruns;
  std::map<JobId, Planned> planned;
  std::shared_ptr<const std::set<JobId>> stranded;
  std::map<JobId, std::uint32_t> components_in_line;  // For each heterogeneous job.
  // Each reader has its own view, and fills these as it goes. The last is by partition, choice of nodes and
  // reservation.
  mutable std::unordered_map<Party, Footing, PartyHash> footings;
  mutable std::pair<Party, Footing> last_footing;
  mutable std::map<std::tuple<PartitionId, std::string, std::uint32_t>, Closures> closures;
};

}  // namespace sluice
