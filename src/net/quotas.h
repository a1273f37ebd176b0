// Bounds what each user's connections can make a daemon hold.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <unordered_map>

#include <utility>
#include "model/limits.h"

namespace sluice {

// Any thread may call it.
class Quotas : public std::enable_shared_from_this<Quotas> {
 public:
  static constexpr int kConnections = 2048;
  static constexpr std::size_t kBytes = kMaxReplyBytes;

  // One connection, and the largest message that it has carried.
  class Claim {
   public:
    Claim(std::shared_ptr<Quotas> quotas, std::uint32_t uid) : quotas_(std::move(quotas)), uid_(uid) {}
    Claim(const Claim&) = delete;
    ~Claim() {
      const std::lock_guard lock(quotas_->mutex_);
      Use& use = quotas_->by_user_[uid_];
      use.bytes -= bytes_;
      if (--use.connections == 0) quotas_->by_user_.erase(uid_);
    }

    bool Cover(std::size_t bytes) {
      constexpr std::size_t kAlwaysAllowed = 16 * kKiB;
      if (bytes <= std::max(bytes_, kAlwaysAllowed)) return true;
      const std::lock_guard lock(quotas_->mutex_);
      Use& use = quotas_->by_user_[uid_];
      was_refused_ = use.bytes - bytes_ + bytes > kBytes;
      if (!was_refused_) use.bytes += bytes - std::exchange(bytes_, bytes);
      return !was_refused_;
    }
    bool was_refused() const { return was_refused_; }

   private:
    const std::shared_ptr<Quotas> quotas_;
    const std::uint32_t uid_;
    std::size_t bytes_ = 0;
    bool was_refused_ = false;
  };

  // Null if the user has too many.
  std::shared_ptr<Claim> Open(std::uint32_t uid) {
    const std::lock_guard lock(mutex_);
    Use& use = by_user_[uid];
    if (use.connections == kConnections) return nullptr;
    ++use.connections;
    return std::make_shared<Claim>(shared_from_this(), uid);
  }

 private:
  struct Use {
    int connections = 0;
    std::size_t bytes = 0;
  };

  std::mutex mutex_;
  std::unordered_map<std::uint32_t, Use> by_user_;
};

}  // namespace sluice
