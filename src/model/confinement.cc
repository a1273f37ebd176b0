#include "model/confinement.h"

#include "model/text.h"

namespace sluice {

std::string UnmetLimits(const pb::Confinement& wanted, std::string_view unenforceable) {
  const std::vector<std::string> kinds = SplitList(unenforceable);
  std::vector<std::string_view> unmet;
  if (wanted.cores() && Contains(kinds, "cores")) unmet.emplace_back("a job can leave its cores");
  if ((wanted.memory() || wanted.swap()) && Contains(kinds, "memory")) unmet.emplace_back("memory is not capped");
  if (wanted.devices() && Contains(kinds, "devices")) unmet.emplace_back("GPUs are not fenced");
  return unmet.empty() ? ""
                       : "For want of root or a delegated cgroup, some limits are not enforced: " + Join(unmet, "; ");
}

}  // namespace sluice
