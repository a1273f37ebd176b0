// Generic resources, such as GPUs, as requests and node lines write them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"

namespace sluice {

inline constexpr std::string_view kGpu = "gpu";
inline constexpr std::string_view kShard = "shard";

struct Gres {
  std::string name;
  std::string type;  // Empty in a request means any.
  std::uint64_t count = 1;
};

// A number, which may end in K, M, G or T for a power of 1024.
Result<std::uint64_t> ParseGresCount(std::string_view text);

// "name[:type][:count],..." or "none".
Result<std::vector<Gres>> ParseGresList(std::string_view text);
// "[type:]count,...", as the --gpus options take.
Result<std::vector<Gres>> ParseGpuList(std::string_view text);

// "name[:count],...". Those of one name are added up.
Result<std::vector<Gres>> ParseLicences(std::string_view text);

std::string FormatGres(std::string_view name, std::string_view type, std::uint64_t count);

}  // namespace sluice
