// The values of --cpu-bind, --mem-bind and --gpu-bind, which share one grammar: [verbose,]KIND[:ITEM[*COUNT],...].
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"

namespace sluice {

struct Binding {
  // For a map or a mask: the numbers that a node's `task`th task is given. The list starts again when it runs out.
  const std::vector<std::uint32_t>& ItemFor(std::size_t task) const { return items[task % items.size()]; }

  std::string kind;  // Empty if none was named.
  std::vector<std::vector<std::uint32_t>> items;
  bool verbose = false;
  bool prefer = false;
};

Result<Binding> ParseCpuBind(std::string_view text);
Result<Binding> ParseMemBind(std::string_view text);
Result<Binding> ParseGpuBind(std::string_view text);

}  // namespace sluice
