// What `scontrol create` and `update` make of a reservation, and whether the result can be granted.
#pragma once

#include "core/nodes/nodes.h"
#include "core/reservations/reservation_book.h"

namespace sluice {

struct Circumstances {
  const Config& config;
  const Nodes& nodes;
  const Directory& directory;
  const ReservationBook& book;
  Time now;
};

OrRefusal<> ApplyChange(const Circumstances& around, const pb::ChangeReservation& change, pb::Reservation& record);

}  // namespace sluice
