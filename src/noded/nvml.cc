#include "noded/nvml.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>

#include "model/text.h"

namespace sluice {
namespace {

using Handle = struct NvmlDevice*;
constexpr int kSuccess = 0;
constexpr int kNotExported = -1;
constexpr unsigned kTextBytes = 96;  // What NVML asks for a name or a UUID.

template <class... Arguments>
int Call(void* library, const char* name, Arguments... arguments) {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
  return function == nullptr ? kNotExported : function(arguments...);
}

std::optional<Gpu> Describe(void* library, unsigned index) {
  Handle device = nullptr;
  std::array<char, kTextBytes + 1> name{};
  std::array<char, kTextBytes + 1> uuid{};
  unsigned minor = 0;
  if (Call(library, "nvmlDeviceGetHandleByIndex_v2", index, &device) != kSuccess ||
      Call(library, "nvmlDeviceGetName", device, name.data(), kTextBytes) != kSuccess ||
      Call(library, "nvmlDeviceGetUUID", device, uuid.data(), kTextBytes) != kSuccess ||
      Call(library, "nvmlDeviceGetMinorNumber", device, &minor) != kSuccess) {
    return std::nullopt;
  }
  return Gpu{ReplaceAll(Lower(name.data()), " ", "_"), uuid.data(), fmt::format("/dev/nvidia{}", minor)};
}

}  // namespace

Result<std::vector<Gpu>> FindGpus() {
  std::vector<Gpu> gpus;
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  if (library == nullptr) return gpus;
  if (const int status = Call(library, "nvmlInit_v2"); status != kSuccess) {
    return Error{fmt::format("NVML is installed but does not start (error {})", status), "nvidia-smi says why"};
  }
  unsigned count = 0;
  Call(library, "nvmlDeviceGetCount_v2", &count);
  for (unsigned index = 0; index < count; ++index) {
    if (std::optional<Gpu> gpu = Describe(library, index)) gpus.push_back(*std::move(gpu));
  }
  Call(library, "nvmlShutdown");
  return gpus;
}

}  // namespace sluice
