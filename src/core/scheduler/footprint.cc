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

}  // namespace sluice
