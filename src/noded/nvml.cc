#include "noded/nvml.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>

#include "model/text.h"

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

std::optional<Gpu> Describe(void* library, NvmlDevice* device) {
  std::array<char, kTextBytes + 1> name{};
  std::array<char, kTextBytes + 1> uuid{};
  unsigned minor = 0;
  if (Call(library, "nvmlDeviceGetName", device, name.data(), kTextBytes) != kSuccess ||
      Call(library, "nvmlDeviceGetUUID", device, uuid.data(), kTextBytes) != kSuccess ||
      Call(library, "nvmlDeviceGetMinorNumber", device, &minor) != kSuccess) {
    return std::nullopt;
  }
  return Gpu{ReplaceAll(Lower(name.data()), " ", "_"), uuid.data(), fmt::format("/dev/nvidia{}", minor)};
}

}  // namespace

Nvml::Nvml()
    : library_(dlopen("libnvidia-ml.so.1", RTLD_NOW)),
      status_(library_ != nullptr ? Call(library_, "nvmlInit_v2") : kNotExported) {
  unsigned count = 0;
  if (status_ == kSuccess) Call(library_, "nvmlDeviceGetCount_v2", &count);
  for (unsigned index = 0; index < count; ++index) {
    Handle device = nullptr;
    if (Call(library_, "nvmlDeviceGetHandleByIndex_v2", index, &device) != kSuccess) continue;
    if (std::optional<Gpu> gpu = Describe(library_, device))
      by_file_[gpus_.emplace_back(*std::move(gpu)).file] = device;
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
