// Priority is worked out when it is compared or shown, and never stored.
#pragma once

#include <map>
#include <string>

#include "config/config.h"
#include "proto/accounts.pb.h"

namespace sluice {

// Immutable, so that readers can share it.
class Priorities {
 public:
  Priorities(const Config& config, const std::map<std::string, pb::Qos>& qos);

  // The part that does not change while a job waits. It may be negative.
  std::int64_t Fixed(PartitionId partition, const std::string& qos, std::int32_t nice) const;
  std::int64_t ForAge(Seconds age) const;
  bool ages() const { return age_weight_ > 0; }

 private:
  std::vector<double> by_partition_;
  std::map<std::string, double> by_qos_;
  double base_ = 0;
  double age_weight_ = 0;
  Seconds max_age_;
};

}  // namespace sluice
