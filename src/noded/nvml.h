// Finds and measures NVIDIA GPUs through the driver's own library, which is loaded at run time.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/result.h"

namespace sluice {

struct Gpu {
  std::string type;  // As in gres.conf: "nvidia_a40", or for a MIG instance "nvidia_a100_1g.5gb".
  std::string uuid;
  std::string file;  // An instance has a comma list: its card's, and those that give the right to use it.
};

struct GpuReading {
  double busy;  // From 0 to 1, over the last second or less.
  std::uint64_t used_bytes;
  std::uint64_t total_bytes;
};

// The library stays started for as long as one of these lasts. Any call may block.
class Nvml {
 public:
  Nvml();
  Nvml(const Nvml&) = delete;
  ~Nvml();

  // None where there is no driver. A card that does not answer is left out. One in MIG mode counts as its instances.
  Result<std::vector<Gpu>> Gpus() const;
  std::optional<GpuReading> Read(const std::string& file) const;

 private:
  using Handle = struct NvmlDevice*;

  void* library_;
  int status_;
  std::vector<Gpu> gpus_;
  std::map<std::string, Handle> by_file_;
};

}  // namespace sluice
