#pragma once

#include "config/config.h"
#include "core/caller.h"
#include "model/refusal.h"
#include "net/certificates.h"

namespace sluice {

// Looks the caller up, which may block. `relay` is the node that passed the credentials on, if any. What a compute
// node says of groups is not believed, so `credentials` may be corrected.
OrRefusal<Caller> Identify(const Config& config, pb::Credentials& credentials,
                           const std::optional<NodeIdentity>& relay);

}  // namespace sluice
