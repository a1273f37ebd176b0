#include "model/accounts.h"

#include "model/text.h"

namespace sluice {

std::vector<std::string> InheritQos(std::vector<std::string> parents, const pb::Association& association) {
  const auto adjusts = [](const std::string& name) { return name.starts_with('+') || name.starts_with('-'); };
  if (!std::ranges::all_of(association.qos(), adjusts)) parents.clear();
  for (const std::string& entry : association.qos()) {
    const std::string name = entry.substr(adjusts(entry) ? 1 : 0);
    std::erase(parents, name);
    if (!entry.starts_with('-')) parents.push_back(name);
  }
  std::ranges::sort(parents);
  return parents;
}

}  // namespace sluice
