#include "core/nodes/node_use.h"

#include <bit>

#include "model/gres.h"
#include "model/text.h"

namespace sluice {

bool Counts::ExceedsAnyOf(const Counts& other) const {
  for (std::size_t position = 0; position < std::max(pools.size(), other.pools.size()); ++position) {
    if (pool(position) > other.pool(position)) return true;
  }
  return cores > other.cores || promised_cores > other.promised_cores || memory > other.memory;
}

bool Counts::FitsBeside(const Counts& taken, const NodeConfig& node, const Config& config) const {
  const auto fits = [](std::int64_t own, std::int64_t others, std::uint64_t all) {
    return own == 0 || std::cmp_less_equal(own + others, all);
  };
  for (std::size_t position = 0; position < pools.size(); ++position) {
    if (!fits(pools[position], taken.pool(position), node.gres[position].count)) return false;
  }
  return fits(cores, taken.cores, node.cores()) &&
         (!config.memory_is_consumable || fits(memory, taken.memory, node.usable_memory()));
}

// A share may date from before the node's line was changed, so whatever no longer exists is passed over.
void NodeUse::Add(const NodeConfig& node, const pb::Share& share, bool with_cores) {
  for (const std::uint32_t core : share.cores()) {
    if (!with_cores || core >= node.cores() || cores[core]) continue;
    cores.set(core);
    ++counts.cores;
  }
  counts.memory += static_cast<std::int64_t>(share.memory_megabytes());
  for (const pb::GresShare& gres : share.gres()) {
    counts.pools.resize(node.gres.size());
    devices.resize(node.gres.size());
    for (std::size_t position = 0; position < node.gres.size(); ++position) {
      const GresPool& pool = node.gres[position];
      std::int64_t& count = counts.pools[position];
      if (pool.on_gpu && gres.name() == kGpu && Contains(gres.indexes(), *pool.on_gpu))
        count = static_cast<std::int64_t>(pool.count);
      if (pool.name != gres.name()) continue;
      if (pool.indexed) {
        for (const std::uint32_t index : gres.indexes()) {
          if (index - pool.first_index < pool.count)
            devices[position] |= std::uint64_t{1} << (index - pool.first_index);
        }
        count = std::popcount(devices[position]);
      } else if (pool.on_gpu ? pool.on_gpu == gres.on_gpu() : pool.type == gres.type()) {
        count += static_cast<std::int64_t>(gres.count());
      }
    }
  }
}

Counts CountsOf(const NodeConfig& node, const pb::Share& share) {
  NodeUse use;
  use.Add(node, share);
  return std::move(use.counts);
}

}  // namespace sluice
