#include "ctld/node_settings.h"

#include "model/text.h"

namespace sluice {

pb::NodeSettings SettingsFor(const Config& config, NodeId id) {
  const NodeConfig& node = config[id];
  pb::NodeSettings settings;
  settings.set_cluster(config.cluster_name);
  *settings.mutable_confinement() = config.confinement;
  settings.set_detect_gpus(node.detect_gpus);
  settings.set_trust_declaration(config.trust_declarations);
  settings.set_kill_wait_seconds(static_cast<std::uint32_t>(config.kill_wait.count()));
  settings.set_unkillable_seconds(static_cast<std::uint32_t>(config.unkillable_timeout.count()));
  settings.set_append_output(config.append_output);
  settings.mutable_propagated_limits()->Assign(config.propagated_limits.begin(), config.propagated_limits.end());
  settings.set_affinity(config.affinity);
  settings.set_cores(node.cores());
  settings.set_threads_per_core(node.threads_per_core);
  settings.set_node(node.name);
  settings.set_memory_megabytes(node.memory);
  settings.set_memory_percent(config.enough_memory_percent);
  settings.set_tmp_disk_megabytes(node.tmp_disk);
  settings.set_tmp_file_system(config.scratch.file_system);
  settings.set_job_tmp_dir(config.scratch.job_tmp_dir);
  *settings.mutable_private_mounts() = node.private_mounts;
  *settings.mutable_hooks() = config.hooks.on_nodes;
  if (config.mail.idle_time > Seconds{0} && !config.mail.program.empty()) {
    // Three seconds hold at least one sample of each GPU.
    const Seconds period = std::clamp(config.mail.idle_time / 6, Seconds{3}, Seconds{300});
    settings.set_activity_seconds(static_cast<std::uint32_t>(period.count()));
  }
  pb::HealthCheck& check = *settings.mutable_health_check() = config.hooks.health_check;
  if (config.hooks.spreads_health_checks) {
    check.set_offset_seconds(
        static_cast<std::uint32_t>(std::uint64_t{check.interval_seconds()} * id.value() / config.nodes.size()));
  }
  std::optional<std::uint32_t> level;
  for (auto each = config.switches.rbegin(); each != config.switches.rend(); ++each) {
    if (node.leaf_switch && Contains(each->leaves, *node.leaf_switch) &&
        std::exchange(level, each->level) != each->level)
      settings.add_switches(each->name);
  }
  for (const GresPool& pool : node.gres) {
    if (!pool.indexed) continue;
    pb::GresDevices& devices = *settings.add_devices();
    devices.set_name(pool.name);
    devices.set_type(pool.type);
    devices.set_first_index(pool.first_index);
    devices.set_count(static_cast<std::uint32_t>(pool.count));
    devices.mutable_files()->Assign(pool.files.begin(), pool.files.end());
    for (const std::vector<std::uint32_t>& cores : pool.near_cores) devices.add_near_cores(Join(cores));
  }
  return settings;
}

std::chrono::milliseconds SpreadFor(const Config& config) {
  constexpr std::chrono::milliseconds kForAHandshake{5};
  const auto spread = kForAHandshake * std::ssize(config.nodes);
  return config.node_timeout > Seconds{0} ? std::min<std::chrono::milliseconds>(spread, config.node_timeout / 4)
                                          : spread;
}

}  // namespace sluice
