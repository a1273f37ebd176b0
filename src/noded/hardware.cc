#include "noded/hardware.h"

#include <fmt/format.h>
#include <hwloc.h>
#include <sys/statvfs.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <memory>
#include <set>

#include "model/limits.h"
#include "model/text.h"
#include "model/version.h"
#include "os/fd.h"
#include "os/process.h"

namespace sluice {

Result<Topology> Topology::Discover() {
  hwloc_topology_t machine = nullptr;
  if (hwloc_topology_init(&machine) != 0) return SystemError("cannot start hwloc");
  const std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> owner(machine, hwloc_topology_destroy);
  hwloc_topology_set_flags(machine, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING);
  if (hwloc_topology_load(machine) != 0) return SystemError("cannot read the machine's topology");

  Topology topology;
  topology.memory = hwloc_get_root_obj(machine)->total_memory / kMiB;
  std::set<hwloc_obj_t> packages;
  hwloc_obj_t last_core = nullptr;
  for (hwloc_obj_t thread = nullptr; (thread = hwloc_get_next_obj_by_type(machine, HWLOC_OBJ_PU, thread)) != nullptr;) {
    hwloc_obj_t core = hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_CORE, thread);
    if (core == nullptr || core != last_core) topology.cores.emplace_back();
    last_core = core;
    packages.insert(hwloc_get_ancestor_obj_by_type(machine, HWLOC_OBJ_PACKAGE, thread));
    topology.cores.back().threads.push_back(thread->os_index);
    topology.cores.back().socket = static_cast<std::uint32_t>(packages.size() - 1);
    topology.cores.back().memory_node = static_cast<std::uint32_t>(std::max(hwloc_bitmap_first(thread->nodeset), 0));
  }
  if (topology.cores.empty()) return Error{"hwloc finds no CPUs"};
  if (topology.cores.size() % packages.size() == 0) topology.sockets = static_cast<std::uint32_t>(packages.size());
  return topology;
}

void Topology::Grant(const pb::Share& share, const pb::NodeSettings& settings, pb::AttemptSpec& spec) const {
  // A line such as "CPUs=64" on a machine of 32 cores calls each thread a core.
  std::vector<Core> units;
  for (const Core& core : cores) {
    if (settings.threads_per_core() > 1 || settings.cores() <= cores.size()) {
      units.push_back(core);
    } else {
      for (const std::uint32_t thread : core.threads) units.push_back({{thread}, core.socket, core.memory_node});
    }
  }
  for (const std::uint32_t index : share.cores()) {
    const Core& unit = units[index % units.size()];
    const auto describe = [&](pb::Cpu& cpu, std::size_t thread) {
      cpu.set_number(unit.threads[thread % unit.threads.size()]);
      cpu.set_core(index);
      cpu.set_socket(unit.socket);
      cpu.set_memory_node(unit.memory_node);
    };
    for (std::size_t thread = 0; thread < unit.threads.size(); ++thread) describe(*spec.add_cpus(), thread);
    for (std::size_t slot = 0; slot < share.usable_cpus() / static_cast<std::size_t>(share.cores_size()); ++slot)
      describe(*spec.add_slots(), slot);
  }
}

std::string Topology::Describe() const {
  const auto fewest_threads =
      std::ranges::min(cores, {}, [](const Core& core) { return core.threads.size(); }).threads.size();
  return fmt::format("Sockets={} CoresPerSocket={} ThreadsPerCore={} RealMemory={}", sockets, cores.size() / sockets,
                     fewest_threads, memory);
}

std::vector<std::string> ShortfallsOf(const Topology& topology, const pb::NodeSettings& settings) {
  std::vector<std::string> shortfalls;
  // RealMemory may have come from `slurmd -C` or from `sluice-noded -C`, which count a little differently.
  struct sysinfo figures {};
  sysinfo(&figures);
  const Megabytes memory = std::max<Megabytes>(topology.memory, figures.totalram * figures.mem_unit / kMiB);
  if (memory * 100 < settings.memory_megabytes() * settings.memory_percent()) {
    shortfalls.push_back(fmt::format("Low RealMemory (reported:{} < {}.00% of configured:{})", memory,
                                     settings.memory_percent(), settings.memory_megabytes()));
  }
  if (settings.tmp_disk_megabytes() == 0) return shortfalls;
  struct statvfs disk {};
  statvfs(ReplaceAll(ReplaceAll(settings.tmp_file_system(), "%n", settings.node()), "%h", HostName()).c_str(), &disk);
  if (const Megabytes size = disk.f_blocks * disk.f_frsize / kMiB; size < settings.tmp_disk_megabytes()) {
    shortfalls.push_back(fmt::format("Low TmpDisk (reported:{} in {} < configured:{})", size,
                                     settings.tmp_file_system(), settings.tmp_disk_megabytes()));
  }
  return shortfalls;
}

pb::Machine DescribeMachine() {
  utsname system{};
  uname(&system);
  struct sysinfo figures {};
  sysinfo(&figures);
  pb::Machine machine;
  machine.set_architecture(system.machine);
  machine.set_system(fmt::format("{} {} {}", system.sysname, system.release, system.version));
  machine.set_version(std::string(kSlurmVersion));
  machine.set_boot_time(ToUnix(Now()) - figures.uptime);
  machine.set_daemon_start_time(ToUnix(Now()));
  return machine;
}

pb::Load MeasureLoad() {
  struct sysinfo figures {};
  sysinfo(&figures);
  pb::Load load;
  load.set_run_queue(static_cast<float>(figures.loads[1]) / (1 << SI_LOAD_SHIFT));
  load.set_free_megabytes(figures.freeram * figures.mem_unit / kMiB);
  return load;
}

}  // namespace sluice
