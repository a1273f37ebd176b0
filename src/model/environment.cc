#include "model/environment.h"

#include "model/text.h"

namespace sluice {

std::vector<std::string> EntriesOf(const Environment& environment) {
  std::vector<std::string> entries;
  for (const auto& [name, value] : environment) entries.emplace_back(name).append("=").append(value);
  return entries;
}

std::string PackEnvironment(const Environment& environment) {
  std::string packed;
  for (const auto& [name, value] : environment) packed.append(name).append("=").append(value).push_back('\0');
  return packed;
}

Environment UnpackEnvironment(std::string_view packed) {
  Environment environment;
  for (const std::string_view entry : Split(packed, '\0')) {
    const auto [name, value] = Cut(entry, '=');
    if (value && !name.empty()) environment.emplace(name, *value);
  }
  return environment;
}

}  // namespace sluice
