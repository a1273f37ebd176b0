#include "core/accounts/amounts.h"

#include "model/text.h"
#include "model/tres_list.h"

namespace sluice {

TresIndex::TresIndex(const Config& config)
    : names_{std::string(kJobsTres), std::string(kUsageTres), "cpu", "mem", "node", "billing"} {
  Extend(config);
}

void TresIndex::Extend(const Config& config) {
  Tres all;
  for (const NodeConfig& node : config.nodes) all.Add(node);
  for (const auto& [name, count] : all.gres) {
    if (!Find(name)) names_.push_back(name);
  }
}

std::optional<std::size_t> TresIndex::Find(std::string_view name) const {
  if (name.empty()) return kJobs;
  const auto found =
      std::ranges::find_if(names_, [&](const std::string& each) { return EqualsIgnoreCase(each, name); });
  return found == names_.end() ? std::nullopt : std::optional(static_cast<std::size_t>(found - names_.begin()));
}

Amounts TresIndex::AmountsIn(const google::protobuf::RepeatedPtrField<pb::TresAmount>& named) const {
  Amounts amounts;
  for (const pb::TresAmount& each : named) {
    if (const auto tres = Find(each.name())) amounts.Set(*tres, each.amount());
  }
  return amounts;
}

Amounts TresIndex::AmountsOf(const Tres& tres, std::uint64_t billing) const {
  Amounts amounts;
  amounts.Set(kBilling, static_cast<double>(billing));
  amounts.Set(kUsage, static_cast<double>(billing));
  amounts.Set(kJobs, 1);
  amounts.Set(kCpus, static_cast<double>(tres.cpus));
  amounts.Set(kMemory, static_cast<double>(tres.memory));
  amounts.Set(kNodes, static_cast<double>(tres.nodes));
  for (const auto& [name, count] : tres.gres) {
    if (const auto position = Find(name)) amounts.Set(*position, static_cast<double>(count));
  }
  return amounts;
}

}  // namespace sluice
