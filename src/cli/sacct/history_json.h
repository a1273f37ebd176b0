// The JSON of sacct, and of steps wherever they are listed.
#pragma once

#include "cli/listing/job_fields.h"

namespace sluice {

// Without the steps themselves.
inline constexpr std::uint32_t kPartsOfAccountedJob =
    pb::REQUESTED_RESOURCES | pb::REQUESTED_TRES | pb::SHARES | pb::DETAILS | pb::SITE_FACTS;
inline constexpr std::uint32_t kPartsOfAccountedStep = pb::SITE_FACTS;

void WriteAccountedJob(const JobView& job, const std::vector<const pb::Step*>& steps, std::string_view script,
                       JsonWriter& json);
void WriteAccountedStep(const JobView& job, const pb::Step& step, JsonWriter& json);

}  // namespace sluice
