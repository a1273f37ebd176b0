#include "stepd/cgroup.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <linux/sched.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <map>
#include <thread>

#include "model/hostlist.h"
#include "model/limits.h"
#include "model/text.h"
#include "os/fd.h"
#include "os/files.h"
#include "stepd/device_fence.h"

namespace sluice {
namespace {

constexpr std::string_view kUnified;  // The v2 tree has no controller's name in /proc/self/cgroup.
constexpr std::string_view kAside = "/sluice-launchers";

std::string ContentsOf(const std::string& path) {
  Result<std::string> text = ReadFile(path);
  return text ? *std::move(text) : std::string();
}

// From the first line that starts with `key`.
std::optional<std::uint64_t> NumberIn(const std::string& path, std::string_view key = "") {
  const std::string text = ContentsOf(path);
  for (std::string_view line : Split(text, '\n')) {
    if (Consume(line, key)) return ParseNumber<std::uint64_t>(line);
  }
  return std::nullopt;
}

// This process's folder for each controller.
std::map<std::string, std::string, std::less<>> OwnFolders() {
  std::map<std::string, std::string, std::less<>> folders;
  const std::string memberships = ContentsOf("/proc/self/cgroup");
  const std::string mounts = ContentsOf("/proc/self/mountinfo");
  for (const std::string_view membership : Split(memberships, '\n')) {
    const auto [controllers, path] = Cut(Cut(membership, ':').after.value_or(""), ':');
    if (!path) continue;
    for (const std::string_view mount : Split(mounts, '\n')) {
      // ID PARENT DEVICE ROOT PLACE ... - TYPE SOURCE OPTIONS
      const std::vector<std::string_view> fields = Split(mount, ' ');
      if (fields.size() < 10 || fields[fields.size() - 3] != (controllers.empty() ? "cgroup2" : "cgroup")) continue;
      std::string_view below = *path;
      if (!Consume(below, fields[3] == "/" ? "" : fields[3])) continue;
      if (below.ends_with(kAside)) below.remove_suffix(kAside.size());
      for (const std::string_view controller : Split(controllers, ',')) {
        if (controller != kUnified && !Contains(Split(fields.back(), ','), controller)) continue;
        folders.emplace(controller, fmt::format("{}{}", fields[4], below == "/" ? "" : below));
      }
    }
  }
  return folders;
}

bool MakeFolder(const std::string& folder) { return mkdir(folder.c_str(), 0755) == 0 || errno == EEXIST; }

bool Delegate(const std::string& folder, std::string_view controller) {
  return static_cast<bool>(WriteToFile(folder + "/cgroup.subtree_control", fmt::format("+{}", controller)));
}

// A v1 cpuset takes no processes until it has been given CPUs and memory nodes.
Status InheritCpuset(const std::string& folder) {
  for (const char* file : {"/cpuset.cpus", "/cpuset.mems"}) {
    const std::string parents = TRY(ReadFile(FolderOf(folder) + file));
    TRY(WriteToFile(folder + file, parents));
  }
  return WriteToFile(folder + "/cgroup.clone_children", "1");
}

std::vector<std::string> ChildrenOf(const std::string& folder) {
  std::vector<std::string> children;
  if (DIR* listing = opendir(folder.c_str())) {
    while (const dirent* entry = readdir(listing)) {
      if (entry->d_type == DT_DIR && entry->d_name[0] != '.') children.push_back(folder + "/" + entry->d_name);
    }
    closedir(listing);
  }
  return children;
}

}  // namespace

Cgroup Cgroup::MakeRoot(const std::string& name) {
  const auto own = OwnFolders();
  const auto make = [&](std::string_view controller) {
    const auto found = own.find(controller);
    return found != own.end() && MakeFolder(found->second + "/" + name) ? found->second + "/" + name : "";
  };
  Cgroup root;
  if (own.contains("memory")) {
    root.memory_ = make("memory");
    root.cpuacct_ = make("cpuacct");
    root.devices_ = geteuid() == 0 ? make("devices") : "";
    root.tracker_ = make("freezer");
    if (root.tracker_.empty()) root.tracker_ = root.memory_;
    root.cpuset_ = make("cpuset");
    if (root.pins_cores() && !InheritCpuset(root.cpuset_)) RemoveCgroup(std::exchange(root.cpuset_, {}));
    if (root.limits_memory()) std::ignore = WriteToFile(root.memory_ + "/memory.use_hierarchy", "1");
    return root;
  }

  const std::string folder = make(kUnified);
  if (folder.empty()) return root;
  root.unified_ = true;
  root.tracker_ = root.cpuacct_ = folder;
  if (geteuid() == 0) root.devices_ = folder;
  // A v2 cgroup cannot both hold a process and pass controllers on, so a launcher that is alone in its own moves down.
  const std::string parent = FolderOf(folder);
  if (Trim(ContentsOf(parent + "/cgroup.procs")) == std::to_string(getpid()) && MakeFolder(folder + "/launcher")) {
    std::ignore = WriteToFile(folder + "/launcher/cgroup.procs", "0");
  }
  if (Delegate(parent, "memory") && Delegate(folder, "memory")) root.memory_ = folder;
  // Without memory the parent may still hold processes, and cpuset would then turn it into a threaded subtree.
  if (root.limits_memory() && Delegate(parent, "cpuset") && Delegate(folder, "cpuset")) root.cpuset_ = folder;
  return root;
}

void Cgroup::StepAside() {
  const auto own = OwnFolders();
  const auto unified = own.find(kUnified);
  if (own.contains("memory") || unified == own.end()) return;
  const std::string folder = unified->second + std::string(kAside);
  if (MakeFolder(folder)) std::ignore = WriteToFile(folder + "/cgroup.procs", "0");
}

Cgroup Cgroup::Child(const std::string& name) const {
  Cgroup child = *this;
  for (std::string* folder : {&child.tracker_, &child.memory_, &child.cpuacct_, &child.cpuset_, &child.devices_}) {
    if (!folder->empty()) *folder += "/" + name;
  }
  return child;
}

Cgroup Cgroup::ForJob(const std::string& name, const pb::Confinement& confinement) const {
  Cgroup job = Child(name);
  if (!confinement.cores()) job.cpuset_.clear();
  if (!confinement.devices()) job.devices_.clear();
  return job;
}

std::vector<std::string> Cgroup::Folders() const {
  std::vector<std::string> folders;
  for (const std::string* folder : {&tracker_, &memory_, &cpuacct_, &cpuset_, &devices_}) {
    if (!folder->empty() && !Contains(folders, *folder)) folders.push_back(*folder);
  }
  return folders;
}

Status Cgroup::Make() const {
  for (const std::string& folder : Folders()) {
    if (!MakeFolder(folder)) return SystemError("cannot make the cgroup " + folder);
  }
  return Ok{};
}

Status Cgroup::ShareControllers() const {
  if (!unified_ || !limits_memory()) return Ok{};
  return WriteToFile(tracker_ + "/cgroup.subtree_control", pins_cores() ? "+memory +cpuset" : "+memory");
}

Status Cgroup::Pin(const std::set<std::uint32_t>& cpus) const {
  return pins_cores() ? WriteToFile(cpuset_ + "/cpuset.cpus", Join(cpus)) : Ok{};
}

Status Cgroup::Fence(const pb::AttemptSpec& spec) const {
  if (!fences_devices()) return Ok{};
  const std::vector<DeviceNumber> denied = DeniedDevices(spec);
  return unified_ ? FenceWithFilter(devices_, denied) : FenceWithList(devices_, denied);
}

Status Cgroup::LimitMemory(const pb::Confinement& confinement, std::uint64_t megabytes) const {
  if (!limits_memory() || megabytes == 0 || !(confinement.memory() || confinement.swap())) return Ok{};
  const auto bytes_for = [&](double percent) {
    const auto share = static_cast<std::uint64_t>(static_cast<double>(megabytes * kMiB) * percent / 100);
    return std::max(share, confinement.min_memory_megabytes() * kMiB);
  };
  const double percent = confinement.memory() ? confinement.memory_percent() : 100;
  const std::uint64_t with_swap = bytes_for(percent + confinement.swap_percent());
  const std::uint64_t memory = confinement.memory() ? bytes_for(percent) : with_swap;
  TRY(WriteToFile(memory_ + (unified_ ? "/memory.max" : "/memory.limit_in_bytes"), std::to_string(memory)));

  // A kernel that does not account for swap lacks the file.
  const std::string swap_file = memory_ + (unified_ ? "/memory.swap.max" : "/memory.memsw.limit_in_bytes");
  if (!confinement.swap() || !Exists(swap_file)) return Ok{};
  return WriteToFile(swap_file, std::to_string(unified_ ? with_swap - memory : with_swap));
}

// Moving a whole process takes a lock that can stall for milliseconds. Being born in a cgroup (v2), or moving oneself
// as a lone thread (v1), does not.
pid_t Cgroup::Fork() const {
  if (!unified_) return fork();
  const Fd folder(open(tracker_.c_str(), O_PATH | O_CLOEXEC));
  if (!folder) return -1;
  clone_args arguments{};
  arguments.flags = CLONE_INTO_CGROUP;
  arguments.exit_signal = SIGCHLD;
  arguments.cgroup = static_cast<std::uint64_t>(folder.get());
  const long pid = syscall(SYS_clone3, &arguments, sizeof arguments);
  // Kernels before 5.7 cannot do that, and container runtimes often forbid it.
  return pid < 0 && (errno == ENOSYS || errno == E2BIG) ? fork() : static_cast<pid_t>(pid);
}

Status Cgroup::Enter() const {
  if (unified_) return ProcessesIn(tracker_).empty() ? WriteToFile(tracker_ + "/cgroup.procs", "0") : Ok{};
  for (const std::string& folder : Folders()) TRY(WriteToFile(folder + "/tasks", "0"));
  return Ok{};
}

std::uint64_t Cgroup::OutOfMemoryKills() const {
  return limits_memory()
             ? NumberIn(memory_ + (unified_ ? "/memory.events" : "/memory.oom_control"), "oom_kill ").value_or(0)
             : 0;
}

pb::Usage Cgroup::Measure(const rusage& otherwise) const {
  const auto microseconds = [&](const char* v2_key, const char* v1_file, const timeval& time) {
    const auto counted = cpuacct_.empty() ? std::nullopt
                         : unified_       ? NumberIn(cpuacct_ + "/cpu.stat", v2_key)
                                          : NumberIn(cpuacct_ + v1_file);
    return counted ? *counted / (unified_ ? 1 : 1000)
                   : static_cast<std::uint64_t>(time.tv_sec * 1'000'000 + time.tv_usec);
  };
  const auto peak =
      limits_memory() ? NumberIn(memory_ + (unified_ ? "/memory.peak" : "/memory.max_usage_in_bytes")) : std::nullopt;
  pb::Usage usage;
  usage.set_user_cpu_microseconds(microseconds("user_usec ", "/cpuacct.usage_user", otherwise.ru_utime));
  usage.set_system_cpu_microseconds(microseconds("system_usec ", "/cpuacct.usage_sys", otherwise.ru_stime));
  usage.set_peak_memory_bytes(peak.value_or(static_cast<std::uint64_t>(otherwise.ru_maxrss) * kKiB));
  usage.set_summed_memory_bytes(usage.peak_memory_bytes());
  return usage;
}

std::vector<pid_t> ProcessesIn(const std::string& folder) {
  std::vector<pid_t> pids;
  const std::string listing = ContentsOf(folder + "/cgroup.procs");
  for (const std::string_view line : Split(listing, '\n')) {
    if (const auto pid = ParseNumber<pid_t>(line); pid > 0) pids.push_back(*pid);
  }
  for (const std::string& child : ChildrenOf(folder)) {
    const std::vector<pid_t> below = ProcessesIn(child);
    pids.insert(pids.end(), below.begin(), below.end());
  }
  return pids;
}

std::vector<std::string> CgroupsIn(const std::string& folder) {
  std::vector<std::string> folders;
  for (const std::string& child : ChildrenOf(folder)) std::ranges::move(CgroupsIn(child), std::back_inserter(folders));
  folders.push_back(folder);
  return folders;
}

void KillProcessesIn(const std::string& folder) {
  if (ProcessesIn(folder).empty() || WriteToFile(folder + "/cgroup.kill", "1")) return;
  // While it is frozen, nothing can fork its way off the list. Each version lacks the other's file.
  const auto freeze = [&](bool frozen) {
    std::ignore = WriteToFile(folder + "/freezer.state", frozen ? "FROZEN" : "THAWED");
    std::ignore = WriteToFile(folder + "/cgroup.freeze", frozen ? "1" : "0");
  };
  freeze(true);
  for (const pid_t pid : ProcessesIn(folder)) kill(pid, SIGKILL);
  freeze(false);
}

std::vector<pid_t> DestroyCgroup(const std::string& folder, std::chrono::milliseconds patience) {
  return KillUntilGone(patience, [&] {
    if (RemoveCgroup(folder)) return std::vector<pid_t>{};
    std::vector<pid_t> alive = ProcessesIn(folder);
    KillProcessesIn(folder);
    if (alive.empty()) RemoveCgroup(folder);
    return alive;
  });
}

std::vector<pid_t> KillUntilGone(std::chrono::milliseconds patience,
                                 const std::function<std::vector<pid_t>()>& kill_all) {
  using namespace std::chrono_literals;
  const auto deadline = std::chrono::steady_clock::now() + patience;
  for (std::chrono::microseconds pause = 100us;; pause = std::min<std::chrono::microseconds>(2 * pause, 100ms)) {
    std::vector<pid_t> alive = kill_all();
    if (alive.empty() || std::chrono::steady_clock::now() >= deadline) return alive;
    std::this_thread::sleep_for(pause);
  }
}

std::set<std::uint32_t> CpusOf(const google::protobuf::RepeatedPtrField<pb::Cpu>& cpus) {
  std::set<std::uint32_t> numbers;
  for (const pb::Cpu& cpu : cpus) numbers.insert(cpu.number());
  return numbers;
}

bool RemoveCgroup(const std::string& folder) {
  if (rmdir(folder.c_str()) == 0 || errno == ENOENT) return true;
  for (const std::string& child : ChildrenOf(folder)) RemoveCgroup(child);
  return rmdir(folder.c_str()) == 0 || errno == ENOENT;
}

}  // namespace sluice
