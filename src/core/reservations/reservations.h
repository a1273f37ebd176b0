// Keeps the reservations: stores them, turns them with the clock, and knows which jobs use each.
#pragma once

#include <memory>
#include <set>

#include "core/nodes/nodes.h"
#include "core/reservations/reservation_book.h"

namespace sluice {

class Reservations {
 public:
  Reservations(const Config& config, const pb::StoredState& stored, Journal& journal, pb::Counters& counters, Time now);

  const std::shared_ptr<const ReservationBook>& book() const { return book_; }

  // Returns the reservation as it now is, or last was.
  OrRefusal<pb::Reservation> Change(const pb::ChangeReservation& change, const Nodes& nodes, const Directory& directory,
                                    Time now);

  // These two go around every change to a job's record.
  void Enter(const pb::Job& job);
  void Leave(const pb::Job& job);
  std::vector<JobId> JobsOf(std::uint32_t reservation) const;

  // When one next begins or ends.
  Time NextTurn() const { return next_turn_; }
  // Returns those that are over for good.
  std::vector<std::uint32_t> Turn(Time now);

 private:
  void Erase(std::uint32_t id);

  const Config& config_;
  Journal& journal_;
  pb::Counters& counters_;
  std::map<std::uint32_t, pb::Reservation> records_;
  std::shared_ptr<const ReservationBook> book_;
  Time next_turn_;
  std::set<std::pair<std::uint32_t, JobId>> jobs_;
};

}  // namespace sluice
