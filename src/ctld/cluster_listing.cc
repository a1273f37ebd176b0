#include "ctld/cluster_listing.h"

#include <fmt/core.h>

#include "config/scheduling_keys.h"
#include "ctld/resource_listing.h"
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

// Pools of one name and type are shown as one.
void DescribeGres(const NodeConfig& node, const NodeSnapshot& use, pb::NodeInfo& info, Tres& allocated) {
  struct Kind {
    const GresPool* first;
    std::uint64_t all = 0;
    std::uint64_t used = 0;
    std::vector<std::uint32_t> indexes;
    std::vector<std::string> shards;
  };
  std::vector<Kind> kinds;
  std::set<std::uint32_t> whole_gpus;
  for (std::size_t position = 0; const GresPool& pool : node.gres) {
    if (kinds.empty() || kinds.back().first->name != pool.name || kinds.back().first->type != pool.type)
      kinds.push_back({&pool});
    Kind& kind = kinds.back();
    const bool is_held_whole = pool.on_gpu && whole_gpus.contains(*pool.on_gpu);
    const auto used = static_cast<std::uint64_t>(is_held_whole ? 0 : use.counts.pool(position));
    kind.all += pool.count;
    kind.used += used;
    if (pool.on_gpu) kind.shards.push_back(fmt::format("{}/{}", used, pool.count));
    for (std::uint32_t device = 0; pool.indexed && position < use.devices.size() && device < pool.count; ++device) {
      if (((use.devices[position] >> device) & 1) != 0) kind.indexes.push_back(pool.first_index + device);
    }
    if (pool.name == kGpu) whole_gpus.insert(kind.indexes.begin(), kind.indexes.end());
    ++position;
  }
  std::vector<std::string> declared;
  std::vector<std::string> used;
  for (const Kind& kind : kinds) {
    const GresPool& pool = *kind.first;
    allocated.AddGres(pool.name, pool.type, kind.used);
    declared.push_back(FormatGres(pool.name, pool.type, kind.all));
    used.push_back(FormatGres(pool.name, pool.type, kind.used));
    if (pool.indexed) used.back() += fmt::format("(IDX:{})", kind.indexes.empty() ? "N/A" : FoldNumbers(kind.indexes));
    if (pool.on_gpu) used.back() += fmt::format("({})", Join(kind.shards));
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
  info.set_reserved_megabytes(node.reserved_memory);
  info.set_tmp_disk_megabytes(node.tmp_disk);
  info.set_weight(node.weight);
  info.set_features(Join(node.available_features));
  if (node.features != node.available_features) info.set_active_features(Join(node.features));
  info.set_dynamic(!node.declaration);

  Tres allocated{.cpus = info.allocated_cpus(), .memory = info.allocated_megabytes()};
  DescribeGres(node, snapshot, info, allocated);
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
  const std::string oversubscribe =
      partition.forces_sharing || partition.jobs_per_core > 1
          ? fmt::format("{}:{}", partition.forces_sharing ? "FORCE" : "YES", partition.jobs_per_core)
          : (partition.sharing == pb::Resources::EXCLUSIVE ? "EXCLUSIVE" : "NO");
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
      {"GraceTime", std::to_string(partition.grace_time.count())},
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
      {"ReqResv", yes_no(partition.needs_reservation)},
      {"OverSubscribe", oversubscribe},
      {},
      {"OverTimeLimit", !partition.overtime               ? "NONE"
                        : partition.overtime->unlimited() ? "UNLIMITED"
                                                          : std::to_string(partition.overtime->minutes())},
      {"PreemptMode", std::string(NameOf(partition.preempt_mode.value_or(config.scheduling.preempt_mode)))},
      {},
      {"State", kStates[static_cast<int>(partition.state)]},
      {"TotalCPUs", std::to_string(partition.cpus)},
      {"TotalNodes", std::to_string(partition.nodes.size())},
      {"SelectTypeParameters", !partition.whole_sockets   ? "NONE"
                               : *partition.whole_sockets ? "CR_SOCKET"
                                                          : "CR_CORE"},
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

pb::PartitionInfo DescribePartition(const Config& config, const PartitionConfig& partition) {
  pb::PartitionInfo info;
  info.set_name(partition.name);
  for (const NodeId node : partition.nodes) info.add_nodes(node.value());
  std::ranges::sort(*info.mutable_nodes());
  info.set_is_default(partition.is_default);
  info.set_max_time_minutes(partition.max_time.minutes());
  if (partition.default_time) info.set_default_time_minutes(partition.default_time->minutes());
  for (auto& [key, value] : PartitionSettings(config, partition))
    Add(*info.mutable_settings(), std::move(key), std::move(value));
  return info;
}

}  // namespace

ClusterSnapshot TakeSnapshot(const Cluster& cluster, Time now) {
  ClusterSnapshot snapshot{now, cluster.config(), cluster.reservations(), {}, cluster.nodes()[kLicenceDesk].use.counts};
  const Config& config = *snapshot.config;
  snapshot.nodes.reserve(config.nodes.size());
  for (const Node& node : cluster.nodes().all()) {
    const NodeConfig& declared = config.nodes[snapshot.nodes.size()];
    pb::NodeInfo& info = snapshot.nodes.emplace_back(NodeSnapshot{{}, node.use.counts, node.use.devices}).info;
    *info.mutable_record() = node.record;
    *info.mutable_machine() = node.machine;
    *info.mutable_load() = node.load;
    info.set_responding(node.responds());
    info.set_completing(std::ranges::any_of(node.tenants, &Tenant::completing));
    info.set_allocated_cpus(static_cast<std::uint32_t>(node.use.counts.cores) * declared.cpus_per_core());
    info.set_allocated_megabytes(config.memory_is_consumable ? static_cast<Megabytes>(node.use.counts.memory) : 0);
    info.set_last_busy_time(ToUnix(node.last_busy));
  }
  return snapshot;
}

pb::ClusterListing ListCluster(ClusterSnapshot snapshot) {
  const Config& config = *snapshot.config;
  pb::ClusterListing listing;
  listing.set_cluster(config.cluster_name);
  for (std::size_t index = 0; index < snapshot.nodes.size(); ++index)
    *listing.add_nodes() = DescribeNode(config, config.nodes[index], std::move(snapshot.nodes[index]));
  ListReservations(config, *snapshot.book, snapshot.now, listing);
  ListLicences(config, *snapshot.book, snapshot.licences, snapshot.now, listing);
  ListSwitches(config, listing);
  for (const PartitionConfig& partition : config.partitions)
    *listing.add_partitions() = DescribePartition(config, partition);
  return listing;
}

void MarkHidden(const Config& config, const Caller& caller, pb::ClusterListing& listing) {
  for (int index = 0; const PartitionConfig& partition : config.partitions)
    listing.mutable_partitions(index++)->set_hidden(!caller.superuser &&
                                                    (partition.hidden || !MayUseByGroup(partition, caller)));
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
    shown[fmt::format("SlurmctldHost[{}]", index)] = config.controller_hosts[index].name;
  }
  pb::Settings settings;
  for (const auto& [key, value] : shown) Add(*settings.mutable_settings(), key, value);
  std::ranges::sort(*settings.mutable_settings(), {}, [](const pb::Setting& setting) { return Lower(setting.key()); });
  return settings;
}

}  // namespace sluice
