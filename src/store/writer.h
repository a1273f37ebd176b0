#pragma once

#include <span>

#include "proto/store.pb.h"
#include "store/sqlite.h"

namespace sluice {

// The store's one writing connection.
class StoreWriter {
 public:
  explicit StoreWriter(const std::string& path);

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
};

}  // namespace sluice
