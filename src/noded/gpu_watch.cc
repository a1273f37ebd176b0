#include "noded/gpu_watch.h"

#include <utility>

namespace sluice {
namespace {

constexpr std::chrono::seconds kPeriod{2};

void Add(pb::GpuUsage& usage, const GpuReading& reading) {
  usage.set_watched_seconds(usage.watched_seconds() + kPeriod.count());
  usage.set_busy_seconds(usage.busy_seconds() + reading.busy * kPeriod.count());
  if (reading.used_bytes < usage.peak_memory_bytes()) return;
  usage.set_peak_memory_bytes(reading.used_bytes);
  usage.set_memory_bytes(reading.total_bytes);
}

}  // namespace

void GpuWatch::Begin(const std::string& attempt, const pb::AttemptSpec& spec) {
  Watched watched;
  for (const pb::Device& device : spec.devices()) {
    if (device.gpu() && device.granted() && !device.file().empty()) watched.files.push_back(device.file());
  }
  // What a shared card does is not one job's doing.
  const pb::Launch& launch = spec.launch();
  const auto& held = launch.job().allocation().shares(static_cast<int>(launch.share())).gres();
  if (watched.files.empty() || std::ranges::any_of(held, &pb::GresShare::has_on_gpu)) return;
  std::call_once(started_, [this] { loop_.RunOnThreads(1); });
  const std::lock_guard lock(mutex_);
  watched_[attempt] = std::move(watched);
  if (!std::exchange(sampling_, true)) loop_.Post([this] { timer_.After(kPeriod / 2, [this] { Sample(); }); });
}

std::pair<pb::GpuUsage, std::size_t> GpuWatch::SoFar(const std::string& attempt) {
  const std::lock_guard lock(mutex_);
  const auto watched = watched_.find(attempt);
  if (watched == watched_.end()) return {};
  return {watched->second.usage, watched->second.files.size()};
}

std::optional<pb::GpuUsage> GpuWatch::End(const std::string& attempt) {
  const std::lock_guard lock(mutex_);
  const auto watched = watched_.extract(attempt);
  return watched && watched.mapped().usage.watched_seconds() > 0 ? std::optional(watched.mapped().usage) : std::nullopt;
}

void GpuWatch::Sample() {
  std::unique_lock lock(mutex_);
  const std::map<std::string, Watched> due = watched_;
  sampling_ = !due.empty();
  lock.unlock();
  if (due.empty()) return nvml_.reset();
  if (!nvml_) nvml_.emplace();
  for (const auto& [attempt, watched] : due) {
    for (const std::string& file : watched.files) {
      const std::optional<GpuReading> reading = nvml_->Read(file);
      const std::lock_guard relock(mutex_);
      if (reading && watched_.contains(attempt)) Add(watched_[attempt].usage, *reading);
    }
  }
  timer_.After(kPeriod, [this] { Sample(); });
}

}  // namespace sluice
