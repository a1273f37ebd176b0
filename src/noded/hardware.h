// What this machine has, and how it is doing.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "model/result.h"
#include "model/sizes.h"
#include "proto/spool.pb.h"

namespace sluice {

// The part of the machine that this process is allowed to use.
struct Topology {
  struct Core {
    std::vector<std::uint32_t> threads;  // As the kernel numbers them.
    std::uint32_t socket = 0;
    std::uint32_t memory_node = 0;
  };

  static Result<Topology> Discover();

  // Fills in the spec's CPUs. A node that declares more cores than it has shares the real ones out in turn.
  void Grant(const pb::Share& share, const pb::NodeSettings& settings, pb::AttemptSpec& spec) const;
  // As the rest of a NodeName line.
  std::string Describe() const;

  std::uint32_t sockets = 1;
  std::vector<Core> cores;  // Socket by socket.
  Megabytes memory = 0;
};

// Where it has less memory or disk than is declared, each with the figures.
std::vector<std::string> ShortfallsOf(const Topology& topology, const pb::NodeSettings& settings);

pb::Machine DescribeMachine();
pb::Load MeasureLoad();

}  // namespace sluice
