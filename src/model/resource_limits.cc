#include "model/resource_limits.h"

#include <fmt/core.h>

#include "model/text.h"

namespace sluice {

Result<std::vector<std::string>> ParseResourceLimitNames(std::string_view text) {
  std::vector<std::string> all;
  for (const ResourceLimitName& limit : kResourceLimits) all.emplace_back(limit.name);
  std::vector<std::string> chosen;
  for (const std::string& item : SplitList(Upper(text))) {
    std::string_view name = item;
    Consume(name, "RLIMIT_");
    if (name == "ALL") return all;
    if (name == "NONE") continue;
    if (!Contains(all, name)) {
      return Error{fmt::format("'{}' is not a resource limit", Excerpt(item)), "use ALL, NONE or any of " + Join(all)};
    }
    chosen.emplace_back(name);
  }
  return chosen;
}

}  // namespace sluice
