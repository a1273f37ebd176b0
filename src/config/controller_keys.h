// The keys for the site's programs that the controller runs: the mailer, its own hooks, and job_submit.lua.
#pragma once

#include "config/config.h"
#include "config/keys.h"

namespace sluice {

std::span<const Key<Config>> ControllerKeys();

}  // namespace sluice
