// SQLite writes each page of its log with two system calls, neither on a page's boundary, which was half the cost of a
// commit. Through this file system they go out together, by the time of the sync at the latest.
#pragma once

namespace sluice {

// Its name, for a connection that syncs every commit. Other connections would not see one that was not synced.
const char* GatheringVfs();

}  // namespace sluice
