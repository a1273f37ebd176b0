#include "ctld/screening_line.h"

namespace sluice {

void ScreeningLine::Join(const Caller& caller, ChannelPtr replies, Work work) {
  constexpr int kScreenedAtOnce = 4;
  std::call_once(started_, [this] { screeners_.RunOnThreads(kScreenedAtOnce); });
  engine_.Post(
      [=, this, replies = std::move(replies), work = std::move(work)](Cluster& cluster, Time) -> Engine::Effect {
        const std::lock_guard lock(mutex_);
        auto& line = by_user_[caller.uid];
        line.emplace_back([=, this, config = cluster.config(), directory = cluster.ledger().directory(),
                           book = cluster.reservations()](LuaProcess& lua) {
          Screening screening{context_, lua, caller, config, directory, book};
          Context::Guard(replies, [&] { work(screening); });
        });
        if (line.size() == 1) screeners_.Post([this, uid = caller.uid] { TakeTurn(uid); });
        return {};
      });
}

void ScreeningLine::TakeTurn(std::uint32_t uid) {
  std::unique_lock lock(mutex_);
  if (idle_.empty()) idle_.push_back(std::make_unique<LuaProcess>());
  std::unique_ptr<LuaProcess> lua = std::move(idle_.back());
  idle_.pop_back();
  const auto turn = std::move(by_user_[uid].front());
  lock.unlock();
  turn(*lua);
  lock.lock();
  idle_.push_back(std::move(lua));
  by_user_[uid].pop_front();
  by_user_[uid].empty() ? void(by_user_.erase(uid)) : screeners_.Post([this, uid] { TakeTurn(uid); });
}

}  // namespace sluice
