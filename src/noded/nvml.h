// Finds NVIDIA GPUs through the driver's own library, which is loaded at run time.
#pragma once

#include <string>
#include <vector>

#include "model/result.h"

namespace sluice {

struct Gpu {
  std::string type;  // As in gres.conf: "nvidia_a40".
  std::string uuid;
  std::string file;
};

// None where there is no driver. A card that does not answer is left out.
Result<std::vector<Gpu>> FindGpus();

}  // namespace sluice
