#pragma once

#include <span>

#include "proto/store.pb.h"
#include "store/checkpointer.h"
#include "store/reader.h"

namespace sluice {

// The store's one writing connection.
class StoreWriter {
 public:
  // Another place that must have each commit first.
  class Mirror {
   public:
    virtual ~Mirror() = default;
    // It returns only if it has them for good.
    virtual void Append(std::span<const pb::Batch> batches) = 0;
    // A commit has failed that it may have, so no one can be told that nothing was written.
    [[noreturn]] virtual void Resign(const std::string& why) = 0;
  };

  explicit StoreWriter(const std::string& path, Mirror* mirror = nullptr);

  // Serialised, and empty in a new store.
  std::string Counters();

  // For the thread that commits, between commits. Unlike a reader of its own, it keeps its cache.
  StoreReader reader() { return StoreReader(database_); }

  pb::StoredState Load();
  // All in one transaction, which is on the disk when this returns. If it throws, nothing was written.
  void Commit(std::span<const pb::Batch> batches);

 private:
  void Apply(const pb::Batch& batch);
  void Apply(const pb::Upkeep& upkeep);
  void BackdateCapacity(std::int64_t since);
  void DropSubmissionIfUnused(std::uint32_t id);
  std::int64_t Intern(const std::string& digest, const std::string& bytes);

  Database database_;
  Checkpointer checkpointer_;
  Mirror* const mirror_;
};

}  // namespace sluice
