// The smallest changes to a waiting job that would start it now.
#pragma once

#include <functional>

#include "config/config.h"

namespace sluice {

struct Alternatives {
  std::vector<std::string> partitions;
  std::vector<std::string> qos;
  std::vector<std::string> reservations;
};

// Only what `would_start` has passed is advised.
void Advise(const pb::Job& job, const Alternatives& alternatives, Time now,
            const std::function<bool(const pb::JobRequest& changes)>& would_start, pb::Diagnosis& into);

}  // namespace sluice
