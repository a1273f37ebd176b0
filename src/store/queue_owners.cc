#include "store/queue_owners.h"

#include <algorithm>
#include <limits>

namespace sluice {

void QueueOwners::Enter(std::uint32_t uid, std::uint32_t id) {
  const std::lock_guard lock(mutex_);
  auto& jobs = by_user_[uid];
  const std::size_t before = jobs.size();
  jobs.try_emplace(jobs.end(), id)->second.is_over = false;
  size_ += jobs.size() - before;
}

void QueueOwners::Leave(std::uint32_t uid, std::uint32_t id, Clock::time_point now) {
  const std::lock_guard lock(mutex_);
  auto& own = by_user_[uid];
  if (const auto stay = own.find(id); stay != own.end()) {
    stay->second = {static_cast<std::uint16_t>(stay->second.leavings + 1), true};
    leavers_.push_back({now, uid, id});
  }
}

void QueueOwners::ForgetSome(Clock::time_point now) {
  constexpr int kMostForgotten = 2000;
  const std::lock_guard lock(mutex_);
  for (int count = 0; count < kMostForgotten && !leavers_.empty() && leavers_.front().time + kLingering < now;
       ++count) {
    auto& jobs = by_user_[leavers_.front().uid];
    const auto stay = jobs.find(leavers_.front().id);
    leavers_.pop_front();
    if (--stay->second.leavings > 0 || !stay->second.is_over) continue;
    jobs.erase(stay);
    --size_;
  }
}

std::optional<std::vector<std::uint32_t>> QueueOwners::JobsAfter(std::uint32_t uid, std::int64_t id) const {
  constexpr std::size_t kFew = 256;
  constexpr std::size_t kRowsForALookUp = 8;
  const std::lock_guard lock(mutex_);
  std::vector<std::uint32_t> ids;
  const auto found = by_user_.find(uid);
  if (found == by_user_.end()) return ids;
  const auto& jobs = found->second;
  if (jobs.size() > kFew && jobs.size() * kRowsForALookUp > size_) return std::nullopt;
  const auto last =
      static_cast<std::uint32_t>(std::clamp<std::int64_t>(id, 0, std::numeric_limits<std::uint32_t>::max()));
  for (auto at = jobs.upper_bound(last); at != jobs.end() && ids.size() < kFew; ++at) ids.push_back(at->first);
  return ids;
}

bool ScanQueueRows(Database& database, const QueueOwners* owners, std::optional<std::uint32_t> uid,
                   std::int64_t& after_id, const std::function<bool(const Rows&)>& visit) {
  while (const auto ids = uid && owners != nullptr ? owners->JobsAfter(*uid, after_id) : std::nullopt) {
    if (ids->empty()) return false;
    for (const std::uint32_t id : *ids) {
      Rows row = database.Query("SELECT id, family, job FROM queue WHERE id = ? AND uid = ?", after_id = id, *uid);
      if (row.Next() && !visit(row)) return true;
    }
  }
  Rows rows =
      uid ? database.Query("SELECT id, family, job FROM queue WHERE id > ? AND uid = ? ORDER BY id", after_id, *uid)
          : database.Query("SELECT id, family, job FROM queue WHERE id > ? ORDER BY id", after_id);
  while (rows.Next()) {
    after_id = rows.Integer(0);
    if (!visit(rows)) return true;
  }
  return false;
}

}  // namespace sluice
