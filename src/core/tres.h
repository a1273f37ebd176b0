// Trackable resources: the totals that are shown and billed.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "config/config.h"

namespace sluice {

struct Tres {
  void AddGres(const std::string& name, const std::string& type, std::uint64_t count);
  void Add(const pb::Share& share);
  void Add(const NodeConfig& node);

  std::uint64_t cpus = 0;
  Megabytes memory = 0;
  std::uint64_t nodes = 0;
  std::map<std::string, std::uint64_t> gres;  // By "gres/gpu" and "gres/gpu:a40".
};

std::uint64_t BillingOf(const Tres& tres, const PartitionConfig& partition, const Config& config);
// In the dearest of its partitions.
std::uint64_t BillingOf(const NodeConfig& node, const Config& config);

// "cpu=4,mem=2G,node=1,billing=20,gres/gpu=2", with the GRES that the site tracks, and nothing that is zero.
std::string FormatTres(const Tres& tres, std::uint64_t billing, const Config& config);

}  // namespace sluice
