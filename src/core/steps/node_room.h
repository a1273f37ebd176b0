// What a step needs of each node, and what its job has left there.
#pragma once

#include <optional>
#include <vector>

#include "config/config.h"
#include "model/gres.h"
#include "model/refusal.h"
#include "proto/step.pb.h"

namespace sluice {

struct StepNeeds {
  bool exact = false;
  bool overcommit = false;
  bool counts_memory = true;
  std::uint32_t cpus_per_task = 1;
  std::uint32_t threads_per_core = kMaxCount;
  std::uint32_t most_tasks_per_node = kMaxCount;
  pb::Memory memory;  // 0 a node means the job's, without keeping it from other steps.
  bool all_memory = false;
  // With none of these three, it gets all of the job's GPUs.
  std::optional<Gres> node_gpus;
  std::optional<Gres> step_gpus;
  std::optional<Gres> task_gpus;
};

OrRefusal<StepNeeds> NeedsOf(const Config& config, const pb::Job& job, const pb::StepRequest& request);

class NodeRoom {
 public:
  NodeRoom(const NodeConfig& node, const pb::Share& of_job);

  const pb::Share& of_job() const { return *of_job_; }
  void Occupy(const pb::StepShare& held);

  // At least one, or else the refusal says what is lacking.
  OrRefusal<std::uint32_t> MostTasks(const StepNeeds& needs) const;
  std::uint64_t FreeGpus(const std::string& type) const;
  // `step_gpus` is this node's part of StepNeeds::step_gpus. The ranks are left to the caller.
  pb::StepShare Take(const StepNeeds& needs, std::uint32_t tasks, std::uint64_t step_gpus) const;

 private:
  struct Card {
    std::string type;
    std::uint32_t index;
    bool free = true;
  };

  std::uint32_t SlotsPerCore() const {
    return of_job_->usable_cpus() / static_cast<std::uint32_t>(of_job_->cores_size());
  }
  std::vector<std::uint32_t> FreeSlots(const StepNeeds& needs) const;
  std::vector<Card> PickGpus(const StepNeeds& needs, std::uint32_t tasks, std::uint64_t step_gpus) const;
  bool IsNear(std::uint32_t slot, const Card& card) const;

  const NodeConfig* node_;
  const pb::Share* of_job_;
  std::vector<bool> taken_;  // By slot.
  std::vector<Card> cards_;
  Megabytes free_memory_;
};

}  // namespace sluice
