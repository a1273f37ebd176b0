// Turns a request into a job, or says why not and what would work.
#pragma once

#include "core/accounts/ledger.h"
#include "core/caller.h"
#include "core/jobs/assessment.h"
#include "core/jobs/dependencies.h"

namespace sluice {

struct Admitted {
  pb::Job job;  // Without an id.
  std::vector<Demand> demands;
  std::vector<std::string> hints;
  Prerequisites prerequisites;  // For the caller to fill in.
};

OrRefusal<Admitted> Admit(const Config& config, Ledger& ledger, const ReservationBook& book, const Caller& caller,
                          bool is_operator, const pb::JobRequest& request, bool hold, Time now);

// For Job.waivers.
std::uint32_t WaiversOf(const pb::Qos* qos);

bool MayUseByGroup(const PartitionConfig& partition, const Caller& caller);

}  // namespace sluice
