// How much of one job fits on one node, and which cores and devices it gets there.
#pragma once

#include <optional>

#include "core/nodes/node_use.h"
#include "core/scheduler/demand.h"

namespace sluice {

// The filters that a node passes through, in order.
enum class Misfit { kUnavailable, kExcluded, kFeatures, kShape, kTmpDisk, kSharing, kGres, kCpus, kMemory, kCount };

// The part of a job that lands on one node.
struct Portion {
  std::uint32_t tasks = 0;
  std::uint32_t job_gpus = 0;  // Of those that are counted for the whole job.
};

// Whether it matters to the job which cores it gets, or who its neighbours are. Counts alone cannot keep room for it.
bool IsChoosy(const Demand& demand);

class NodeFit {
 public:
  NodeFit(const Config& config, const NodeConfig& node, const NodeLoad& load, const Demand& demand)
      : config_(config), node_(node), load_(load), demand_(demand) {}

  static Portion Least(const Demand& demand);

  // The largest portion that fits and that the job could use, or why even the least does not.
  Result<Portion, Misfit> Most() const;
  bool Fits(Portion portion) const { return !CheckNode() && Try(portion); }
  // `portion` must fit.
  pb::Share Take(Portion portion) const;

 private:
  struct PoolPick {
    std::uint64_t count = 0;
    std::uint64_t devices = 0;  // A bit for each.
  };
  struct Pick {
    std::vector<PoolPick> pools;
    std::uint64_t gpus = 0;
    std::uint32_t tasks = 0;
    std::uint64_t cores = 0;
    Megabytes memory = 0;
  };

  std::optional<Misfit> CheckNode() const;
  Result<Pick, Misfit> Try(Portion portion) const;
  bool PickGres(const Gres& wanted, std::uint64_t count, Pick& pick) const;
  std::uint64_t FreeIn(std::size_t pool) const;
  bool IsFree(std::size_t pool, std::uint32_t device) const;
  Megabytes FreeMemory() const;
  std::uint32_t ThreadsUsed() const;
  std::uint64_t CoresFor(std::uint64_t tasks) const;
  std::uint32_t CoreAllowance() const;
  std::vector<std::uint32_t> UsableCores(const Pick& pick) const;

  const Config& config_;
  const NodeConfig& node_;
  const NodeLoad& load_;
  const Demand& demand_;
};

}  // namespace sluice
