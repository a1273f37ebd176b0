#include "twin/lease.h"

#include <thread>

#include "net/daemon.h"

namespace sluice {

// Time is counted from when a renewal was sent, so the lease runs out here no later than in etcd.
Result<std::int64_t> HoldLease(Etcd& etcd, Seconds length) {
  using Clock = std::chrono::steady_clock;
  static constexpr int kRenewalsInALease = 6;
  Clock::time_point sure_until = Clock::now() + length;
  const std::int64_t id = TRY(etcd.Grant(length)).id();
  std::thread([&etcd, id, length, sure_until]() mutable {
    const Clock::duration period = Clock::duration(length) / kRenewalsInALease;
    for (Result<pb::etcd::Lease> renewed;;) {
      std::this_thread::sleep_for(renewed ? period : period / kRenewalsInALease);
      const Clock::time_point sent = Clock::now();
      if (sent >= sure_until) Restart("its lease has run out" + (renewed ? "" : ": " + renewed.error().message));
      renewed = etcd.Renew(id);
      if (renewed && renewed->seconds() <= 0) Restart("its lease has been taken back");
      if (renewed) sure_until = sent + length;
    }
  }).detach();
  return id;
}

}  // namespace sluice
