// The parts of a cluster's listing that are neither nodes nor partitions.
#pragma once

#include "core/reservations/reservation_book.h"

namespace sluice {

// It also marks the listing's nodes that are reserved now.
void ListReservations(const Config& config, const ReservationBook& book, Time now, pb::ClusterListing& listing);
void ListLicences(const Config& config, const ReservationBook& book, const Counts& used, Time now,
                  pb::ClusterListing& listing);
void ListSwitches(const Config& config, pb::ClusterListing& listing);

}  // namespace sluice
