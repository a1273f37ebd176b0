#include "core/scheduler/priority.h"

#include <algorithm>

namespace sluice {

Priorities::Priorities(const Config& config, const std::map<std::string, pb::Qos>& qos)
    : by_partition_(config.partitions.size()), max_age_(std::max(config.max_age, Seconds{1})) {
  if (!config.multifactor) {
    base_ = 4'294'901'759;  // Where Slurm's first-in, first-out priorities start.
    return;
  }
  age_weight_ = config.age_weight;
  // Each factor is scaled so that its largest value earns the whole weight.
  std::uint32_t top_partition = 1;
  for (const PartitionConfig& partition : config.partitions)
    top_partition = std::max(top_partition, partition.priority_factor);
  std::ranges::transform(config.partitions, by_partition_.begin(), [&](const PartitionConfig& partition) {
    return static_cast<double>(config.partition_weight) * partition.priority_factor / top_partition;
  });
  std::uint32_t top_qos = 1;
  for (const auto& [name, record] : qos) top_qos = std::max(top_qos, record.priority());
  for (const auto& [name, record] : qos)
    by_qos_[name] = static_cast<double>(config.qos_weight) * record.priority() / top_qos;
}

std::int64_t Priorities::Fixed(PartitionId partition, const std::string& qos, std::int32_t nice) const {
  const auto of_qos = by_qos_.find(qos);
  return static_cast<std::int64_t>(base_ + by_partition_[partition.value()] +
                                   (of_qos == by_qos_.end() ? 0 : of_qos->second)) -
         nice;
}

std::int64_t Priorities::ForAge(Seconds age) const {
  const Seconds counted = std::clamp(age, Seconds{0}, max_age_);
  return static_cast<std::int64_t>(age_weight_ * static_cast<double>(counted.count()) /
                                   static_cast<double>(max_age_.count()));
}

}  // namespace sluice
