// What each page of the dashboard shows. None is larger than a screenful or two, however large the cluster.
#pragma once

#include "web/call.h"

namespace sluice {

OrRefusal<Json> AccountsPage(const WebCall& call);
OrRefusal<Json> JobPage(const WebCall& call);
OrRefusal<Json> OverviewPage(const WebCall& call);
OrRefusal<Json> QueuePage(const WebCall& call);

}  // namespace sluice
