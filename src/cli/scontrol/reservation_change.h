// Reads `scontrol create`, `update` and `delete` for a reservation.
#pragma once

#include "cli/commands.h"
#include "model/reservation.h"

namespace sluice {

bool NamesReservation(Words words);
Result<pb::ChangeReservation> ReadReservationChange(pb::ChangeReservation::Action action, Words words, Time now);

}  // namespace sluice
