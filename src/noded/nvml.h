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
  std::string type;  // As in gres.conf: "nvidia_a40".
  std::string uuid;
  std::string file;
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

  // None where there is no driver. A card that does not answer is left out.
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
