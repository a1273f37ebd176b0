// The jobs that have not ended. Each is kept as the bytes that the store has, which is a fraction of the size of a
// parsed message and leaves only one definition of a job.
#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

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
    job.ParseFromString(found->second);
    return job;
  }

  // The highest first.
  std::vector<JobId> Ids() const {
    std::vector<JobId> ids;
    for (const auto& [id, packed] : packed_) ids.push_back(id);
    std::ranges::sort(ids, std::greater{});
    return ids;
  }

  void Put(JobId id, std::string packed) { packed_.insert_or_assign(id, std::move(packed)); }
  void Erase(JobId id) { packed_.erase(id); }

 private:
  std::unordered_map<JobId, std::string> packed_;
};

}  // namespace sluice
