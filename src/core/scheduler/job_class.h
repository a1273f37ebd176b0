// Jobs of one class are alike in all that decides their order, but age, and may use the same nodes.
#pragma once

#include <string>

#include "core/accounts/terms.h"
#include "core/scheduler/footprint.h"

namespace sluice {

struct ClassKey {
  Party party;
  std::uint32_t set_priority;  // Unless it is 0.
  double own_priority;
  std::string node_choice;
  std::uint32_t reservation = 0;

  bool operator==(const ClassKey&) const = default;
  struct Hash {
    std::size_t operator()(const ClassKey& key) const;
  };
};

// All of a request that PossibleNodes, and the room on those nodes, depend on.
std::string NodeChoiceOf(const pb::Resources& asked);

// A job this large was found to break a limit on the nodes that it could have had, though not by what it asked for.
struct Overrun {
  Footprint footprint;
  std::string reason;
};

}  // namespace sluice
