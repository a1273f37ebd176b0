#pragma once

#include "core/caller.h"
#include "core/scheduler/queue_view.h"
#include "ctld/context.h"

namespace sluice {

// Streams the listing from the store on the workers. A page is made only when the one before has been sent.
void ListJobs(Context& context, const Caller& caller, const pb::ListJobs& request, QueueView view, ChannelPtr replies);

}  // namespace sluice
