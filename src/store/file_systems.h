// Two variants of SQLite's own file system. Each function gives the name under which a connection can have it.
#pragma once

namespace sluice {

// SQLite writes each page of its log with two system calls, which was half the cost of a commit. Here they go out
// together, by the time of the sync. So it is only for a connection that syncs every commit.
const char* GatheringVfs();

// It syncs the store after every few pages, so that a commit never queues at the disk behind a whole checkpoint.
const char* PacingVfs();

}  // namespace sluice
