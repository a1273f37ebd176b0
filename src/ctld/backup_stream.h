// Copies the store, and sends the copy a piece at a time. The controller writes to no path that a caller names.
#pragma once

#include "ctld/context.h"

namespace sluice {

void SendBackup(Context& context, const ChannelPtr& replies);

}  // namespace sluice
