#pragma once

#include "store/sqlite.h"

namespace sluice {

// Makes a new store, or brings an older one up to date. One that is newer, or not Sluice's, is refused untouched.
void Migrate(Database& database);

// That which this release writes.
std::uint32_t StoreFormat();
// 0 for an empty one. It throws for one that this release cannot use.
std::int64_t FormatOf(Database& database);

}  // namespace sluice
