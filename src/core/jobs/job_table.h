// The jobs that have not ended. Each is kept as the bytes that the store has, which is a fraction of the size of a
// parsed message and leaves only one definition of a job.
#pragma once

#include <absl/container/btree_map.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string_view>

#include "model/ids.h"
#include "proto/job.pb.h"

namespace sluice {

class JobTable {
 public:
  std::size_t size() const { return packed_.size(); }

  std::optional<pb::Job> Find(JobId id) const {
    const auto found = packed_.find(id);
    if (found == packed_.end()) return std::nullopt;
    pb::Job job;
    job.ParseFromArray(found->second.bytes.get(), static_cast<int>(found->second.size));
    return job;
  }

  std::optional<JobId> IdAfter(JobId id) const {
    const auto next = packed_.upper_bound(id);
    return next == packed_.end() ? std::nullopt : std::optional(next->first);
  }

  void Put(JobId id, std::string_view bytes) {
    Packed packed{std::make_unique_for_overwrite<char[]>(bytes.size()), bytes.size()};
    std::ranges::copy(bytes, packed.bytes.get());
    packed_.insert_or_assign(packed_.end(), id, std::move(packed));
  }
  void Erase(JobId id) { packed_.erase(id); }

 private:
  struct Packed {
    std::unique_ptr<char[]> bytes;
    std::size_t size;
  };

  absl::btree_map<JobId, Packed> packed_;  // Not hashed: growing a table of a million would hold the core up.
};

}  // namespace sluice
