// A lease in etcd, which a thread of its own keeps alive for as long as the process lasts.
#pragma once

#include "net/etcd.h"

namespace sluice {

// The daemon is restarted as soon as it can no longer be sure that it has the lease. Returns its id.
Result<std::int64_t> HoldLease(Etcd& etcd, Seconds length);

}  // namespace sluice
