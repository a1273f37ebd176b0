// Group commit: a thread that writes, in one transaction, all the batches that gathered during the one before.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "model/result.h"
#include "store/writer.h"

namespace sluice {

class Committer {
 public:
  // Runs on the commit thread, in order, once its batch and all before it are durable or have failed.
  using Then = std::function<void(const Status& stored)>;

  // `on_failure` runs on the commit thread too. From then until Recover, every batch fails unwritten, since it may
  // build on one that was lost.
  Committer(StoreWriter& writer, std::function<void(const Error&)> on_failure);
  ~Committer();

  void Add(pb::Batch batch, Then then);
  // Waits for the batches in hand to fail, and returns what is really stored. No batch may be added meanwhile.
  pb::StoredState Recover();

 private:
  void Loop();
  Status Write(std::span<const pb::Batch> batches);

  StoreWriter& writer_;
  const std::function<void(const Error&)> on_failure_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<pb::Batch> batches_;
  std::vector<Then> thens_;
  bool busy_ = false;
  bool stopping_ = false;
  Status health_;  // Belongs to the commit thread while it is busy.
  std::thread thread_;
};

}  // namespace sluice
