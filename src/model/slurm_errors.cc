#include "model/slurm_errors.h"

#include <algorithm>
#include <system_error>

namespace sluice {
namespace {

constexpr SlurmError kSlurmErrors[] = {
    {"ERROR", -1, Refusal::OTHER, "Unspecified error"},
    {"FAILURE", -1, Refusal::OTHER},
    {"ESLURM_INVALID_PARTITION_NAME", 2000, Refusal::INVALID_PARTITION},
    {"ESLURM_DEFAULT_PARTITION_NOT_SET", 2001, Refusal::NO_DEFAULT_PARTITION},
    {"ESLURM_ACCESS_DENIED", 2002, Refusal::ACCESS_DENIED},
    {"ESLURM_JOB_MISSING_REQUIRED_PARTITION_GROUP", 2003, Refusal::GROUP_NOT_ALLOWED},
    {"ESLURM_INVALID_NODE_COUNT", 2006, Refusal::INVALID_NODE_COUNT},
    {"ESLURM_JOB_MISSING_SIZE_SPECIFICATION", 2008, Refusal::OTHER, "Job size specification needs to be provided"},
    {"ESLURM_USER_ID_MISSING", 2010, Refusal::INVALID_USER},
    {"ESLURM_REQUESTED_NODE_CONFIG_UNAVAILABLE", 2014, Refusal::NO_SUCH_NODES},
    {"ESLURM_INVALID_FEATURE", 2029, Refusal::INVALID_FEATURE},
    {"ESLURM_NOT_SUPPORTED", 2036, Refusal::NOT_SUPPORTED},
    {"ESLURM_INVALID_TASK_MEMORY", 2044, Refusal::TOO_MUCH_MEMORY},
    {"ESLURM_INVALID_ACCOUNT", 2045, Refusal::INVALID_ACCOUNT},
    {"ESLURM_INVALID_LICENSES", 2048, Refusal::INVALID_LICENCE},
    {"ESLURM_ACCOUNTING_POLICY", 2050, Refusal::OVER_LIMIT},
    {"ESLURM_INVALID_TIME_LIMIT", 2051, Refusal::INVALID_TIME_LIMIT},
    {"ESLURM_INVALID_QOS", 2066, Refusal::INVALID_QOS},
    {"ESLURM_INVALID_GRES", 2072, Refusal::OTHER, "Invalid generic resource (gres) specification"},
    {"ESLURM_MISSING_TIME_LIMIT", kMissingTimeLimit, Refusal::OTHER,
     "Time limit specification required, but not provided"},
};

}  // namespace

std::span<const SlurmError> SlurmErrors() { return kSlurmErrors; }

Refusal RefusalNumbered(std::int64_t number) {
  constexpr std::int64_t kLastErrno = 133;
  const SlurmError* known = std::ranges::find(kSlurmErrors, number, &SlurmError::number);
  if (known == std::end(kSlurmErrors)) known = kSlurmErrors;
  Refusal refusal = Refuse(known->code);
  refusal.set_wording(number > 0 && number <= kLastErrno ? std::generic_category().message(static_cast<int>(number))
                                                         : std::string(known->wording));
  return refusal;
}

}  // namespace sluice
