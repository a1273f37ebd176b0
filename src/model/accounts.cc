#include "model/accounts.h"

#include "model/text.h"

namespace sluice {

std::string Describe(const pb::Association& association) {
  return (association.user().empty() ? "" : "user " + Excerpt(association.user()) + " in ") + "account " +
         Excerpt(association.account()) +
         (association.partition().empty() ? "" : " and partition " + Excerpt(association.partition()));
}

std::vector<std::string> InheritQos(std::vector<std::string> parents, const pb::Association& association) {
  if (!std::ranges::all_of(association.qos(), Adjusts)) parents.clear();
  for (const std::string& entry : association.qos()) {
    const std::string name = QosNamedBy(entry);
    std::erase(parents, name);
    if (!name.empty() && !entry.starts_with('-')) parents.push_back(name);
  }
  std::ranges::sort(parents);
  return parents;
}

}  // namespace sluice
