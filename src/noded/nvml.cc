#include "noded/nvml.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>

#include "model/limits.h"
#include "model/text.h"
#include "os/files.h"

namespace sluice {
namespace {

constexpr int kSuccess = 0;
constexpr int kNotExported = -1;
constexpr unsigned kTextBytes = 96;  // What NVML asks for a name or a UUID.

template <class... Arguments>
int Call(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function == nullptr ? kNotExported : function(arguments...);
}

// Without its file.
std::optional<Gpu> Describe(void* library, NvmlDevice* device) {
  std::array<char, kTextBytes + 1> name{};
  std::array<char, kTextBytes + 1> uuid{};
  if (Call(library, "nvmlDeviceGetName", device, name.data(), kTextBytes) != kSuccess ||
      Call(library, "nvmlDeviceGetUUID", device, uuid.data(), kTextBytes) != kSuccess) {
    return std::nullopt;
  }
  return Gpu{ReplaceAll(ReplaceAll(Lower(name.data()), " mig ", " "), " ", "_"), uuid.data()};
}

// With a comma ahead of it. The driver lists the device number of each capability, as "gpu0/gi1/ci0/access 13".
std::string CapabilityFile(const std::string& capability) {
  const Result<std::string> table = ReadFile("/proc/driver/nvidia-caps/mig-minors", kMiB);
  for (const std::string_view line : Split(table ? std::string_view(*table) : "", '\n')) {
    const auto [name, minor] = Cut(line, ' ');
    if (minor && name == capability + "/access") return fmt::format(",/dev/nvidia-caps/nvidia-cap{}", Trim(*minor));
  }
  return {};
}

// Nothing unless the card is in MIG mode.
std::optional<std::vector<Gpu>> InstancesOf(void* library, NvmlDevice* card, unsigned minor) {
  unsigned mode = 0;
  unsigned next_mode = 0;
  unsigned most = 0;
  if (Call(library, "nvmlDeviceGetMigMode", card, &mode, &next_mode) != kSuccess || mode == 0) return std::nullopt;
  Call(library, "nvmlDeviceGetMaxMigDeviceCount", card, &most);
  std::vector<Gpu> instances;
  for (unsigned index = 0; index < most; ++index) {
    NvmlDevice* device = nullptr;
    unsigned slice = 0;
    unsigned part = 0;
    if (Call(library, "nvmlDeviceGetMigDeviceHandleByIndex", card, index, &device) != kSuccess ||
        Call(library, "nvmlDeviceGetGpuInstanceId", device, &slice) != kSuccess ||
        Call(library, "nvmlDeviceGetComputeInstanceId", device, &part) != kSuccess)
      continue;
    std::optional<Gpu> instance = Describe(library, device);
    if (!instance) continue;
    const std::string path = fmt::format("gpu{}/gi{}", minor, slice);
    instance->file = fmt::format("/dev/nvidia{}{}{}", minor, CapabilityFile(path),
                                 CapabilityFile(fmt::format("{}/ci{}", path, part)));
    instances.push_back(*std::move(instance));
  }
  return instances;
}

}  // namespace

Nvml::Nvml()
    : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW)),
      status_(library_ != nullptr ? Call(library_, "nvmlInit_v2") : kNotExported) {
  unsigned count = 0;
  if (status_ == kSuccess) Call(library_, "nvmlDeviceGetCount_v2", &count);
  for (unsigned index = 0; index < count; ++index) {
    Handle device = nullptr;
    unsigned minor = 0;
    if (Call(library_, "nvmlDeviceGetHandleByIndex_v2", index, &device) != kSuccess ||
        Call(library_, "nvmlDeviceGetMinorNumber", device, &minor) != kSuccess)
      continue;
    if (const std::optional<std::vector<Gpu>> instances = InstancesOf(library_, device, minor)) {
      gpus_.insert(gpus_.end(), instances->begin(), instances->end());
    } else if (std::optional<Gpu> gpu = Describe(library_, device)) {
      gpu->file = fmt::format("/dev/nvidia{}", minor);
      by_file_[gpus_.emplace_back(*std::move(gpu)).file] = device;
    }
  }
}

Nvml::~Nvml() {
  if (status_ == kSuccess) Call(library_, "nvmlShutdown");
}

Result<std::vector<Gpu>> Nvml::Gpus() const {
  if (library_ == nullptr || status_ == kSuccess) return gpus_;
  return Error{fmt::format("NVML is installed but does not start (error {})", status_), "nvidia-smi says why"};
}

std::optional<GpuReading> Nvml::Read(const std::string& file) const {
  // These are laid out as nvmlUtilization_t and nvmlMemory_t.
  struct {
    unsigned gpu;
    unsigned memory;
  } percent{};
  struct {
    unsigned long long total;
    unsigned long long free;
    unsigned long long used;
  } bytes{};
  const auto device = by_file_.find(file);
  if (device == by_file_.end() ||
      Call(library_, "nvmlDeviceGetUtilizationRates", device->second, &percent) != kSuccess ||
      Call(library_, "nvmlDeviceGetMemoryInfo", device->second, &bytes) != kSuccess)
    return std::nullopt;
  return GpuReading{percent.gpu / 100.0, bytes.used, bytes.total};
}

}  // namespace sluice
