// The directory, what has been used, and the logs, as sacctmgr, sshare and sreport are sent them.
#pragma once

#include "core/sight.h"
#include "ctld/context.h"

namespace sluice {

// These are for a worker.

pb::Reply ListAccounts(const Config& config, const Sight& sight, pb::Directory directory,
                       pb::DirectoryListing listing = {});
pb::Reply ReportUsage(const Context& context, const Sight& sight, const pb::Window& window);
pb::Reply ReportDays(const Context& context, const Sight& sight, std::uint32_t days);

using ReadLog = bool (HistoryReader::*)(Time since, Time until, std::int64_t& after_serial, pb::LogPage& page);
// A page is made only when the one before has been sent.
void SendLog(Context& context, const Sight& sight, ReadLog read, const pb::Window& window, const ChannelPtr& replies,
             std::int64_t after_serial = 0);

}  // namespace sluice
