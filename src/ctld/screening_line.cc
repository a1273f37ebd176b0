#include "ctld/screening_line.h"

namespace sluice {

void ScreeningLine::Join(const Caller& caller, const ChannelPtr& replies, Work work) {
  constexpr int kScreenedAtOnce = 4;
  std::call_once(started_, [this] { screeners_.RunOnThreads(kScreenedAtOnce); });
  engine_.PostFor(*replies, [=, this, work = std::move(work)](Cluster& cluster, Time) -> Engine::Effect {
    turns_.Post(caller.uid, [=, this, config = cluster.config(), directory = cluster.ledger().directory(),
                             book = cluster.reservations()] {
      std::unique_ptr<LuaProcess> lua = TakeProcess();
      Screening screening{context_, *lua, caller, config, directory, book};
      Context::Guard(replies, [&] { work(screening); });
      const std::lock_guard lock(mutex_);
      idle_.push_back(std::move(lua));
    });
    return {};
  });
}

std::unique_ptr<LuaProcess> ScreeningLine::TakeProcess() {
  const std::lock_guard lock(mutex_);
  if (idle_.empty()) return std::make_unique<LuaProcess>();
  std::unique_ptr<LuaProcess> lua = std::move(idle_.back());
  idle_.pop_back();
  return lua;
}

}  // namespace sluice
