#include "store/key_filter.h"

#include <fmt/core.h>

namespace sluice {
namespace {

constexpr std::int64_t kSecondsBehind = 1;
constexpr std::int64_t kSecondsAhead = 30;

std::uint32_t HashOf(std::string_view key) { return static_cast<std::uint32_t>(std::hash<std::string_view>()(key)); }

}  // namespace

void KeyFilter::Renew(Database& database, std::int64_t now) {
  if (now >= renewed_ && now < renewed_ + kSecondsAhead / 2) return;
  std::string first = fmt::format("{:08x}", now - kSecondsBehind);
  std::string end = fmt::format("{:08x}", now + kSecondsAhead);
  absl::btree_set<std::uint32_t> hashes;
  for (Rows rows = database.Query("SELECT key FROM submissions WHERE key >= ? AND key < ?", first, end); rows.Next();)
    hashes.insert(HashOf(rows.Bytes(0)));
  const std::lock_guard lock(mutex_);
  renewed_ = now;
  first_.swap(first);
  end_.swap(end);
  hashes_.swap(hashes);
}

void KeyFilter::Enter(const std::string& key) {
  const std::lock_guard lock(mutex_);
  if (Covers(key)) hashes_.insert(HashOf(key));
}

bool KeyFilter::MayHave(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  return !Covers(key) || hashes_.contains(HashOf(key));
}

}  // namespace sluice
