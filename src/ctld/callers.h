#pragma once

#include "config/config.h"
#include "core/caller.h"
#include "ctld/name_cache.h"
#include "model/refusal.h"
#include "net/certificates.h"

namespace sluice {

// Looks the caller up. `relay` is the node that passed the credentials on, if any. What a compute node says of groups
// is not believed, so `credentials` may be corrected.
OrRefusal<Caller> Identify(const Config& config, NameCache& names, pb::Credentials& credentials,
                           const std::optional<NodeIdentity>& relay, const pb::Request& request);
// Otherwise that may block for as long as the site's directory server does.
bool CanIdentifyAtOnce(const Config& config, NameCache& names, const pb::Credentials& credentials,
                       const std::optional<NodeIdentity>& relay, const pb::Request& request);

std::string WhyRevoked(const std::string& node);

// Checks the users and groups that the change names, and fills in the groups' members. It may block too.
OrRefusal<> LookUpPeople(pb::ChangeReservation& change);

}  // namespace sluice
