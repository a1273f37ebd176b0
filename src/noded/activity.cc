#include "noded/activity.h"

#include <cmath>

#include "model/text.h"
#include "os/files.h"

namespace sluice {
namespace {

// Of the lines that start with one of `keys`, in that file of the first folder that has such lines.
std::optional<std::uint64_t> SumIn(const std::string& cgroups, const char* file,
                                   std::initializer_list<std::string_view> keys) {
  std::optional<std::uint64_t> sum;
  for (const std::string_view folder : Split(cgroups, '\n')) {
    const Result<std::string> text = folder.empty() || sum ? Error{} : ReadFile(std::string(folder) + file);
    for (std::string_view line : Split(text ? std::string_view(*text) : "", '\n')) {
      if (line.empty() || std::ranges::none_of(keys, [&](std::string_view key) { return Consume(line, key); }))
        continue;
      sum = sum.value_or(0) + ParseNumber<std::uint64_t>(line).value_or(0);
    }
  }
  return sum;
}

std::optional<std::uint64_t> CpuMicrosecondsIn(const std::string& cgroups) {
  if (const std::optional<std::uint64_t> nanoseconds = SumIn(cgroups, "/cpuacct.usage", {""}))
    return *nanoseconds / 1000;
  return SumIn(cgroups, "/cpu.stat", {"usage_usec "});
}

std::optional<std::uint64_t> MemoryBytesIn(const std::string& cgroups) {
  const std::optional<std::uint64_t> under_v1 = SumIn(cgroups, "/memory.stat", {"total_rss ", "total_shmem "});
  return under_v1 ? under_v1 : SumIn(cgroups, "/memory.stat", {"anon ", "shmem "});
}

}  // namespace

std::optional<pb::Activity> ActivityGauge::Read(const std::string& cgroups, const pb::GpuUsage& gpus,
                                                std::size_t cards) {
  const auto then = std::exchange(read_at_, std::chrono::steady_clock::now());
  const std::optional<std::uint64_t> cpu_before = std::exchange(cpu_microseconds_, CpuMicrosecondsIn(cgroups));
  const pb::GpuUsage gpus_before = std::exchange(gpus_, gpus);
  if (!then) return std::nullopt;

  const double seconds = std::chrono::duration<double>(*read_at_ - *then).count();
  pb::Activity activity;
  activity.set_seconds(static_cast<std::uint32_t>(std::lround(seconds)));
  if (cpu_before && cpu_microseconds_ >= cpu_before)
    activity.set_busy_cpus(static_cast<double>(*cpu_microseconds_ - *cpu_before) / 1e6 / seconds);
  if (const std::optional<std::uint64_t> bytes = MemoryBytesIn(cgroups)) activity.set_memory_bytes(*bytes);
  if (const double watched = gpus.watched_seconds() - gpus_before.watched_seconds(); watched > 0) {
    activity.set_gpus(static_cast<std::uint32_t>(cards));
    activity.set_busy_gpus((gpus.busy_seconds() - gpus_before.busy_seconds()) / watched * static_cast<double>(cards));
  }
  return activity;
}

}  // namespace sluice
