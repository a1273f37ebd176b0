// A job's request made ready for placement in one partition: parsed, with defaults applied and counts reconciled.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "config/config.h"
#include "core/tres.h"
#include "model/constraint.h"
#include "model/gres.h"
#include "model/refusal.h"

namespace sluice {

// Those of them that the job's QoS does not lift.
struct PartitionLimits {
  TimeLimit max_time = TimeLimit::Unlimited();
  std::uint32_t min_nodes = 0;
  std::uint32_t max_nodes = kMaxCount;
};

// How a job stands to the reservations.
struct Lane {
  std::uint32_t reservation = 0;  // The one that it may use.
  bool confined = false;          // It may use nothing else.
  friend auto operator<=>(const Lane&, const Lane&) = default;
};

struct Demand {
  std::uint64_t LeastTasks() const;
  std::uint64_t LeastCpus() const;
  std::uint64_t LeastCpusPerNode() const;
  std::uint64_t LeastGpusPerNode() const;
  Megabytes LeastMemoryPerNode() const;  // 0 if it takes whatever the node has.

  PartitionId partition;
  std::uint32_t uid = 0;
  PartitionLimits limits;
  TimeLimit time_limit = TimeLimit::Unlimited();
  TimeLimit least_time = TimeLimit::Unlimited();  // What it may be cut to, so that it starts sooner.

  std::uint32_t min_nodes = 1;
  std::uint32_t max_nodes = 1;
  bool wants_most_nodes = false;
  std::optional<std::uint32_t> tasks;  // Unset if it follows from the nodes or the GPUs.
  std::uint32_t min_tasks_per_node = 1;
  std::uint32_t max_tasks_per_node = kMaxCount;
  std::optional<std::uint32_t> tasks_per_socket;
  std::optional<std::uint32_t> tasks_per_core;
  std::uint32_t tasks_per_job_gpu = 0;

  std::uint32_t cpus_per_task = 1;
  std::uint32_t cpus_per_gpu = 0;
  std::uint32_t min_cpus_per_node = 1;
  std::optional<std::uint32_t> threads_per_core;
  std::uint32_t sockets_per_node = 1;
  std::uint32_t cores_per_socket = 1;
  bool overcommit = false;
  pb::Resources::Sharing sharing = pb::Resources::SHARED;
  pb::Memory memory;
  Megabytes tmp_disk = 0;

  std::vector<Gres> gres_per_node;
  std::vector<Gres> gpus_per_task;
  std::optional<Gres> gpus_per_job;
  bool enforce_binding = false;

  Constraint constraint;
  std::optional<Constraint> preference;
  std::vector<NodeId> required;  // These three are in order.
  std::vector<NodeId> only;      // Where more nodes are named than are wanted.
  std::vector<NodeId> excluded;

  std::vector<Gres> licences;
  std::uint32_t jobs_per_core = 1;
  std::uint32_t most_switches = kMaxCount;  // It holds out for that until `switch_wait_end`.
  Time switch_wait_end;

  // These are for the scheduler to fill in.
  Lane lane;
  Seconds expected_length = Seconds::max();
};

OrRefusal<Demand> MakeDemand(const Config& config, const pb::Job& job, PartitionId partition);

bool SharesCores(const pb::Job& job, const PartitionConfig& partition);
// As its share of the licence desk.
pb::Share LicenceShare(std::span<const Gres> licences);

// What listings show for a job that has not been placed.
pb::JobSize EstimateSize(const Config& config, const Demand& demand);
Tres EstimateTres(const Config& config, const Demand& demand);

}  // namespace sluice
