#pragma once

#include "store/sqlite.h"

namespace sluice {

// Makes a new store, or brings an older one up to date. One that is newer, or not Sluice's, is refused untouched.
void Migrate(Database& database);

}  // namespace sluice
