// Whether a job could ever run in its partitions, as they are configured.
#pragma once

#include <vector>

#include "core/reservations/reservation_book.h"
#include "core/scheduler/demand.h"

namespace sluice {

struct Obstacle {
  enum class Kind {
    kRequest,         // It makes no sense here.
    kPartitionLimit,  // EnforcePartLimits says whether it is refused or left to wait.
    kNoSuchNodes,     // No set of the partition's nodes is large enough.
  };
  Kind kind;
  pb::Reason reason;  // For a job that waits.
  Refusal refusal;    // For one that is refused.
};

struct Assessment {
  std::vector<Demand> demands;      // For each partition where it can run.
  std::vector<Obstacle> obstacles;  // For each where it cannot.
  std::optional<pb::JobSize> size;  // In the first partition where its request makes sense.
};

Assessment Assess(const Config& config, const pb::Job& job);
// Takes out the partitions where it could not run in the reservation that it asks for, if it asks for one.
void AssessReservation(const Config& config, const ReservationBook& book, const Directory& directory,
                       const pb::Job& job, Assessment& assessment);

}  // namespace sluice
