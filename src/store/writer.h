#pragma once

#include <span>

#include "proto/store.pb.h"
#include "store/checkpointer.h"
#include "store/contents.h"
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

  // `shortcuts` are of use from the first Load on.
  explicit StoreWriter(const std::string& path, Mirror* mirror = nullptr, Shortcuts* shortcuts = nullptr);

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
  void NoteArrivals(std::span<const pb::Batch> batches);
  void NoteEnds(std::span<const pb::Batch> batches);

  Database database_;
  Checkpointer checkpointer_;
  Contents contents_{database_};
  Mirror* const mirror_;
  Shortcuts* const shortcuts_;
};

}  // namespace sluice
