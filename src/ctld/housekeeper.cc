#include "ctld/housekeeper.h"

#include <spdlog/spdlog.h>

#include "os/process.h"

namespace sluice {

void Housekeeper::Wake(Seconds delay) {
  if (awake_.exchange(true)) return;
  context_.io.Post([=, this] { round_.After(delay, [this] { context_.background.Post([this] { Step({}); }); }); });
}

void Housekeeper::Step(HistoryBookmark after) {
  const Retention retention = context_.config()->retention;
  const auto before = [now = Now()](std::optional<Seconds> kept) { return kept ? now - *kept : Time{}; };
  pb::Upkeep upkeep;
  upkeep.set_events_before(ToUnix(before(retention.events)));
  upkeep.set_transactions_before(ToUnix(before(retention.transactions)));
  upkeep.set_roll_ups_before(ToUnix(before(retention.usage)));
  bool more = false;
  try {
    HistoryReader history = context_.reader().history();
    const bool lags = history.RollUpNext(upkeep);
    if (!lags && retention.jobs) history.FindExpired(before(retention.jobs), after, upkeep);
    more = lags || !upkeep.purged().empty() || history.HasExpiredLogs(upkeep);
    if (!more && upkeep.rolled_through() == 0) return Rest();
  } catch (const StoreError& failure) {
    spdlog::error("cannot read the history to roll it up: {}", failure.what());
    return Rest();
  }
  engine_.Post([=, this, held = std::make_shared<pb::Upkeep>(std::move(upkeep))](Cluster& cluster, Time) {
    cluster.KeepHouse(std::move(*held));
    return [=, this](const Status& stored) {
      stored&& more ? context_.background.Post([=, this] { Step(after); }) : Rest();
    };
  });
}

// What ends just now waits for the next round, and reports count it meanwhile.
void Housekeeper::Rest() {
  awake_ = false;
  const Retention retention = context_.config()->retention;
  if (retention.jobs || retention.events || retention.transactions || retention.usage)
    context_.io.Post([this] { purge_.After(std::chrono::hours{1}, [this] { Wake(Seconds{0}); }); });
}

}  // namespace sluice
