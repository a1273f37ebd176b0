#include "core/scheduler/footprint.h"

#include <limits>

namespace sluice {

void Footprint::Set(Dimension dimension, std::uint64_t amount) {
  amounts[dimension] =
      static_cast<std::uint32_t>(std::min<std::uint64_t>(amount, std::numeric_limits<std::uint32_t>::max()));
}

Footprint FootprintOf(const Config& config, const pb::Job& job, const Demand& demand) {
  Footprint footprint;
  footprint.Set(Footprint::kCpusOnANode, demand.LeastCpusPerNode());
  footprint.Set(Footprint::kMemoryOnANode, config.memory_is_consumable ? demand.LeastMemoryPerNode() : 0);
  footprint.Set(Footprint::kGpusOnANode, demand.LeastGpusPerNode());
  footprint.Set(Footprint::kNodes, demand.min_nodes);
  const bool all_memory = config.memory_is_consumable && demand.memory.megabytes() == 0;
  footprint.Set(Footprint::kEmptyNodes,
                demand.sharing == pb::Resources::EXCLUSIVE || all_memory ? demand.min_nodes : 0);
  const Tres whole = EstimateTres(config, demand);
  footprint.Set(Footprint::kCpus, whole.cpus);
  footprint.Set(Footprint::kMemory, whole.memory);
  if (const auto gpus = whole.gres.find("gres/gpu"); gpus != whole.gres.end())
    footprint.Set(Footprint::kGpus, gpus->second);
  footprint.Set(Footprint::kMinutes, job.request().deadline() != 0 ? 1 : demand.least_time.minutes());
  return footprint;
}

void Widen(Footprint& room, const NodeConfig& node, const Counts& taken) {
  const auto left = [](std::uint64_t all, std::int64_t used) {
    return all - std::min(all, static_cast<std::uint64_t>(used));
  };
  const auto raise = [&](Footprint::Dimension dimension, std::uint64_t amount) {
    room.Set(dimension, std::max<std::uint64_t>(room[dimension], amount));
  };
  const std::uint64_t cpus = left(node.cores(), taken.cores) * node.cpus_per_core();
  if (cpus == 0) return;
  std::uint64_t gpus = 0;
  for (std::size_t position = 0; position < node.gres.size(); ++position) {
    if (node.gres[position].name == kGpu) gpus += left(node.gres[position].count, taken.pool(position));
  }
  raise(Footprint::kCpusOnANode, cpus);
  raise(Footprint::kMemoryOnANode, left(node.usable_memory(), taken.memory));
  raise(Footprint::kGpusOnANode, gpus);
  raise(Footprint::kNodes, room[Footprint::kNodes] + 1);
  raise(Footprint::kEmptyNodes, room[Footprint::kEmptyNodes] + (taken.cores == 0 ? 1 : 0));
  raise(Footprint::kCpus, room[Footprint::kCpus] + cpus);
  raise(Footprint::kGpus, room[Footprint::kGpus] + gpus);
  raise(Footprint::kMemory, kMaxMegabytes);  // A job's total is only an estimate.
}

}  // namespace sluice
