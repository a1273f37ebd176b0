// A reservation's flags, and the times in which it holds.
#pragma once

#include <optional>
#include <string>

#include "model/times.h"
#include "proto/scheduling.pb.h"

namespace sluice {

inline constexpr std::uint32_t kRepeatFlags = pb::Reservation::HOURLY | pb::Reservation::DAILY |
                                              pb::Reservation::WEEKDAY | pb::Reservation::WEEKEND |
                                              pb::Reservation::WEEKLY;

inline bool HasFlag(const pb::Reservation& reservation, std::uint32_t any) { return (reservation.flags() & any) != 0; }

Result<std::uint32_t> ParseReservationFlag(std::string_view word);
std::string FormatReservationFlags(std::uint32_t flags);

// Its first turn that ends after `time`. One that repeats by the day or week keeps to the local clock.
std::optional<Interval> TurnAfter(const pb::Reservation& reservation, Time time);

}  // namespace sluice
