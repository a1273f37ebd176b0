// Copies of the store, and going back to one. These throw StoreError.
#pragma once

#include <string>

#include "model/times.h"
#include "store/sqlite.h"

namespace sluice {

// Beside its writer, which does not wait for it. The copy is of one moment, and is marked as a backup.
void CopyStore(const std::string& store, const std::string& copy, Time now);

// Checks the backup, and puts it in the place of a store that no controller has open. Returns where the old one has
// been put, if there was one.
std::string RestoreStore(const std::string& backup, const std::string& store, Time now);

// Puts a copy that the leader has just made in the place of a standby's store, which must not be open.
void AdoptSnapshot(const std::string& snapshot, const std::string& store);

// Makes a store that is marked as a backup safe to go on from, although the cluster has moved on since.
void TakeUpIfBackup(Database& database, Time now);

}  // namespace sluice
