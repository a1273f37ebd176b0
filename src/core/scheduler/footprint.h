// A job's size in a few numbers, by which those that cannot start are passed over without being read.
#pragma once

#include <array>
#include <cstdint>

#include "core/nodes/node_use.h"
#include "core/scheduler/demand.h"

namespace sluice {

// The least that a job needs. If the room does not admit its footprint it cannot start; if it does, only placement can
// tell.
struct Footprint {
  enum Dimension {
    kCpusOnANode,
    kMemoryOnANode,
    kGpusOnANode,
    kNodes,
    kEmptyNodes,
    kCpus,
    kMemory,
    kGpus,
    kMinutes,
    kDimensions
  };

  bool Within(const Footprint& room) const { return std::ranges::equal(amounts, room.amounts, std::less_equal{}); }
  void Set(Dimension dimension, std::uint64_t amount);
  std::uint32_t operator[](Dimension dimension) const { return amounts[dimension]; }

  std::array<std::uint32_t, kDimensions> amounts{};
};

Footprint FootprintOf(const Config& config, const pb::Job& job, const Demand& demand);

}  // namespace sluice
