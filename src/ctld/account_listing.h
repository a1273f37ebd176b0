// The directory, what has been used, and the logs, as sacctmgr, sshare and sreport are sent them.
#pragma once

#include "ctld/context.h"

namespace sluice {

// These are for a worker.

pb::Reply ListAccounts(const Config& config, pb::Directory directory, pb::DirectoryListing listing = {});
pb::Reply ReportUsage(const Context& context, const pb::Window& window);

using ReadLog = bool (HistoryReader::*)(Time since, Time until, std::int64_t& after_serial, pb::LogPage& page);
// A page is made only when the one before has been sent.
void SendLog(Context& context, ReadLog read, const pb::Window& window, const ChannelPtr& replies,
             std::int64_t after_serial = 0);

}  // namespace sluice
