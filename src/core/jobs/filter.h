#pragma once

#include <unordered_set>

#include "proto/command.pb.h"

namespace sluice {

// A JobFilter made ready to test many jobs. Ids are left to the caller, who looks them up.
class JobMatcher {
 public:
  explicit JobMatcher(const pb::JobFilter& filter);
  bool operator()(const pb::Job& job) const;

 private:
  using Names = std::unordered_set<std::string>;

  bool HasWantedLicence(const pb::Job& job) const;

  std::unordered_set<std::uint32_t> uids_;
  std::unordered_set<int> states_;
  Names partitions_;
  Names accounts_;
  Names qos_;
  Names names_;
  Names nodes_;
  Names reservations_;
  Names licences_;
};

}  // namespace sluice
