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
  std::size_t party_hash = PartyHash()(party);  // It settles most comparisons, and spares them the text.

  // A double has no strong order of its own, and these are never NaN.
  bool operator<(const ClassKey& other) const {
    if (party_hash != other.party_hash) return party_hash < other.party_hash;
    return std::tie(party, set_priority, own_priority, node_choice, reservation) <
           std::tie(other.party, other.set_priority, other.own_priority, other.node_choice, other.reservation);
  }
};

// All of a request that PossibleNodes, and the room on those nodes, depend on.
std::string NodeChoiceOf(const pb::Resources& asked);

// A job this large was found to break a limit on the nodes that it could have had, though not by what it asked for.
struct Overrun {
  Footprint footprint;
  std::string reason;
};

}  // namespace sluice
