#include "core/nodes/node_use.h"

#include <bit>

namespace sluice {
namespace {

// A share may date from before the node's line was changed, so whatever no longer exists is passed over.
void Mark(NodeUse& use, const NodeConfig& node, const pb::Share& share, bool held) {
  for (const std::uint32_t core : share.cores()) {
    if (core >= node.cores() || use.cores[core] == held) continue;
    use.cores[core] = held;
    use.core_count = held ? use.core_count + 1 : use.core_count - 1;
  }
  use.memory = held ? use.memory + share.memory_megabytes() : use.memory - share.memory_megabytes();
  for (const pb::GresShare& gres : share.gres()) {
    use.pools.resize(node.gres.size());
    for (std::size_t position = 0; position < node.gres.size(); ++position) {
      const GresPool& pool = node.gres[position];
      if (pool.name != gres.name()) continue;
      std::uint64_t devices = 0;
      for (const std::uint32_t index : gres.indexes()) {
        if (pool.indexed && index - pool.first_index < pool.count)
          devices |= std::uint64_t{1} << (index - pool.first_index);
      }
      const std::uint64_t counted = pool.type == gres.type() ? gres.count() : 0;
      const std::uint64_t count = pool.indexed ? static_cast<std::uint64_t>(std::popcount(devices)) : counted;
      NodeUse::Pool& used = use.pools[position];
      used.devices = held ? used.devices | devices : used.devices & ~devices;
      used.count = held ? used.count + count : used.count - count;
    }
  }
}

}  // namespace

void NodeUse::Add(const NodeConfig& node, const pb::Share& share) { Mark(*this, node, share, true); }
void NodeUse::Remove(const NodeConfig& node, const pb::Share& share) { Mark(*this, node, share, false); }

}  // namespace sluice
