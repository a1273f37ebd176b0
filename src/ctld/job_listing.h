#pragma once

#include "core/caller.h"
#include "core/scheduler/queue_view.h"
#include "ctld/context.h"

namespace sluice {

// Streams the listing from the store on the workers. A page is made only when the one before has been sent.
void ListJobs(Context& context, const Caller& caller, const pb::ListJobs& request, QueueView view, ChannelPtr replies);

// The core need then say only what their limits leave. It reads the store, so it is for a worker.
Owners OwnersIn(Context& context, const pb::JobFilter& filter);

}  // namespace sluice
