#include "noded/devices.h"

#include <fmt/format.h>

#include <map>

#include "model/gres.h"
#include "model/text.h"
#include "os/files.h"

namespace sluice {
namespace {

// A declared type need only be part of the card's name, but "a100" is not to be found in "a1000". Nor is a MIG
// instance taken for the card that it is a part of.
bool IsOfType(const Gpu& gpu, const std::string& declared) {
  const std::string type = Lower(declared);
  if (gpu.uuid.starts_with("MIG-") && !type.empty())
    return Contains(type, '.') && (gpu.type == type || gpu.type.ends_with("_" + type));
  const std::size_t at = gpu.type.find(type);
  if (type.empty() || at == std::string::npos) return type.empty();
  return at + type.size() == gpu.type.size() || !IsDigit(type.back()) || !IsDigit(gpu.type[at + type.size()]);
}

}  // namespace

Devices::Devices(const pb::NodeSettings& settings, std::vector<Gpu> detected, std::span<const std::string> present) {
  const auto claim = [&](pb::Device& device, auto matches) {
    const auto gpu = std::ranges::find_if(detected, matches);
    if (gpu == detected.end()) return false;
    device.set_file(gpu->file);
    device.set_uuid(gpu->uuid);
    detected.erase(gpu);
    return true;
  };
  // The most particular claims go first.
  std::vector<pb::GresDevices> pools(settings.devices().begin(), settings.devices().end());
  std::ranges::stable_sort(pools, {},
                           [](const auto& pool) { return std::pair(pool.files().empty(), pool.type().empty()); });

  std::vector<std::string> shortfalls;
  for (const pb::GresDevices& pool : pools) {
    std::uint32_t missing = 0;
    std::string first_missing_file;
    for (std::uint32_t offset = 0; offset < pool.count(); ++offset) {
      pb::Device& device = entries_.emplace_back(Entry{pool.name(), {}}).device;
      device.set_gpu(pool.name() == kGpu);
      device.set_index(pool.first_index() + offset);
      if (std::cmp_less(offset, pool.near_cores_size())) {
        for (const std::string& core : SplitList(pool.near_cores(static_cast<int>(offset))))
          device.add_near_cores(ParseNumber<std::uint32_t>(core).value_or(0));
      }
      if (std::cmp_less(offset, pool.files_size())) {
        device.set_file(pool.files(static_cast<int>(offset)));
        const std::vector<std::string> files = SplitList(device.file());
        const bool found =
            claim(device, [&](const Gpu& gpu) { return std::ranges::is_permutation(SplitList(gpu.file), files); }) ||
            std::ranges::all_of(files, Exists);
        if (!found && missing++ == 0) first_missing_file = device.file();
      } else if (settings.detect_gpus() && device.gpu() &&
                 !claim(device, [&](const Gpu& gpu) { return IsOfType(gpu, pool.type()); })) {
        ++missing;
      }
    }
    if (missing == 0) continue;
    shortfalls.push_back(fmt::format("gres/{} count reported lower than configured ({} < {}){}{}{}{}", pool.name(),
                                     pool.count() - missing, pool.count(), pool.type().empty() ? "" : " for type ",
                                     pool.type(), first_missing_file.empty() ? "" : ": there is no ",
                                     first_missing_file));
  }
  shortfall_ = Join(shortfalls, "; ");
  std::ranges::stable_sort(entries_, {}, [](const Entry& entry) { return entry.device.index(); });

  // Behind a fence a job's cards are numbered from zero, so a card that is no job's must be fenced off too.
  const auto is_gpu = [](const Entry& entry) { return entry.device.gpu(); };
  const auto is_unplaced = [](const Entry& entry) { return entry.device.gpu() && entry.device.file().empty(); };
  if (std::ranges::none_of(entries_, is_gpu) || std::ranges::any_of(entries_, is_unplaced)) return;
  for (const std::string& file : present) {
    if (std::ranges::any_of(entries_,
                            [&](const Entry& entry) { return Contains(SplitList(entry.device.file()), file); }))
      continue;
    entries_.emplace_back().device.set_file(file);
  }
}

void Devices::Grant(const pb::Share& share, pb::AttemptSpec& spec) const {
  for (const Entry& entry : entries_) {
    pb::Device& device = *spec.add_devices() = entry.device;
    device.set_granted(std::ranges::any_of(share.gres(), [&](const pb::GresShare& held) {
      if (held.has_on_gpu()) return device.gpu() && held.on_gpu() == device.index();
      return held.name() == entry.name && Contains(held.indexes(), device.index());
    }));
  }
}

std::vector<std::string> PresentGpuFiles() {
  std::vector<std::string> files;
  for (const std::string& name : ListFolder("/dev")) {
    std::string_view number = name;
    if (Consume(number, "nvidia") && ParseNumber<unsigned>(number)) files.push_back("/dev/" + name);
  }
  return files;
}

std::string DescribeGpus(std::span<const Gpu> gpus) {
  std::map<std::string, std::uint64_t> counts;
  for (const Gpu& gpu : gpus) ++counts[gpu.type];
  std::vector<std::string> kinds;
  for (const auto& [type, count] : counts) kinds.push_back(FormatGres(kGpu, type, count));
  return Join(kinds);
}

}  // namespace sluice
