// Whether a change to the directory makes sense, and who may make it.
#pragma once

#include "core/accounts/directory.h"

namespace sluice {

// Only a fault that `before` did not have counts, so that an old one does not stand in the way of all else.
OrRefusal<> CheckSense(const Directory& before, const Directory& after, const std::string& cluster);

// `user` is empty for one who cannot be vouched for. The change must make sense.
OrRefusal<> CheckRights(const Directory& before, const Directory& after, const pb::DirectoryChange& change,
                        const std::string& user, pb::User::Level level);

}  // namespace sluice
