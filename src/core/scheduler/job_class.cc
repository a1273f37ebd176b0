#include "core/scheduler/job_class.h"

namespace sluice {

std::size_t ClassKey::Hash::operator()(const ClassKey& key) const {
  std::size_t hash = PartyHash()(key.party);
  for (const std::size_t part : {std::hash<std::string>()(key.node_choice), std::hash<double>()(key.own_priority),
                                 std::size_t{key.set_priority}, std::size_t{key.reservation}})
    hash = hash * 31 + part;
  return hash;
}

std::string NodeChoiceOf(const pb::Resources& asked) {
  pb::Resources choice;
  if (asked.required_nodes().empty()) {
    choice.set_gres(asked.gres());
    choice.set_gpus(asked.gpus());
    choice.set_gpus_per_node(asked.gpus_per_node());
    choice.set_gpus_per_task(asked.gpus_per_task());
    choice.set_gpus_per_socket(asked.gpus_per_socket());
    if (asked.has_tasks_per_gpu()) choice.set_tasks_per_gpu(1);
    choice.set_constraint(asked.constraint());
    choice.set_prefer(asked.prefer());
    choice.set_excluded_nodes(asked.excluded_nodes());
    choice.set_licences(asked.licences());
    choice.set_oversubscribe(asked.oversubscribe());
  } else {
    choice = asked;  // Whether other nodes may be added depends on its size.
    choice.clear_memory();
    choice.clear_cpus_per_task();
  }
  return choice.SerializeAsString();
}

}  // namespace sluice
