#include "store/committer.h"

namespace sluice {

Committer::Committer(StoreWriter& writer, std::function<void(const Error&)> on_failure)
    : writer_(writer), on_failure_(std::move(on_failure)), thread_([this] { Loop(); }) {}

Committer::~Committer() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

void Committer::Add(pb::Batch batch, Then then) {
  {
    const std::lock_guard lock(mutex_);
    if (batch.number() != 0) batches_.push_back(std::move(batch));
    thens_.push_back(std::move(then));
  }
  changed_.notify_all();
}

pb::StoredState Committer::Recover() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return !busy_ && thens_.empty(); });
  health_ = Ok{};
  return writer_.Load();
}

void Committer::Loop() {
  std::unique_lock lock(mutex_);
  while (true) {
    changed_.wait(lock, [this] { return stopping_ || !thens_.empty(); });
    if (thens_.empty()) return;
    busy_ = true;
    {
      const std::vector<pb::Batch> batches = std::exchange(batches_, {});
      const std::vector<Then> thens = std::exchange(thens_, {});
      lock.unlock();
      if (health_ && !batches.empty()) health_ = Write(batches);
      for (const Then& then : thens) then(health_);
    }
    lock.lock();
    busy_ = false;
    changed_.notify_all();
  }
}

Status Committer::Write(std::span<const pb::Batch> batches) {
  try {
    writer_.Commit(batches);
    return Ok{};
  } catch (const StoreError& failure) {
    const Error error{failure.what()};
    on_failure_(error);
    return error;
  }
}

}  // namespace sluice
