// What job_submit.lua is told of the cluster, under Slurm's names.
#pragma once

#include "config/config.h"
#include "core/accounts/directory.h"
#include "core/reservations/reservation_book.h"
#include "proto/filter.pb.h"

namespace sluice {

pb::Facts FactsOf(const PartitionConfig& partition);
pb::Facts FactsOf(const Reservation& reservation);
pb::Facts QosPrioritiesIn(const Directory& directory);
// For job_rec.
pb::JobDescription DescribeRecord(const pb::Job& job);
// What its user would get by saying nothing.
void AddDefaults(const Directory& directory, pb::JobDescription& description);

}  // namespace sluice
