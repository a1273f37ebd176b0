// What stands between a waiting job and its start. It asks the filters and limits that the scheduler itself obeys.
#pragma once

#include "core/scheduler/rehearsal.h"

namespace sluice {

// These are of one of the rehearsal's entrants, whose limits are taken to be those that bind.
void ExamineLimits(Scheduler::Rehearsal& rehearsal, const Entrant& entrant, const TresIndex& index,
                   pb::Diagnosis::InPartition& into);
void ExamineNodes(Planner& planner, const Entrant& entrant, const JobTable& jobs, pb::Diagnosis::InPartition& into);
void ExamineLicences(Planner& planner, const Demand& demand, pb::Diagnosis& into);

}  // namespace sluice
