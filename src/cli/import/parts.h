// The parts of an import, in the order in which they are carried. docs/moving.md says what each file holds.
#pragma once

#include "cli/import/carrier.h"
#include "cli/sacctmgr/draft.h"

namespace sluice {

// A path is empty if there is no such file.
struct SlurmExport {
  std::string folder;
  std::string config;
  std::string qos;
  std::string accounts;
  std::string usage;
  std::string usage_time;
  std::string qos_usage;
  std::string reservations;
  std::string history;
  std::string jobs;
  std::string owners;
};

// Leaves `draft` as the directory then is.
Status ImportDirectory(const SlurmExport& files, Draft& draft, Carrier& carrier);
Status ImportUsage(const SlurmExport& files, const Draft& draft, Carrier& carrier);
// Returns the names of those that are then here.
Result<std::set<std::string>> ImportReservations(const SlurmExport& files, Carrier& carrier);
// Returns the ids of the jobs and arrays, in a dry run.
Result<std::set<std::uint32_t>> ImportHistory(const SlurmExport& files, Carrier& carrier);

// What a dry run has found that it would bring, and later jobs may rest on.
struct Rehearsed {
  std::set<std::string> reservations;
  std::set<std::uint32_t> jobs;
};
Status ImportQueue(const SlurmExport& files, Rehearsed rehearsed, Carrier& carrier);

}  // namespace sluice
