// A cluster as slurm.conf and the files beside it describe it.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include <unordered_map>
#include "model/ids.h"
#include "model/index_set.h"
#include "model/limits.h"
#include "model/sizes.h"
#include "model/times.h"
#include "proto/node.pb.h"

namespace sluice {

struct ConfigFiles;

using CoreSet = std::bitset<kMaxCoresPerNode>;

// The site's licences are counted as the resources of one more node, which is in no partition and has nothing else.
inline constexpr NodeId kLicenceDesk{std::numeric_limits<std::uint32_t>::max()};

// A node's resources of one name and type.
struct GresPool {
  std::string name;
  std::string type;
  std::uint64_t count = 0;
  bool indexed = false;            // Each unit is a device with an identity. Otherwise they are only counted.
  std::uint32_t first_index = 0;   // Among the node's devices of this name.
  std::vector<std::string> files;  // For each device, or empty.
  std::vector<std::vector<std::uint32_t>> near_cores;  // Likewise.
  std::optional<std::uint32_t> on_gpu;                 // Each GPU's shards are a pool of their own.
  bool operator==(const GresPool&) const = default;
};

struct NodeConfig {
  std::uint32_t cores() const { return sockets * cores_per_socket; }
  // 1 where the node's line counts cores as CPUs although they have several threads.
  std::uint32_t cpus_per_core() const { return cpus / cores(); }
  Megabytes usable_memory() const { return memory - reserved_memory; }

  std::string name;
  std::shared_ptr<const std::string> declaration;  // Its line's settings, after the defaults. Null if scontrol made it.
  std::string address;
  std::string host_name;
  std::uint32_t boards = 1;
  std::uint32_t sockets = 1;
  std::uint32_t cores_per_socket = 1;
  std::uint32_t threads_per_core = 1;
  std::uint32_t cpus = 1;
  Megabytes memory = 1;
  Megabytes reserved_memory = 0;
  Megabytes tmp_disk = 0;
  std::uint32_t weight = 1;
  std::vector<std::string> features;  // Those that are active.
  std::vector<std::string> available_features;
  std::vector<GresPool> gres;
  bool detect_gpus = false;
  bool starts_down = false;
  bool starts_drained = false;
  std::string reason;
  std::vector<PartitionId> partitions;
  std::optional<std::uint32_t> leaf_switch;
  pb::PrivateMounts private_mounts;
};

struct SwitchConfig {
  std::string name;
  std::uint32_t level = 0;  // 0 for a leaf, which has nodes.
  std::string children;
  std::vector<std::uint32_t> leaves;  // All that are beneath it, or itself.
};

enum class PreemptMode { kOff, kCancel, kRequeue, kSuspend };

struct SchedulingPolicy {
  enum class Backfill { kDefault, kEasy, kPredict };
  enum class Preempt { kNone, kByQos, kByTier };

  bool predicts() const { return fill_gaps && backfill == Backfill::kPredict; }
  // How many jobs hold a planned start, in each partition and each reservation there.
  std::uint32_t plans() const { return fill_gaps && backfill == Backfill::kDefault ? planned_jobs : 1; }

  bool fill_gaps = true;
  Backfill backfill = Backfill::kDefault;
  std::uint32_t planned_jobs = 24;
  Seconds max_switch_wait{300};
  bool uses_topology = false;
  bool topology_is_optional = false;
  TimeLimit reservation_overrun{0};
  Preempt preempt = Preempt::kNone;
  PreemptMode preempt_mode = PreemptMode::kOff;
  Seconds preempt_exempt{0};
};

// What the whole site or one partition gives a job that does not say, and the most memory that it may ask for.
struct JobDefaults {
  std::optional<pb::Memory> memory;
  std::optional<pb::Memory> max_memory;
  std::optional<std::uint32_t> cpus_per_gpu;
  std::optional<Megabytes> memory_per_gpu;
};

struct AccessList {
  // As in Slurm, a list of what is allowed makes the list of what is denied count for nothing.
  template <class Matches>
  bool Admits(Matches matches) const {
    return allowed.empty() ? std::ranges::none_of(denied, matches) : std::ranges::any_of(allowed, matches);
  }
  bool operator==(const AccessList&) const = default;

  std::vector<std::string> allowed;  // Empty means all.
  std::vector<std::string> denied;
};

struct PartitionConfig {
  enum class State { kUp, kDown, kDrain, kInactive };

  bool accepts_jobs() const { return state == State::kUp || state == State::kDown; }
  bool schedules() const { return state == State::kUp || state == State::kDrain; }

  std::string name;
  std::string declaration;  // Its line, after any that set defaults.
  std::string node_list;
  std::vector<NodeId> nodes;  // In the order that they are filled: by weight, then by name.
  std::uint32_t cpus = 0;
  std::uint32_t most_cpus_on_a_node = 1;
  State state = State::kUp;
  bool is_default = false;
  bool hidden = false;
  bool root_only = false;
  bool no_root_jobs = false;
  pb::Resources::Sharing sharing = pb::Resources::SHARED;
  std::uint32_t jobs_per_core = 1;  // OverSubscribe.
  bool forces_sharing = false;
  std::optional<bool> whole_sockets;  // Its own SelectTypeParameters.
  std::optional<PreemptMode> preempt_mode;
  Seconds grace_time{0};
  bool needs_reservation = false;
  TimeLimit max_time = TimeLimit::Unlimited();
  std::optional<TimeLimit> default_time;
  std::optional<TimeLimit> overtime;  // In place of the site's.
  std::uint32_t min_nodes = 0;
  std::optional<std::uint32_t> max_nodes;
  std::optional<std::uint32_t> max_cpus_per_node;
  std::uint32_t priority_factor = 1;
  std::uint32_t priority_tier = 1;
  std::vector<std::string> groups;  // Empty means all.
  AccessList accounts;
  AccessList qos;
  std::string own_qos;  // Whose limits bind every job here.
  JobDefaults defaults;
  std::string billing_text;
  std::map<std::string, double> billing_weights;  // By TRES name; memory's is for a megabyte.
  std::map<std::string, std::string> inert;       // The values of keys that have no effect, to show them.
};

// What gives a key no effect, or is otherwise worth an admin's look.
struct Notice {
  enum class Kind { kNotNeeded, kNotBuilt, kWarning };
  std::string where;
  Kind kind;
  std::string text;
};

struct PriorityPolicy {
  bool HasFlag(std::string_view flag) const { return flags.contains(flag); }

  bool multifactor = true;
  std::uint32_t age_weight = 0;
  std::uint32_t association_weight = 0;
  std::uint32_t fair_share_weight = 0;
  std::uint32_t size_weight = 0;
  std::uint32_t partition_weight = 0;
  std::uint32_t qos_weight = 0;
  std::map<std::string, double> tres_weights;
  bool favor_small = false;
  std::set<std::string, std::less<>> flags;
  Seconds max_age = std::chrono::days{7};
  Seconds half_life = std::chrono::days{7};  // Zero means that usage does not decay.
  Seconds calc_period = std::chrono::minutes{5};
  std::optional<Period> reset_period;
};

// What may change or refuse a job before it is admitted.
struct SubmitFilters {
  enum class Plugin { kLua, kRequireTimeLimit, kAllPartitions };

  bool runs_lua() const { return std::ranges::count(plugins, Plugin::kLua) > 0; }

  std::vector<Plugin> plugins;  // In the order in which they run.
  Seconds timeout{5};           // For one call of job_submit.lua.
};

// How long each part of the history is kept. Unset means for ever.
struct Retention {
  std::optional<Seconds> jobs;
  std::optional<Seconds> events;
  std::optional<Seconds> transactions;
  std::optional<Seconds> usage;
};

struct MailPolicy {
  std::string program = "/usr/bin/mail";  // Empty means that no mail is sent.
  std::string domain;
  Seconds timeout{120};
  // A job is warned when its use of one of these stays below that part of what it holds for `idle_time`.
  Seconds idle_time{0};                                // Zero means that none is.
  std::array<double, 3> idle_below = {0.4, 0.4, 0.4};  // CPUs, memory and GPUs.
};

// PrologSlurmctld and EpilogSlurmctld, each in the order of its lines.
struct ControllerHooks {
  std::vector<std::string> prologs;
  std::vector<std::string> epilogs;
};

struct HookPolicy {
  std::optional<Seconds> prolog_timeout;  // These two are for the controller's hooks too. Unset means none.
  std::optional<Seconds> epilog_timeout;
  std::optional<Seconds> common_timeout;  // PrologEpilogTimeout, until it has filled in those that were not given.
  pb::NodeHooks on_nodes;
  bool holds_after_failed_prolog = true;
  bool forces_requeue = false;  // After a failed Prolog, even of a job with --no-requeue.
  std::string srun_prolog;
  std::string srun_epilog;
  pb::HealthCheck health_check;
  bool spreads_health_checks = false;
  bool checks_health_only_at_start = false;
};

// Where jobs keep their temporary files.
struct ScratchPolicy {
  std::string file_system = "/tmp";  // That of which TmpDisk is the size.
  std::string job_tmp_dir;
  bool private_mounts = false;  // Each node says which.
};

struct ControllerHost {
  std::string name;
  std::string address;  // It may end in a port.
};

// The etcd cluster through which several controllers agree.
struct EtcdPolicy {
  bool is_used() const { return !members.empty(); }

  std::vector<std::string> members;  // As HOST:PORT.
  bool tls = false;
  std::string authority_file;
  std::string certificate_file;
  std::string key_file;
  Seconds lease{3};
  Megabytes log_size = 128;
};

struct HttpPolicy {
  std::optional<std::string> address;  // Unset means loopback; empty, nowhere.
  std::string certificate_file;
  std::string key_file;
};

// What PrivateData can name.
enum class Topic { kAccounts, kEvents, kJobs, kNodes, kPartitions, kReservations, kUsage, kUsers };

struct NameHash : std::hash<std::string_view> {
  using is_transparent = void;
};
using NodeIndex = std::unordered_map<std::string, NodeId, NameHash, std::equal_to<>>;

struct Config {
  enum class Unit { kCore, kSocket, kNode };  // The least of a node that a job is given.
  enum class PartitionLimits { kWait, kAny, kAll };

  std::optional<NodeId> FindNode(std::string_view name) const;
  std::optional<PartitionId> FindPartition(std::string_view name) const;
  Unit UnitIn(const PartitionConfig& partition) const {
    if (unit == Unit::kNode || !partition.whole_sockets) return unit;
    return *partition.whole_sockets ? Unit::kSocket : Unit::kCore;
  }
  const NodeConfig& operator[](NodeId id) const { return id == kLicenceDesk ? licences : nodes[id.value()]; }
  const PartitionConfig& operator[](PartitionId id) const { return partitions[id.value()]; }

  std::string cluster_name = "cluster";
  std::vector<ControllerHost> controller_hosts;
  std::uint32_t controller_port = 6817;
  EtcdPolicy etcd;
  HttpPolicy http;
  std::set<Topic> private_data;
  Seconds certificate_lifetime = std::chrono::days{365};
  std::uint32_t max_request_rate = 5000;  // For each user, a second.
  std::string slurm_user = "root";
  Seconds node_timeout{300};
  std::uint32_t return_to_service = 0;
  bool keeps_partition_updates = false;  // These two are ReconfigFlags.
  bool keeps_partition_states = false;
  bool trust_declarations = false;
  std::uint32_t enough_memory_percent = 100;  // Of a node's RealMemory.

  std::uint32_t first_job_id = 1;
  std::uint32_t max_job_count = 10'000;
  std::uint32_t max_array_size = 1001;  // One more than the highest index.
  std::uint32_t max_array_tasks = std::numeric_limits<std::uint32_t>::max();
  std::uint32_t max_tasks_per_node = 512;
  std::uint32_t max_step_count = 40'000;
  Seconds min_job_age{300};
  Seconds kill_wait{30};
  Seconds unkillable_timeout{60};
  TimeLimit overtime{0};
  bool requeue = true;
  IndexSet requeue_exit;
  IndexSet requeue_exit_hold;
  bool cancel_if_dependency_fails = false;
  bool append_output = false;
  bool no_root_jobs = false;
  std::vector<std::string> propagated_limits;
  JobDefaults defaults;
  PartitionLimits partition_limits = PartitionLimits::kWait;

  pb::TaskLaunch::Mpi mpi = pb::TaskLaunch::NO_MPI;
  bool affinity = false;
  bool shell_on_node = false;
  bool kill_on_bad_exit = false;
  Seconds wait_time{0};

  bool whole_nodes = false;
  Unit unit = Unit::kCore;
  bool memory_is_consumable = true;
  bool one_task_per_core = false;

  SubmitFilters submit_filters;
  SchedulingPolicy scheduling;
  PriorityPolicy priority;
  Retention retention;
  MailPolicy mail;
  ControllerHooks controller_hooks;
  HookPolicy hooks;
  ScratchPolicy scratch;

  bool require_association = false;
  bool require_qos = false;
  bool enforce_limits = false;
  bool safe_limits = false;               // A job starts only if its budgets would last until its time limit.
  std::vector<std::string> tracked_gres;  // As "gres/gpu" or "gres/gpu:a40".
  pb::Confinement confinement;

  std::vector<NodeConfig> nodes;  // In order of name.
  std::shared_ptr<const NodeIndex> node_index = std::make_shared<const NodeIndex>();
  NodeConfig licences;
  std::vector<SwitchConfig> switches;  // The lowest first.
  std::vector<PartitionConfig> partitions;
  std::optional<PartitionId> default_partition;
  std::set<std::string, std::less<>> features;
  std::set<std::string, std::less<>> gres_names;

  std::map<std::string, std::vector<NodeId>, std::less<>> node_sets;

  std::shared_ptr<const ConfigFiles> files;  // That it was made from.
  std::map<std::string, std::string> shown;  // For `scontrol show config`.
  std::vector<Notice> notices;
};

}  // namespace sluice
