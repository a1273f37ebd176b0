#include "core/scheduler/job_class.h"

namespace sluice {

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
