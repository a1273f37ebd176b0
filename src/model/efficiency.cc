#include "model/efficiency.h"

#include <fmt/format.h>

#include <cmath>

#include "model/family.h"
#include "model/gres.h"
#include "model/job.h"
#include "model/limits.h"
#include "model/sizes.h"
#include "model/text.h"
#include "model/tres_list.h"

namespace sluice {
namespace {

constexpr double kMargin = 1.2;

double Part(double used, double whole) { return whole > 0 ? used / whole : 0; }
std::uint64_t RoundUp(double amount, std::uint64_t step) {
  return std::max<std::uint64_t>(static_cast<std::uint64_t>(std::ceil(amount / static_cast<double>(step))), 1) * step;
}

std::string Duration(double seconds) { return FormatDuration(Seconds{std::llround(seconds)}, DurationStyle::kPadded); }

std::string Size(double bytes) {
  constexpr std::string_view kUnits = "MGTP";
  std::size_t unit = 0;
  for (bytes /= kMiB; bytes >= 1024 && unit + 1 < kUnits.size(); bytes /= 1024) ++unit;
  return fmt::format("{:.2f} {}B", bytes, kUnits[unit]);
}

// Such a job ends TIMEOUT too, but more time would not have helped it.
bool RanOutOfBudget(const pb::Job& job) {
  return job.state() == pb::TIMEOUT && job.outcome().reason() == pb::TIME_LIMIT && !job.outcome().explanation().empty();
}
bool RanOutOfTime(const pb::Job& job) { return job.state() == pb::TIMEOUT && !RanOutOfBudget(job); }

// For each node.
std::optional<Megabytes> FittingMemory(const pb::Job& job) {
  Megabytes given = 0;
  for (const pb::Share& share : job.allocation().shares()) given = std::max(given, share.memory_megabytes());
  if (job.state() == pb::OUT_OF_MEMORY) return 2 * given;
  const double needed = static_cast<double>(job.outcome().usage().peak_memory_bytes()) / kMiB * kMargin;
  if (needed == 0) return std::nullopt;
  const Megabytes rounded = RoundUp(needed, needed > 1000 ? 1024 : 100);
  return given > 0 ? std::min(rounded, given) : rounded;
}

std::uint64_t FittingMinutes(const pb::Job& job, const Efficiency& use) {
  const double minutes = use.seconds / 60 * (RanOutOfTime(job) ? 2 : kMargin);
  const std::uint64_t rounded = RoundUp(minutes, minutes > 600 ? 60 : minutes > 30 ? 10 : 5);
  return RanOutOfTime(job) ? rounded : std::min<std::uint64_t>(rounded, LimitOf(job).minutes());
}

std::string DescribeMemory(const pb::Job& job, const Efficiency& use) {
  const pb::Memory& asked = job.size().memory();
  const bool per_cpu = asked.per() == pb::Memory::CPU;
  return fmt::format("Memory Utilized: {}\nMemory Efficiency: {:.2f}% of {} ({}/{})\n", Size(use.peak_bytes),
                     100 * Part(use.peak_bytes, use.memory_bytes), Size(use.memory_bytes),
                     Size(use.memory_bytes / (per_cpu ? use.cpus : job.size().nodes())), per_cpu ? "core" : "node");
}

std::string DescribeGpus(const pb::Job& job, const Efficiency& use) {
  if (use.gpus == 0) return "";
  if (!use.gpu_busy) return fmt::format("GPUs: {:.0f} (not measured)\n", use.gpus);
  const auto peak = static_cast<double>(job.outcome().usage().gpus().peak_memory_bytes());
  const auto whole = static_cast<double>(job.outcome().usage().gpus().memory_bytes());
  return fmt::format(
      "GPUs: {:.0f}\nGPU Efficiency: {:.2f}%\nGPU Memory Utilized: {}\nGPU Memory Efficiency: {:.2f}% of {} (fullest "
      "card)\n",
      use.gpus, 100 * *use.gpu_busy, Size(peak), 100 * Part(peak, whole), Size(whole));
}

}  // namespace

Efficiency::Efficiency(const pb::Job& job)
    : seconds(static_cast<double>(job.outcome().end_time() - ToUnix(UnbrokenStartOf(job)))),
      cpus(job.size().cpus()),
      cpu_seconds(static_cast<double>(job.outcome().usage().user_cpu_microseconds() +
                                      job.outcome().usage().system_cpu_microseconds()) /
                  1e6),
      memory_bytes(static_cast<double>(CountIn(job.allocation().tres(), "mem")) * kMiB),
      peak_bytes(static_cast<double>(job.outcome().usage().summed_memory_bytes())),
      gpus(0),
      billing(static_cast<double>(CountIn(job.allocation().tres(), "billing"))) {
  for (const pb::Share& share : job.allocation().shares()) {
    for (const pb::GresShare& gres : share.gres()) gpus += gres.name() == kGpu ? static_cast<double>(gres.count()) : 0;
  }
  if (const pb::GpuUsage& sampled = job.outcome().usage().gpus(); sampled.watched_seconds() > 0)
    gpu_busy = sampled.busy_seconds() / sampled.watched_seconds();
}

double Efficiency::Overall() const {
  return std::min(gpu_busy.value_or(std::max(Part(cpu_seconds, cpus * seconds), Part(peak_bytes, memory_bytes))), 1.0);
}

std::string FittingRequest(const pb::Job& job) {
  constexpr double kLongEnoughToJudge = 60;
  const Efficiency use(job);
  std::vector<std::string> options;
  const std::uint64_t cpus_per_task = RoundUp(Part(use.cpu_seconds, use.seconds * job.size().tasks()) * kMargin, 1);
  if (use.seconds >= kLongEnoughToJudge && use.cpu_seconds > 0 &&
      2 * cpus_per_task <= job.request().resources().cpus_per_task())
    options.push_back(fmt::format("--cpus-per-task={}", cpus_per_task));
  if (const std::optional<Megabytes> memory = FittingMemory(job))
    options.push_back(*memory % 1024 == 0 ? fmt::format("--mem={}G", *memory / 1024)
                                          : fmt::format("--mem={}M", *memory));
  const std::uint64_t minutes = FittingMinutes(job, use);
  options.push_back(minutes >= 1440 ? "--time=" + Duration(static_cast<double>(minutes) * 60)
                                    : fmt::format("--time={}:{:02}:00", minutes / 60, minutes % 60));
  return Join(options, " ");
}

std::string DescribeEfficiency(const pb::Job& job, const std::string& cluster) {
  const pb::JobState state = job.state() == pb::COMPLETING ? pb::RUNNING : job.state();
  std::string text = fmt::format("Job ID: {}\n", job.id());
  if (IsArray(job)) text += fmt::format("Array Job ID: {}\n", LabelOf(job));
  text +=
      fmt::format("Cluster: {}\nUser/Group: {}/{}\nState: {}{}\n", cluster, job.user(), job.group(), NameOf(state).name,
                  HasEnded(state) ? fmt::format(" (exit code {})", job.outcome().exit_code()) : "");
  const std::uint32_t nodes = std::max(job.size().nodes(), 1U);
  text += job.size().cpus() == 1 ? "Cores: 1\n"
                                 : fmt::format("Nodes: {}\nCores per node: {}\n", nodes, job.size().cpus() / nodes);
  if (!HasEnded(state) || !job.has_allocation()) {
    return text + (HasEnded(state)
                       ? "Efficiency not available for a job that never started.\n"
                       : fmt::format("Efficiency not available for jobs in the {} state.\n", NameOf(state).name));
  }
  const Efficiency use(job);
  text += fmt::format("CPU Utilized: {}\nCPU Efficiency: {:.2f}% of {} core-walltime\nJob Wall-clock time: {}\n",
                      Duration(use.cpu_seconds), std::min(100 * Part(use.cpu_seconds, use.cpus * use.seconds), 100.0),
                      Duration(use.cpus * use.seconds), Duration(use.seconds));
  text += DescribeMemory(job, use);
  if (const auto limit = static_cast<double>(LimitOf(job).duration().count()); !LimitOf(job).unlimited())
    text += fmt::format("Time Efficiency: {:.2f}% of {} time limit\n", 100 * Part(use.seconds, limit), Duration(limit));
  text += DescribeGpus(job, use);
  if (RanOutOfBudget(job)) text += fmt::format("Ended by a budget: {}\n", job.outcome().explanation());
  return text + fmt::format("{}: {}\n",
                            state == pb::COMPLETED ? "Request that would have fitted"
                            : RanOutOfTime(job) || state == pb::OUT_OF_MEMORY
                                ? "It was cut short, so try"
                                : "Request that would have fitted as far as it got",
                            FittingRequest(job));
}

}  // namespace sluice
