// What this machine has, and how it is doing.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/result.h"
#include "model/sizes.h"
#include "proto/node.pb.h"

namespace sluice {

// The part of the machine that this process is allowed to use.
struct Topology {
  static Result<Topology> Discover();

  // The kernel's numbers for a job's cores. A node that declares more than it has shares the real ones out in turn.
  std::vector<std::uint32_t> CpusOf(const pb::Share& share, const pb::NodeSettings& settings) const;
  // As the rest of a NodeName line.
  std::string Describe() const;

  std::uint32_t sockets = 1;
  std::vector<std::vector<std::uint32_t>> cores;  // Socket by socket, each with its threads.
  Megabytes memory = 0;
};

pb::Machine DescribeMachine();
pb::Load MeasureLoad();

}  // namespace sluice
