// Fair Tree. Siblings are ranked by their shares over their usage, and a difference higher in the tree always decides.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "proto/accounts.pb.h"

namespace sluice {

struct FairShare {
  double shares = 0;  // Its part of its siblings' shares, and of its parent's usage.
  double usage = 0;
  double level = 0;   // The one over the other.
  double factor = 0;  // For a user: their rank, over the number of users.
};

// One result for each association. An account's usage includes that of all beneath it.
std::vector<FairShare> RankByFairTree(std::span<const pb::Association* const> associations,
                                      const std::function<double(const pb::Association&)>& usage_of);

}  // namespace sluice
