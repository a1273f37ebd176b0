#include "core/tres.h"

#include <fmt/core.h>

#include "model/text.h"

namespace sluice {

void Tres::AddGres(const std::string& name, const std::string& type, std::uint64_t count) {
  gres["gres/" + name] += count;
  if (!type.empty()) gres[fmt::format("gres/{}:{}", name, type)] += count;
}

void Tres::Add(const pb::Share& share) {
  cpus += share.cpus();
  memory += share.memory_megabytes();
  ++nodes;
  for (const pb::GresShare& held : share.gres()) AddGres(held.name(), held.type(), held.count());
}

void Tres::Add(const NodeConfig& node) {
  cpus += node.cpus;
  memory += node.memory;
  ++nodes;
  for (const GresPool& pool : node.gres) AddGres(pool.name, pool.type, pool.count);
}

std::uint64_t BillingOf(const Tres& tres, const PartitionConfig& partition, const Config& config) {
  if (partition.billing_weights.empty()) return tres.cpus;
  const bool adds_gres = config.priority.HasFlag("MAX_TRES_GRES");
  const bool takes_largest = adds_gres || config.priority.HasFlag("MAX_TRES");
  double sum = 0;
  double largest = 0;
  const auto count = [&](const std::string& name, std::uint64_t amount, bool adds) {
    const auto weight = partition.billing_weights.find(name);
    const double cost = weight == partition.billing_weights.end() ? 0 : weight->second * static_cast<double>(amount);
    adds ? sum += cost : largest = std::max(largest, cost);
  };
  count("cpu", tres.cpus, !takes_largest);
  count("mem", tres.memory, !takes_largest);
  count("node", tres.nodes, !takes_largest);
  for (const auto& [name, amount] : tres.gres) count(Lower(name), amount, !takes_largest || adds_gres);
  return static_cast<std::uint64_t>(std::clamp(sum + largest, 0.0, 1e18));
}

std::uint64_t BillingOf(const NodeConfig& node, const Config& config) {
  Tres whole;
  whole.Add(node);
  std::uint64_t billing = node.partitions.empty() ? node.cpus : 0;
  for (const PartitionId partition : node.partitions)
    billing = std::max(billing, BillingOf(whole, config[partition], config));
  return billing;
}

std::string FormatTres(const Tres& tres, std::uint64_t billing, const Config& config) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view name, std::uint64_t amount) {
    if (amount > 0) parts.push_back(fmt::format("{}={}", name, amount));
  };
  add("cpu", tres.cpus);
  if (tres.memory > 0) parts.push_back("mem=" + FormatMegabytes(tres.memory));
  add("node", tres.nodes);
  add("billing", billing);
  for (const auto& [name, count] : tres.gres) {
    if (Contains(config.tracked_gres, name)) add(name, count);
  }
  return Join(parts);
}

}  // namespace sluice
