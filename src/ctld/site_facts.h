#pragma once

#include "config/config.h"
#include "core/accounts/directory.h"
#include "proto/command.pb.h"

namespace sluice {

pb::SiteFacts SiteFactsOf(const pb::Job& job, const Config& config, const Directory& directory);

}  // namespace sluice
