#include "ctld/cluster_listing.h"

#include <fmt/core.h>

#include "core/jobs/admission.h"
#include "model/hostlist.h"
#include "model/text.h"
#include "model/version.h"

namespace sluice {
namespace {

void Add(google::protobuf::RepeatedPtrField<pb::Setting>& settings, std::string key, std::string value) {
  pb::Setting& setting = *settings.Add();
  setting.set_key(std::move(key));
  setting.set_value(std::move(value));
}

void DescribeGres(const NodeConfig& node, std::span<const NodeUse::Pool> pools, pb::NodeInfo& info, Tres& allocated) {
  std::vector<std::string> declared;
  std::vector<std::string> used;
  for (std::size_t position = 0; position < node.gres.size(); ++position) {
    const GresPool& pool = node.gres[position];
    const NodeUse::Pool use = position < pools.size() ? pools[position] : NodeUse::Pool{};
    allocated.AddGres(pool.name, pool.type, use.count);
    declared.push_back(FormatGres(pool.name, pool.type, pool.count));
    used.push_back(FormatGres(pool.name, pool.type, use.count));
    if (!pool.indexed) continue;
    std::vector<std::uint32_t> indexes;
    for (std::uint32_t device = 0; device < pool.count; ++device) {
      if (((use.devices >> device) & 1) != 0) indexes.push_back(pool.first_index + device);
    }
    used.back() += fmt::format("(IDX:{})", indexes.empty() ? "N/A" : FoldNumbers(indexes));
  }
  info.set_gres(Join(declared));
  info.set_gres_used(Join(used));
}

pb::NodeInfo DescribeNode(const Config& config, const NodeConfig& node, NodeSnapshot snapshot) {
  pb::NodeInfo info = std::move(snapshot.info);
  info.mutable_record()->clear_incarnation();
  info.mutable_record()->clear_link_address();
  info.set_address(node.address);
  info.set_host_name(node.host_name);
  info.set_boards(node.boards);
  info.set_sockets(node.sockets);
  info.set_cores_per_socket(node.cores_per_socket);
  info.set_threads_per_core(node.threads_per_core);
  info.set_cpus(node.cpus);
  info.set_memory_megabytes(node.memory);
  info.set_tmp_disk_megabytes(node.tmp_disk);
  info.set_weight(node.weight);
  info.set_features(Join(node.features));

  Tres allocated{.cpus = info.allocated_cpus(), .memory = info.allocated_megabytes()};
  DescribeGres(node, snapshot.pools, info, allocated);
  info.set_allocated_tres(FormatTres(allocated, 0, config));
  Tres whole;
  whole.Add(node);
  whole.nodes = 0;
  info.set_tres(FormatTres(whole, BillingOf(node, config), config));
  for (const PartitionId partition : node.partitions) info.add_partitions(config[partition].name);
  return info;
}

// The key for a memory setting says what it is counted by.
std::pair<std::string, std::string> DescribeMemory(std::string_view prefix, const std::optional<pb::Memory>& memory) {
  const bool per_cpu = memory && memory->per() == pb::Memory::CPU;
  return {fmt::format("{}MemPer{}", prefix, per_cpu ? "CPU" : "Node"),
          memory ? std::to_string(memory->megabytes()) : "UNLIMITED"};
}

std::pair<std::string, std::string> DescribeAccess(std::string_view kind, const AccessList& list) {
  if (list.allowed.empty() && !list.denied.empty()) return {fmt::format("Deny{}", kind), Join(list.denied)};
  return {fmt::format("Allow{}", kind), list.allowed.empty() ? "ALL" : Join(list.allowed)};
}

// In the order of `scontrol show partition`. An empty key ends a line.
std::vector<std::pair<std::string, std::string>> PartitionSettings(const Config& config,
                                                                   const PartitionConfig& partition) {
  constexpr const char* kStates[] = {"UP", "DOWN", "DRAIN", "INACTIVE"};
  constexpr const char* kSharing[] = {"NO", "NODE", "USER"};
  const auto yes_no = [](bool yes) { return yes ? "YES" : "NO"; };
  const auto most = [](std::optional<std::uint32_t> count) { return count ? std::to_string(*count) : "UNLIMITED"; };
  const auto inert = [&](const std::string& key, const std::string& otherwise) {
    const auto found = partition.inert.find(key);
    return std::pair(key, found == partition.inert.end() ? otherwise : found->second);
  };
  const auto preempt_mode = config.shown.find("PreemptMode");
  std::vector<std::string> job_defaults;
  if (const auto cpus = partition.defaults.cpus_per_gpu) job_defaults.push_back(fmt::format("DefCpuPerGPU={}", *cpus));
  if (const auto memory = partition.defaults.memory_per_gpu)
    job_defaults.push_back(fmt::format("DefMemPerGPU={}", *memory));
  Tres tres;
  for (const NodeId node : partition.nodes) tres.Add(config[node]);

  std::vector<std::pair<std::string, std::string>> settings = {
      {"AllowGroups", partition.groups.empty() ? "ALL" : Join(partition.groups)},
      DescribeAccess("Accounts", partition.accounts),
      DescribeAccess("Qos", partition.qos),
      {},
      inert("AllocNodes", "ALL"),
      {"Default", yes_no(partition.is_default)},
      {"QoS", partition.own_qos.empty() ? "N/A" : partition.own_qos},
      {},
      {"DefaultTime",
       partition.default_time ? FormatTimeLimit(*partition.default_time, DurationStyle::kPadded) : "NONE"},
      {"DisableRootJobs", yes_no(partition.no_root_jobs)},
      {"Exclusive", kSharing[partition.sharing]},
      inert("GraceTime", "0"),
      {"Hidden", yes_no(partition.hidden)},
      {},
      {"MaxNodes", most(partition.max_nodes)},
      {"MaxTime", FormatTimeLimit(partition.max_time, DurationStyle::kPadded)},
      {"MinNodes", std::to_string(partition.min_nodes)},
      inert("LLN", "NO"),
      {"MaxCPUsPerNode", most(partition.max_cpus_per_node)},
      inert("MaxCPUsPerSocket", "UNLIMITED"),
      {},
      {"Nodes", partition.node_list.empty() ? "(null)" : partition.node_list},
      {},
      {"PriorityJobFactor", std::to_string(partition.priority_factor)},
      {"PriorityTier", std::to_string(partition.priority_tier)},
      {"RootOnly", yes_no(partition.root_only)},
      inert("ReqResv", "NO"),
      {"OverSubscribe", partition.sharing == pb::Resources::EXCLUSIVE ? "EXCLUSIVE" : "NO"},
      {},
      {"OverTimeLimit", !partition.overtime               ? "NONE"
                        : partition.overtime->unlimited() ? "UNLIMITED"
                                                          : std::to_string(partition.overtime->minutes())},
      inert("PreemptMode", preempt_mode == config.shown.end() ? "OFF" : Upper(preempt_mode->second)),
      {},
      {"State", kStates[static_cast<int>(partition.state)]},
      {"TotalCPUs", std::to_string(partition.cpus)},
      {"TotalNodes", std::to_string(partition.nodes.size())},
      inert("SelectTypeParameters", "NONE"),
      {},
      {"JobDefaults", job_defaults.empty() ? "(null)" : Join(job_defaults)},
      {},
      DescribeMemory("Def", partition.defaults.memory),
      DescribeMemory("Max", partition.defaults.max_memory),
      {},
      {"TRES", FormatTres(tres, BillingOf(tres, partition, config), config)}};
  if (!partition.billing_text.empty())
    settings.insert(settings.end(), {{}, {"TRESBillingWeights", partition.billing_text}});
  return settings;
}

pb::PartitionInfo DescribePartition(const Config& config, const PartitionConfig& partition, const Caller& caller) {
  pb::PartitionInfo info;
  info.set_name(partition.name);
  for (const NodeId node : partition.nodes) info.add_nodes(node.value());
  std::ranges::sort(*info.mutable_nodes());
  info.set_is_default(partition.is_default);
  info.set_hidden(!caller.superuser && (partition.hidden || !MayUseByGroup(partition, caller)));
  info.set_max_time_minutes(partition.max_time.minutes());
  if (partition.default_time) info.set_default_time_minutes(partition.default_time->minutes());
  for (auto& [key, value] : PartitionSettings(config, partition))
    Add(*info.mutable_settings(), std::move(key), std::move(value));
  return info;
}

}  // namespace

std::vector<NodeSnapshot> SnapshotNodes(const Config& config, const Nodes& nodes) {
  std::vector<NodeSnapshot> snapshots(config.nodes.size());
  for (std::size_t index = 0; index < snapshots.size(); ++index) {
    const Node& node = nodes.all()[index];
    pb::NodeInfo& info = snapshots[index].info;
    *info.mutable_record() = node.record;
    *info.mutable_machine() = node.machine;
    *info.mutable_load() = node.load;
    info.set_responding(node.connected);
    info.set_completing(std::ranges::any_of(node.tenants, &Tenant::completing));
    info.set_allocated_cpus(node.use.core_count * config.nodes[index].cpus_per_core());
    info.set_allocated_megabytes(config.memory_is_consumable ? node.use.memory : 0);
    info.set_last_busy_time(ToUnix(node.last_busy));
    snapshots[index].pools = node.use.pools;
  }
  return snapshots;
}

pb::ClusterListing ListCluster(const Config& config, const Caller& caller, std::vector<NodeSnapshot> snapshots) {
  pb::ClusterListing listing;
  listing.set_cluster(config.cluster_name);
  for (std::size_t index = 0; index < snapshots.size(); ++index) {
    *listing.add_nodes() = DescribeNode(config, config.nodes[index], std::move(snapshots[index]));
  }
  for (const PartitionConfig& partition : config.partitions)
    *listing.add_partitions() = DescribePartition(config, partition, caller);
  return listing;
}

pb::Settings ListSettings(const Config& config) {
  std::map<std::string, std::string> shown = config.shown;
  for (const auto& [key, value] :
       {DescribeMemory("Def", config.defaults.memory), DescribeMemory("Max", config.defaults.max_memory)}) {
    shown[key] = value;
  }
  shown["ClusterName"] = config.cluster_name;
  shown["SLURM_VERSION"] = kSlurmVersion;
  shown["SLUICE_VERSION"] = kVersion;
  shown.erase("SlurmctldHost");
  for (std::size_t index = 0; index < config.controller_hosts.size(); ++index) {
    shown[fmt::format("SlurmctldHost[{}]", index)] = config.controller_hosts[index];
  }
  pb::Settings settings;
  for (const auto& [key, value] : shown) Add(*settings.mutable_settings(), key, value);
  std::ranges::sort(*settings.mutable_settings(), {}, [](const pb::Setting& setting) { return Lower(setting.key()); });
  return settings;
}

}  // namespace sluice
