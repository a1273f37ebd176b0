#include "core/scheduler/demand.h"

#include <fmt/core.h>

#include "config/node_lines.h"
#include "model/text.h"

namespace sluice {
namespace {

std::uint32_t Capped(std::uint64_t count) {
  return static_cast<std::uint32_t>(std::min<std::uint64_t>(count, kMaxCount));
}

template <class T>
std::optional<T> Either(const std::optional<T>& first, const std::optional<T>& second) {
  return first ? first : second;
}

std::uint64_t CountGpus(const std::vector<Gres>& list) {
  std::uint64_t count = 0;
  for (const Gres& gres : list) count += gres.name == kGpu ? gres.count : 0;
  return count;
}

OrRefusal<> CheckRanges(const pb::Resources& asked) {
  if ((asked.has_min_nodes() && asked.min_nodes() == 0) ||
      (asked.has_max_nodes() && asked.max_nodes() < asked.min_nodes())) {
    return Refuse(Refusal::INVALID_NODE_COUNT, "a job needs at least one node");
  }
  for (const std::uint32_t count :
       {asked.min_nodes(), asked.max_nodes(), asked.tasks(), asked.cpus_per_task(), asked.tasks_per_node(),
        asked.threads_per_core(), asked.tasks_per_socket(), asked.tasks_per_core(), asked.tasks_per_gpu(),
        asked.min_cpus_per_node(), asked.cpus_per_gpu(), asked.sockets_per_node(), asked.cores_per_socket()}) {
    if (count > kMaxCount) return Refuse(Refusal::TOO_MANY_CPUS, fmt::format("no count may be above {}", kMaxCount));
  }
  if (asked.memory().megabytes() > kMaxMegabytes) return Refuse(Refusal::TOO_MUCH_MEMORY, "no node has that much");
  return Ok{};
}

// A count of zero says nothing, as if it had been left out.
std::optional<std::uint32_t> Given(std::uint32_t count) { return count > 0 ? std::optional(count) : std::nullopt; }

OrRefusal<Constraint> ReadConstraint(const Config& config, const std::string& text, Refusal::Code code) {
  auto constraint = ParseConstraint(text);
  if (!constraint) return Refuse(code, constraint.error());
  for (const std::string& feature : constraint->features) {
    if (config.features.contains(feature)) continue;
    const std::string known = config.features.empty() ? "none" : Join(config.features, ", ");
    return Refuse(code, fmt::format("no node has the feature '{}'; those here are: {}", Excerpt(feature), known));
  }
  return *std::move(constraint);
}

OrRefusal<std::vector<NodeId>> ReadNodes(const Config& config, const std::string& list) {
  auto ids = FindNodes(config, list);
  if (!ids) return Refuse(Refusal::INVALID_NODE_NAME, {ids.error().message, "sinfo -N lists the nodes"});
  return *std::move(ids);
}

OrRefusal<std::vector<Gres>> ReadGres(const Config& config, Result<std::vector<Gres>> list) {
  if (!list) return Refuse(Refusal::INVALID_GRES, list.error());
  for (const Gres& gres : *list) {
    if (!config.gres_names.contains(gres.name)) {
      const std::string known = config.gres_names.empty() ? "none" : Join(config.gres_names, ", ");
      return Refuse(Refusal::INVALID_GRES,
                    fmt::format("there is no resource '{}'; those here are: {}", Excerpt(gres.name), known));
    }
    if (gres.name == kGpu && gres.count > kMaxCount)
      return Refuse(Refusal::INVALID_GRES, "no cluster has that many GPUs");
  }
  std::erase_if(*list, [](const Gres& gres) { return gres.count == 0; });
  return *std::move(list);
}

OrRefusal<> ReadGresRequests(const Config& config, const pb::Resources& asked, Demand& demand) {
  demand.gres_per_node = TRY(ReadGres(config, ParseGresList(asked.gres())));
  demand.gpus_per_task = TRY(ReadGres(config, ParseGpuList(asked.gpus_per_task())));
  std::vector<Gres> per_job = TRY(ReadGres(config, ParseGpuList(asked.gpus())));
  std::vector<Gres> per_node = TRY(ReadGres(config, ParseGpuList(asked.gpus_per_node())));
  for (Gres& gres : TRY(ReadGres(config, ParseGpuList(asked.gpus_per_socket())))) {
    if (!asked.has_sockets_per_node()) {
      return Refuse(Refusal::INVALID_GRES, "add --sockets-per-node, or use --gpus-per-node",
                    "--gpus-per-socket option requires --sockets-per-node specification");
    }
    gres.count = Capped(gres.count * demand.sockets_per_node);
    per_node.push_back(std::move(gres));
  }
  if (per_job.size() > 1) {
    if (asked.min_nodes() > 1 || !per_node.empty()) {
      return Refuse(Refusal::INVALID_GRES, "--gpus takes several types only for one node; use --gpus-per-node");
    }
    per_node = std::exchange(per_job, {});
    demand.max_nodes = 1;
  }
  if (!per_job.empty()) demand.gpus_per_job = per_job.front();
  if (!per_node.empty()) std::erase_if(demand.gres_per_node, [](const Gres& gres) { return gres.name == kGpu; });
  demand.gres_per_node.insert(demand.gres_per_node.end(), per_node.begin(), per_node.end());
  return Ok{};
}

OrRefusal<std::vector<Gres>> ReadLicences(const Config& config, const std::string& text) {
  if (text.empty()) return std::vector<Gres>();
  Result<std::vector<Gres>> list = ParseLicences(text);
  if (!list) return Refuse(Refusal::INVALID_LICENCE, list.error());
  for (const Gres& licence : *list) {
    const auto pool = std::ranges::find(config.licences.gres, licence.name, &GresPool::name);
    if (pool != config.licences.gres.end() && licence.count <= pool->count) continue;
    std::vector<std::string> known;
    for (const GresPool& each : config.licences.gres) known.push_back(FormatGres(each.name, "", each.count));
    return Refuse(Refusal::INVALID_LICENCE, "the licences here are: " + (known.empty() ? "none" : Join(known, ", ")));
  }
  std::erase_if(*list, [](const Gres& licence) { return licence.count == 0; });
  return *std::move(list);
}

// Where GPUs are counted in two ways, one of them is restated as a number of nodes or tasks.
// Returns the number of nodes, if that is fixed thereby.
OrRefusal<std::optional<std::uint32_t>> ReconcileGpus(const pb::Resources& asked, Demand& demand) {
  const std::uint64_t per_node = CountGpus(demand.gres_per_node);
  const std::uint64_t per_task = CountGpus(demand.gpus_per_task);
  const std::uint64_t per_job = demand.gpus_per_job ? demand.gpus_per_job->count : 0;
  const auto uneven = [](std::string_view whole, std::string_view part) {
    return Refuse(Refusal::INVALID_GRES, fmt::format("{} must be a multiple of {}", whole, part));
  };
  const auto fix_tasks_per_node = [&](std::uint64_t count) {
    demand.max_tasks_per_node = std::min(demand.max_tasks_per_node, Capped(count));
    if (!demand.tasks) demand.min_tasks_per_node = demand.max_tasks_per_node;
  };
  std::optional<std::uint32_t> nodes;
  if (per_job > 0 && per_node > 0) {
    if (per_job % per_node != 0) return uneven("--gpus", "the GPUs for each node");
    nodes = Capped(per_job / per_node);
    if (asked.has_min_nodes() && (nodes < demand.min_nodes || nodes > demand.max_nodes)) {
      return Refuse(Refusal::INVALID_GRES, fmt::format("those GPUs make {} nodes, which --nodes contradicts", *nodes));
    }
    demand.gpus_per_job.reset();
  } else if (per_job > 0 && per_task > 0) {
    if (per_job % per_task != 0 || demand.tasks.value_or(per_job / per_task) != per_job / per_task) {
      return Refuse(Refusal::INVALID_GRES, "--gpus must be --gpus-per-task times the number of tasks");
    }
    demand.tasks = Capped(per_job / per_task);
    demand.gpus_per_job.reset();
  }
  if (per_node > 0 && per_task > 0) {
    if (per_node < per_task) return uneven("the GPUs for each node", "--gpus-per-task");
    if (!asked.has_tasks_per_node() || demand.tasks || asked.tasks_per_node() * per_task > per_node) {
      fix_tasks_per_node(per_node / per_task);
    }
    demand.gpus_per_task.clear();
  }
  if (const auto per_gpu = Given(asked.tasks_per_gpu())) {
    if (per_task > 0) return Refuse(Refusal::INVALID_GRES, "give --ntasks-per-gpu or --gpus-per-task, not both");
    if (per_node > 0) {
      fix_tasks_per_node(per_node * *per_gpu);
    } else {
      if (per_job == 0 && !demand.tasks)
        return Refuse(Refusal::INVALID_GRES, "--ntasks-per-gpu needs --gpus or --ntasks");
      if (per_job == 0) demand.gpus_per_job = Gres{std::string(kGpu), "", DivideUp(*demand.tasks, *per_gpu)};
      demand.tasks_per_job_gpu = *per_gpu;
      demand.tasks.reset();
    }
  }
  return nodes;
}

OrRefusal<> SettleNodeCount(const pb::Resources& asked, std::optional<std::uint32_t> fixed, Demand& demand) {
  if (fixed) {
    demand.min_nodes = demand.max_nodes = *fixed;
  } else if (!asked.has_min_nodes()) {
    std::uint64_t quotas = 0;
    for (const Constraint::Quota& quota : demand.constraint.quotas) quotas += quota.nodes;
    const std::uint64_t for_tasks = DivideUp(demand.tasks.value_or(1), demand.max_tasks_per_node);
    const std::uint32_t least =
        Capped(std::max({demand.required.size(), quotas, for_tasks, std::uint64_t{demand.limits.min_nodes}}));
    const bool open_ended = (demand.tasks || demand.gpus_per_job) && !asked.has_tasks_per_node();
    const std::uint32_t most = open_ended ? std::max(least, demand.limits.max_nodes) : least;
    demand.max_nodes = std::min(demand.max_nodes, most);
    demand.min_nodes = std::min(least, demand.max_nodes);
  } else {
    demand.wants_most_nodes = !asked.use_min_nodes();
    demand.min_nodes = std::max(demand.min_nodes, std::min(demand.max_nodes, demand.limits.min_nodes));
    demand.max_nodes = std::clamp(demand.limits.max_nodes, demand.min_nodes, demand.max_nodes);
  }
  if (demand.gpus_per_job) {
    if (demand.gpus_per_job->count < demand.min_nodes) {
      return Refuse(Refusal::INVALID_GRES, "--gpus counts for the whole job; --gpus-per-node counts for each node",
                    "Failed to validate job spec, --gpus < -N");
    }
    demand.max_nodes = std::min(demand.max_nodes, Capped(demand.gpus_per_job->count));
  }
  demand.max_nodes = std::min(demand.max_nodes, demand.tasks.value_or(kMaxCount));
  demand.min_nodes = std::min(demand.min_nodes, demand.max_nodes);
  if (demand.required.size() > demand.max_nodes) demand.only = std::exchange(demand.required, {});
  demand.min_nodes = std::max(demand.min_nodes, Capped(demand.required.size()));
  return Ok{};
}

OrRefusal<> SettleCpusAndMemory(const Config& config, const pb::Resources& asked, Demand& demand) {
  const JobDefaults& local = config[demand.partition].defaults;
  const bool has_gpus = demand.LeastGpusPerNode() > 0;
  if (!has_gpus && (demand.cpus_per_gpu > 0 || asked.memory().per() == pb::Memory::GPU)) {
    return Refuse(Refusal::INVALID_GRES, "--cpus-per-gpu and --mem-per-gpu need GPUs; add --gpus or --gres=gpu");
  }
  if (has_gpus && !asked.has_cpus_per_gpu() && !asked.has_cpus_per_task()) {
    demand.cpus_per_gpu = Either(local.cpus_per_gpu, config.defaults.cpus_per_gpu).value_or(0);
  }
  if (asked.has_memory()) {
    demand.memory = asked.memory();
  } else if (const auto per_gpu = Either(local.memory_per_gpu, config.defaults.memory_per_gpu); per_gpu && has_gpus) {
    demand.memory.set_megabytes(*per_gpu);
    demand.memory.set_per(pb::Memory::GPU);
  } else {
    demand.memory = Either(local.memory, config.defaults.memory).value_or(pb::Memory());
  }
  if (demand.memory.megabytes() == 0) demand.memory.set_per(pb::Memory::NODE);

  const auto most = Either(local.max_memory, config.defaults.max_memory);
  if (!most) return Ok{};
  const Megabytes wanted = demand.memory.megabytes();
  if (most->per() == pb::Memory::NODE) {
    if (wanted == 0) demand.memory = *most;
    if (demand.LeastMemoryPerNode() <= most->megabytes()) return Ok{};
    return Refuse(Refusal::TOO_MUCH_MEMORY,
                  fmt::format("partition {} allows at most {} on a node", config[demand.partition].name,
                              FormatMegabytes(most->megabytes())));
  }
  // Memory past the share of one CPU is paid for with more CPUs.
  if (wanted == 0) {
    demand.memory = *most;
  } else if (demand.memory.per() != pb::Memory::CPU) {
    demand.min_cpus_per_node =
        std::max(demand.min_cpus_per_node, Capped(DivideUp(demand.LeastMemoryPerNode(), most->megabytes())));
  } else if (const std::uint64_t factor = DivideUp(wanted, most->megabytes()); factor > 1) {
    demand.cpus_per_task = Capped(demand.cpus_per_task * factor);
    demand.memory.set_megabytes(DivideUp(wanted, factor));
  }
  return Ok{};
}

PartitionLimits LimitsOn(const pb::Job& job, const PartitionConfig& partition) {
  PartitionLimits limits;
  if ((job.waivers() & pb::Job::MAX_TIME) == 0) limits.max_time = partition.max_time;
  if ((job.waivers() & pb::Job::MIN_NODES) == 0) limits.min_nodes = partition.min_nodes;
  if ((job.waivers() & pb::Job::MAX_NODES) == 0) limits.max_nodes = partition.max_nodes.value_or(kMaxCount);
  return limits;
}

TimeLimit SettleTimeLimit(const pb::JobRequest& request, const PartitionConfig& partition, TimeLimit most) {
  if (!request.has_time_limit_minutes()) return partition.default_time.value_or(partition.max_time);
  const TimeLimit asked{request.time_limit_minutes()};
  const bool may_shrink = request.has_time_min_minutes() && TimeLimit{request.time_min_minutes()} <= most;
  return may_shrink ? std::min(asked, most) : asked;
}

}  // namespace

std::uint64_t Demand::LeastTasks() const {
  if (tasks_per_job_gpu > 0) return Capped(gpus_per_job->count * tasks_per_job_gpu);
  return tasks.value_or(Capped(std::uint64_t{min_nodes} * min_tasks_per_node));
}

std::uint64_t Demand::LeastGpusPerNode() const {
  const std::uint64_t for_job = !gpus_per_job ? 0 : (max_nodes == 1 ? gpus_per_job->count : 1);
  const std::uint64_t tasks_here = max_nodes == 1 ? LeastTasks() : min_tasks_per_node;
  return Capped(CountGpus(gres_per_node) + CountGpus(gpus_per_task) * tasks_here + for_job);
}

std::uint64_t Demand::LeastCpusPerNode() const {
  const std::uint64_t tasks_here = overcommit ? 1 : (max_nodes == 1 ? LeastTasks() : min_tasks_per_node);
  return Capped(
      std::max({tasks_here * cpus_per_task, LeastGpusPerNode() * cpus_per_gpu, std::uint64_t{min_cpus_per_node}}));
}

std::uint64_t Demand::LeastCpus() const {
  const std::uint64_t for_tasks = overcommit ? 0 : LeastTasks() * cpus_per_task;
  const std::uint64_t for_gpus = gpus_per_job ? gpus_per_job->count * cpus_per_gpu : 0;
  return Capped(std::max({for_tasks, for_gpus, min_nodes * LeastCpusPerNode()}));
}

Megabytes Demand::LeastMemoryPerNode() const {
  if (memory.per() == pb::Memory::NODE) return memory.megabytes();
  return memory.megabytes() * (memory.per() == pb::Memory::CPU ? LeastCpusPerNode() : LeastGpusPerNode());
}

OrRefusal<Demand> MakeDemand(const Config& config, const pb::Job& job, PartitionId partition) {
  const pb::Resources& asked = job.request().resources();
  TRY(CheckRanges(asked));
  Demand demand{.partition = partition, .uid = job.uid(), .limits = LimitsOn(job, config[partition])};
  demand.time_limit = SettleTimeLimit(job.request(), config[partition], demand.limits.max_time);
  demand.least_time = demand.time_limit;
  if (job.request().time_min_minutes() > 0)
    demand.least_time = std::min(demand.time_limit, TimeLimit{job.request().time_min_minutes()});
  demand.min_nodes = std::max(asked.min_nodes(), 1U);
  demand.max_nodes = asked.has_min_nodes() ? std::max(asked.max_nodes(), demand.min_nodes) : kMaxCount;
  demand.tasks = Given(asked.tasks());
  demand.max_tasks_per_node = Given(asked.tasks_per_node()).value_or(config.max_tasks_per_node);
  if (!demand.tasks) demand.min_tasks_per_node = Given(asked.tasks_per_node()).value_or(1);
  demand.tasks_per_socket = Given(asked.tasks_per_socket());
  demand.tasks_per_core = Either(Given(asked.tasks_per_core()), Given(config.one_task_per_core ? 1 : 0));
  demand.cpus_per_task = std::max(asked.cpus_per_task(), 1U);
  demand.cpus_per_gpu = asked.cpus_per_gpu();
  demand.min_cpus_per_node = std::max(asked.min_cpus_per_node(), 1U);
  demand.threads_per_core = Given(asked.threads_per_core());
  demand.sockets_per_node = std::max(asked.sockets_per_node(), 1U);
  demand.cores_per_socket = std::max(asked.cores_per_socket(), 1U);
  demand.overcommit = asked.overcommit();
  demand.tmp_disk = asked.tmp_disk_megabytes();
  demand.enforce_binding = asked.enforce_binding();
  for (const pb::Resources::Sharing sharing : {asked.sharing(), config[partition].sharing}) {
    if (sharing != pb::Resources::SHARED && demand.sharing != pb::Resources::EXCLUSIVE) demand.sharing = sharing;
  }
  if (config.unit == Config::Unit::kNode) demand.sharing = pb::Resources::EXCLUSIVE;

  TRY(ReadGresRequests(config, asked, demand));
  demand.constraint = TRY(ReadConstraint(config, asked.constraint(), Refusal::INVALID_FEATURE));
  if (!asked.prefer().empty())
    demand.preference = TRY(ReadConstraint(config, asked.prefer(), Refusal::INVALID_PREFERENCE));
  demand.required = TRY(ReadNodes(config, asked.required_nodes()));
  demand.excluded = TRY(ReadNodes(config, asked.excluded_nodes()));
  for (const NodeId node : demand.required) {
    if (!std::ranges::binary_search(demand.excluded, node)) continue;
    return Refuse(Refusal::INVALID_NODE_NAME, config[node].name + " is in both --nodelist and --exclude");
  }

  const std::optional<std::uint32_t> fixed_nodes = TRY(ReconcileGpus(asked, demand));
  TRY(SettleNodeCount(asked, fixed_nodes, demand));
  TRY(SettleCpusAndMemory(config, asked, demand));
  if (demand.LeastGpusPerNode() > 0 && std::ranges::count(demand.gres_per_node, kShard, &Gres::name) > 0)
    return Refuse(Refusal::INVALID_GRES, "ask for whole GPUs or for shards, not both");

  demand.licences = TRY(ReadLicences(config, asked.licences()));
  if (SharesCores(job, config[partition])) demand.jobs_per_core = config[partition].jobs_per_core;
  if (asked.most_switches() > 0) {
    const Seconds longest = config.scheduling.max_switch_wait;
    demand.most_switches = asked.most_switches();
    demand.switch_wait_end =
        FromUnix(std::max(job.submit_time(), job.eligible_time())) +
        (asked.has_switch_wait_seconds() ? std::min(Seconds{asked.switch_wait_seconds()}, longest) : longest);
  }
  return demand;
}

bool SharesCores(const pb::Job& job, const PartitionConfig& partition) {
  return partition.jobs_per_core > 1 && (partition.forces_sharing || job.request().resources().oversubscribe());
}

pb::Share LicenceShare(std::span<const Gres> licences) {
  pb::Share share;
  for (const Gres& licence : licences) {
    pb::GresShare& held = *share.add_gres();
    held.set_name(licence.name);
    held.set_count(licence.count);
  }
  return share;
}

pb::JobSize EstimateSize(const Config& config, const Demand& demand) {
  const std::uint64_t nodes_for_cpus = DivideUp(demand.LeastCpus(), config[demand.partition].most_cpus_on_a_node);
  pb::JobSize size;
  size.set_nodes(std::clamp(Capped(nodes_for_cpus), demand.min_nodes, demand.max_nodes));
  size.set_cpus(Capped(demand.LeastCpus()));
  size.set_tasks(Capped(demand.LeastTasks()));
  const bool fixed_per_node = demand.max_tasks_per_node != config.max_tasks_per_node && !demand.overcommit;
  const std::uint64_t tasks_per_node = fixed_per_node ? demand.max_tasks_per_node : 1;
  size.set_min_cpus_per_node(std::max(demand.min_cpus_per_node, Capped(tasks_per_node * demand.cpus_per_task)));
  *size.mutable_memory() = demand.memory;
  size.set_time_limit_minutes(demand.time_limit.minutes());
  return size;
}

Tres EstimateTres(const Config& config, const Demand& demand) {
  Tres tres{.cpus = demand.LeastCpus(), .nodes = demand.min_nodes};
  for (const Gres& gres : demand.gres_per_node) tres.AddGres(gres.name, gres.type, gres.count * demand.min_nodes);
  for (const Gres& gres : demand.gpus_per_task) tres.AddGres(gres.name, gres.type, gres.count * demand.LeastTasks());
  if (const auto& gres = demand.gpus_per_job) tres.AddGres(gres->name, gres->type, gres->count);
  const std::vector<NodeId>& nodes = config[demand.partition].nodes;
  if (demand.memory.per() != pb::Memory::NODE) {
    tres.memory =
        demand.memory.megabytes() * (demand.memory.per() == pb::Memory::CPU ? tres.cpus : tres.gres["gres/gpu"]);
  } else if (demand.memory.megabytes() > 0 || nodes.empty()) {
    tres.memory = demand.memory.megabytes() * demand.min_nodes;
  } else {
    tres.memory = config[nodes.front()].usable_memory() * demand.min_nodes;
  }
  return tres;
}

}  // namespace sluice
