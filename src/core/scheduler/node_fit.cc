#include "core/scheduler/node_fit.h"

namespace sluice {
namespace {

// The largest value from `least`, which passes, to `most` that passes.
template <class Test>
std::uint32_t Largest(std::uint32_t least, std::uint32_t most, Test passes) {
  while (least < most) {
    const std::uint32_t middle = most - (most - least) / 2;
    if (passes(middle)) {
      least = middle;
    } else {
      most = middle - 1;
    }
  }
  return least;
}

constexpr std::uint64_t Bit(std::uint64_t position) { return std::uint64_t{1} << position; }

std::uint64_t Left(std::uint64_t all, std::int64_t taken) {
  return all - std::min(all, static_cast<std::uint64_t>(taken));
}

}  // namespace

bool IsChoosy(const Demand& demand) {
  return demand.tasks_per_socket || demand.enforce_binding || demand.sharing == pb::Resources::EXCLUSIVE_TO_USER;
}

Portion NodeFit::Least(const Demand& demand) { return {demand.min_tasks_per_node, demand.gpus_per_job ? 1U : 0U}; }

Result<Portion, Misfit> NodeFit::Most() const {
  if (const auto misfit = CheckNode()) return *misfit;
  Portion portion = Least(demand_);
  TRY(Try(portion));
  if (demand_.gpus_per_job) {
    portion.job_gpus = Largest(1, static_cast<std::uint32_t>(demand_.gpus_per_job->count), [&](std::uint32_t gpus) {
      return bool{Try({portion.tasks, gpus})};
    });
  }
  portion.tasks =
      Largest(portion.tasks, std::min(demand_.tasks.value_or(0), demand_.max_tasks_per_node), [&](std::uint32_t tasks) {
        return bool{Try({tasks, portion.job_gpus})};
      });
  return portion;
}

std::optional<Misfit> NodeFit::CheckNode() const {
  if (node_.sockets < demand_.sockets_per_node || node_.cores_per_socket < demand_.cores_per_socket ||
      node_.threads_per_core < demand_.threads_per_core.value_or(1)) {
    return Misfit::kShape;
  }
  if (node_.tmp_disk < demand_.tmp_disk) return Misfit::kTmpDisk;
  if (load_.peak.cores >= node_.cores()) return Misfit::kCpus;
  const bool has_company = load_.peak.cores > 0 || std::ranges::any_of(load_.peak.pools, std::identity{});
  if (load_.closed_to_user || (demand_.sharing == pb::Resources::EXCLUSIVE && has_company)) return Misfit::kSharing;
  return std::nullopt;
}

Result<NodeFit::Pick, Misfit> NodeFit::Try(Portion portion) const {
  const std::uint64_t tasks =
      std::max<std::uint64_t>(portion.tasks, std::uint64_t{portion.job_gpus} * demand_.tasks_per_job_gpu);
  if (tasks > demand_.max_tasks_per_node) return Misfit::kCpus;
  Pick pick{.tasks = static_cast<std::uint32_t>(tasks)};

  // Requests for a type go first, so that one for any type does not take what they need.
  for (const bool typed : {true, false}) {
    const auto take = [&](const Gres& gres, std::uint64_t count) {
      return gres.type.empty() == typed || PickGres(gres, count, pick);
    };
    for (const Gres& gres : demand_.gres_per_node) {
      if (!take(gres, gres.count)) return Misfit::kGres;
    }
    for (const Gres& gres : demand_.gpus_per_task) {
      if (!take(gres, gres.count * tasks)) return Misfit::kGres;
    }
    if (demand_.gpus_per_job && !take(*demand_.gpus_per_job, portion.job_gpus)) return Misfit::kGres;
  }

  const std::uint64_t other_cpus = std::max<std::uint64_t>(pick.gpus * demand_.cpus_per_gpu, demand_.min_cpus_per_node);
  pick.cores = std::max(CoresFor(demand_.overcommit ? 1 : tasks), DivideUp(other_cpus, ThreadsUsed()));
  const bool any_core_will_do = !demand_.tasks_per_socket && !demand_.enforce_binding &&
                                config_.UnitIn(config_[demand_.partition]) != Config::Unit::kSocket;
  if (pick.cores > std::min<std::uint64_t>(Left(node_.cores(), load_.peak.cores), CoreAllowance()) ||
      (!any_core_will_do && pick.cores > UsableCores(pick).size()))
    return Misfit::kCpus;

  const pb::Memory& memory = demand_.memory;
  if (memory.per() == pb::Memory::NODE) {
    pick.memory = memory.megabytes() > 0 ? memory.megabytes() : node_.usable_memory();
  } else {
    pick.memory = memory.megabytes() * (memory.per() == pb::Memory::CPU ? pick.cores * ThreadsUsed() : pick.gpus);
  }
  if (pick.memory > FreeMemory()) return Misfit::kMemory;
  return pick;
}

// Takes the lowest free devices. Shards all come from one GPU: the fullest that has enough, so that others stay whole.
bool NodeFit::PickGres(const Gres& wanted, std::uint64_t count, Pick& pick) const {
  pick.pools.resize(node_.gres.size());
  if (wanted.name == kGpu) pick.gpus += count;
  std::optional<std::size_t> fullest;
  for (std::size_t position = 0; position < node_.gres.size() && count > 0; ++position) {
    const GresPool& pool = node_.gres[position];
    if (pool.name != wanted.name || (!wanted.type.empty() && pool.type != wanted.type)) continue;
    PoolPick& picked = pick.pools[position];
    const std::uint64_t free = FreeIn(position);
    if (pool.on_gpu) {
      if (free >= picked.count + count && (!fullest || free < FreeIn(*fullest))) fullest = position;
    } else if (!pool.indexed) {
      const std::uint64_t taken = std::min(count, free - picked.count);
      picked.count += taken;
      count -= taken;
    }
    for (std::uint32_t device = 0; pool.indexed && device < pool.count && count > 0 && picked.count < free; ++device) {
      if ((picked.devices & Bit(device)) != 0 || !IsFree(position, device)) continue;
      picked.devices |= Bit(device);
      ++picked.count;
      --count;
    }
  }
  if (fullest) pick.pools[*fullest].count += std::exchange(count, 0);
  return count == 0;
}

std::uint64_t NodeFit::FreeIn(std::size_t pool) const { return Left(node_.gres[pool].count, load_.peak.pool(pool)); }

bool NodeFit::IsFree(std::size_t pool, std::uint32_t device) const {
  if ((load_.use.devices_of(pool) & Bit(device)) != 0) return false;
  const GresPool& devices = node_.gres[pool];
  for (std::size_t position = 0; devices.name == kGpu && position < node_.gres.size(); ++position) {
    if (node_.gres[position].on_gpu == devices.first_index + device && load_.peak.pool(position) > 0) return false;
  }
  return !demand_.enforce_binding || device >= devices.near_cores.size() || devices.near_cores[device].empty() ||
         !std::ranges::all_of(devices.near_cores[device], [&](std::uint32_t core) { return load_.use.cores[core]; });
}

Megabytes NodeFit::FreeMemory() const {
  return Left(node_.usable_memory(), config_.memory_is_consumable ? load_.peak.memory : 0);
}

std::uint32_t NodeFit::ThreadsUsed() const {
  return std::min(node_.cpus_per_core(), demand_.threads_per_core.value_or(kMaxCount));
}

std::uint64_t NodeFit::CoresFor(std::uint64_t tasks) const {
  if (demand_.tasks_per_core == 1) return tasks * DivideUp(demand_.cpus_per_task, ThreadsUsed());
  return std::max(DivideUp(tasks * demand_.cpus_per_task, ThreadsUsed()),
                  DivideUp(tasks, demand_.tasks_per_core.value_or(kMaxCount)));
}

// What MaxCPUsPerNode leaves to this partition's jobs.
std::uint32_t NodeFit::CoreAllowance() const {
  const auto& most = config_[demand_.partition].max_cpus_per_node;
  if (!most) return node_.cores();
  const std::uint64_t cores = Left(*most, load_.partition_cpus) / node_.cpus_per_core();
  return static_cast<std::uint32_t>(Left(cores, load_.peak.promised_cores));
}

// In order of preference: those near the picked devices, then the lowest.
std::vector<std::uint32_t> NodeFit::UsableCores(const Pick& pick) const {
  CoreSet near;
  for (std::size_t position = 0; position < pick.pools.size(); ++position) {
    const GresPool& pool = node_.gres[position];
    for (std::size_t device = 0; device < pool.near_cores.size(); ++device) {
      if ((pick.pools[position].devices & Bit(device)) == 0) continue;
      for (const std::uint32_t core : pool.near_cores[device]) near.set(core);
    }
  }
  std::vector<std::uint64_t> room(node_.sockets,
                                  demand_.tasks_per_socket ? CoresFor(*demand_.tasks_per_socket) : kMaxCount);
  if (config_.UnitIn(config_[demand_.partition]) == Config::Unit::kSocket) {
    for (std::uint32_t core = 0; core < node_.cores(); ++core) {
      if (load_.use.cores[core]) room[core / node_.cores_per_socket] = 0;
    }
  }
  std::vector<std::uint32_t> usable;
  for (const bool want_near : {true, false}) {
    if (!want_near && demand_.enforce_binding && near.any()) break;
    for (std::uint32_t core = 0; core < node_.cores(); ++core) {
      std::uint64_t& on_socket = room[core / node_.cores_per_socket];
      if (load_.use.cores[core] || near[core] != want_near || on_socket == 0) continue;
      --on_socket;
      usable.push_back(core);
    }
  }
  return usable;
}

pb::Share NodeFit::Take(Portion portion) const {
  Pick pick = *Try(portion);
  const bool whole_node = demand_.sharing == pb::Resources::EXCLUSIVE;
  std::vector<std::uint32_t> chosen = UsableCores(pick);
  chosen.resize(pick.cores);
  const std::uint32_t unit =
      whole_node ? node_.cores()
                 : (config_.UnitIn(config_[demand_.partition]) == Config::Unit::kSocket ? node_.cores_per_socket : 1);
  std::ranges::sort(chosen);

  pb::Share share;
  share.set_node(node_.name);
  for (const std::uint32_t core : chosen) {
    if (!share.cores().empty() && core <= *share.cores().rbegin()) continue;
    for (std::uint32_t offset = 0; offset < unit; ++offset) share.add_cores(core / unit * unit + offset);
  }
  const auto cores = static_cast<std::uint32_t>(share.cores_size());
  share.set_cpus(cores * node_.cpus_per_core());
  share.set_usable_cpus(cores * ThreadsUsed());
  share.set_tasks(pick.tasks);
  // Cores that were only rounded up to bring their memory along as far as there is any.
  if (demand_.memory.per() == pb::Memory::CPU)
    pick.memory = std::min(FreeMemory(), demand_.memory.megabytes() * share.usable_cpus());
  share.set_memory_megabytes(pick.memory);

  pick.pools.resize(node_.gres.size());
  for (std::size_t position = 0; position < node_.gres.size(); ++position) {
    const GresPool& pool = node_.gres[position];
    const PoolPick picked = whole_node && !pool.on_gpu ? PoolPick{pool.count, ~std::uint64_t{0}} : pick.pools[position];
    if (picked.count == 0) continue;
    pb::GresShare& gres = *share.add_gres();
    gres.set_name(pool.name);
    gres.set_type(pool.type);
    gres.set_count(picked.count);
    if (pool.on_gpu) gres.set_on_gpu(*pool.on_gpu);
    for (std::uint32_t device = 0; pool.indexed && device < pool.count; ++device) {
      if ((picked.devices & Bit(device)) != 0) gres.add_indexes(pool.first_index + device);
    }
  }
  return share;
}

}  // namespace sluice
