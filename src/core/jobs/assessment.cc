#include "core/jobs/assessment.h"

#include <fmt/core.h>

#include "core/scheduler/placement.h"
#include "model/text.h"

namespace sluice {
namespace {

using Kind = Obstacle::Kind;

std::optional<Obstacle> CheckLimits(const Config& config, const Demand& demand) {
  const PartitionConfig& partition = config[demand.partition];
  const auto obstacle = [&](Kind kind, pb::Reason reason, Refusal::Code code, std::string_view text) {
    return Obstacle{kind, reason, Refuse(code, fmt::format("partition {} {}", partition.name, text))};
  };
  for (const std::vector<NodeId>* named : {&demand.required, &demand.only}) {
    for (const NodeId node : *named) {
      if (Contains(config[node].partitions, demand.partition)) continue;
      return obstacle(Kind::kPartitionLimit, pb::PARTITION_CONFIG, Refusal::NODES_NOT_IN_PARTITION,
                      fmt::format("has {}, and not {}", partition.node_list, config[node].name));
    }
  }
  if (demand.LeastCpus() > partition.cpus && demand.min_nodes <= partition.nodes.size()) {
    return obstacle(Kind::kPartitionLimit, pb::PARTITION_CONFIG, Refusal::TOO_MANY_CPUS,
                    fmt::format("has {} CPUs in all, and the job needs {}", partition.cpus, demand.LeastCpus()));
  }
  const std::size_t most_nodes = std::min<std::size_t>(demand.limits.max_nodes, partition.nodes.size());
  if (demand.min_nodes > most_nodes || demand.max_nodes < demand.limits.min_nodes) {
    return obstacle(Kind::kPartitionLimit, pb::PARTITION_NODE_LIMIT, Refusal::INVALID_NODE_COUNT,
                    fmt::format("gives a job from {} to {} nodes", std::max(partition.min_nodes, 1U), most_nodes));
  }
  if (demand.time_limit > demand.limits.max_time) {
    return obstacle(Kind::kPartitionLimit, pb::PARTITION_TIME_LIMIT, Refusal::INVALID_TIME_LIMIT,
                    "allows at most --time=" + FormatTimeLimit(partition.max_time, DurationStyle::kPadded));
  }
  return std::nullopt;
}

// "its largest nodes have 16 CPUs, 32000M of memory and gpu:a40:4"
std::string DescribeLargest(const Config& config, std::span<const NodeId> nodes) {
  std::uint32_t cpus = 0;
  Megabytes memory = 0;
  std::map<std::pair<std::string, std::string>, std::uint64_t> gres;
  for (const NodeId id : nodes) {
    cpus = std::max(cpus, config[id].cpus);
    memory = std::max(memory, config[id].usable_memory());
    for (const GresPool& pool : config[id].gres) {
      std::uint64_t& most = gres[{pool.name, pool.type}];
      most = std::max(most, pool.count);
    }
  }
  std::vector<std::string> kinds;
  for (const auto& [kind, count] : gres) kinds.push_back(FormatGres(kind.first, kind.second, count));
  return fmt::format("the largest node there has {} CPUs, {}M of memory and {}", cpus, memory,
                     kinds.empty() ? "no GPUs" : Join(kinds, " or "));
}

std::string PartitionsWithRoom(const Config& config, const pb::Job& job) {
  std::vector<std::string> names;
  for (std::uint32_t index = 0; index < config.partitions.size(); ++index) {
    const PartitionConfig& partition = config.partitions[index];
    if (partition.hidden || !partition.accepts_jobs()) continue;
    const auto demand = MakeDemand(config, job, PartitionId{index});
    if (demand && !CheckLimits(config, *demand) && Place(config, *demand, partition.nodes, IdleNode)) {
      names.push_back(partition.name);
    }
  }
  return names.empty() ? "" : "\nthe job would fit in partition " + Join(names, " or ");
}

// Slurm names a cause where one figure alone rules out every node, and scripts match the line.
std::string SingleCause(const Config& config, const Demand& demand, const pb::JobSize& size, const Tally& tally) {
  std::vector<NodeId> nodes = config[demand.partition].nodes;
  std::erase_if(nodes, [&](NodeId id) {
    return Contains(demand.excluded, id) || !demand.constraint.every_node.Passes(config[id].features);
  });
  const auto all = [&](auto lacks) {
    return !nodes.empty() && std::ranges::all_of(nodes, [&](NodeId id) { return lacks(config[id]); });
  };
  if (all([&](const NodeConfig& node) { return node.cpus < size.min_cpus_per_node(); })) {
    return "CPU count per node can not be satisfied";
  }
  if (demand.memory.per() != pb::Memory::GPU &&
      all([&](const NodeConfig& node) { return node.usable_memory() < demand.memory.megabytes(); })) {
    return "Memory specification can not be satisfied";
  }
  if (all([&](const NodeConfig& node) { return node.tmp_disk < demand.tmp_disk; })) {
    return "Temporary disk specification can not be satisfied";
  }
  if (!nodes.empty() && tally[Misfit::kShape] == nodes.size()) {
    return "Socket, core and/or thread specification can not be satisfied";
  }
  return {};
}

Refusal ExplainNoNodes(const Config& config, const pb::Job& job, const Demand& demand, const Tally& tally) {
  static constexpr std::pair<Misfit, std::string_view> kWords[] = {
      {Misfit::kExcluded, "excluded"},
      {Misfit::kFeatures, "without the features"},
      {Misfit::kShape, "with too few sockets, cores or threads"},
      {Misfit::kTmpDisk, "with too little temporary disk"},
      {Misfit::kGres, "without those GPUs or other GRES"},
      {Misfit::kCpus, "with too few CPUs"},
      {Misfit::kMemory, "with too little memory"}};
  const PartitionConfig& partition = config[demand.partition];
  std::vector<std::string> counts;
  for (const auto& [misfit, words] : kWords) {
    if (tally[misfit] > 0) counts.push_back(fmt::format("{} {}", tally[misfit], words));
  }
  if (tally.passed > 0 || counts.empty())
    counts.push_back(fmt::format("{} that could hold only part of the job", tally.passed));
  return Refuse(Refusal::NO_SUCH_NODES,
                fmt::format("of partition {}'s nodes, there are {}; {}{}", partition.name, Join(counts, ", "),
                            DescribeLargest(config, partition.nodes), PartitionsWithRoom(config, job)),
                SingleCause(config, demand, EstimateSize(config, demand), tally));
}

// Nodes of a kind lie together, so this spares most jobs a search through the thousands that come before theirs.
bool FitsOnASample(const Config& config, const Demand& demand) {
  constexpr std::size_t kSamples = 8;
  const std::vector<NodeId>& all = config[demand.partition].nodes;
  for (std::size_t at = 0; at < kSamples && all.size() >= kSamples * kSamples; ++at) {
    if (FitsOnOneIdleNode(config, demand, all[at * (all.size() - 1) / (kSamples - 1)])) return true;
  }
  return false;
}

// Nothing if it would fit in its partition, were that idle.
std::optional<Tally> WhyNoNodesDo(const Config& config, const Demand& demand) {
  if (FitsOnASample(config, demand)) return std::nullopt;
  const auto placed = Place(config, demand, config[demand.partition].nodes, IdleNode);
  return placed ? std::nullopt : std::optional(placed.error());
}

}  // namespace

Assessment Assess(const Config& config, const pb::Job& job) {
  Assessment assessment;
  for (const std::string& name : job.request().partitions()) {
    const auto partition = config.FindPartition(name);
    OrRefusal<Demand> demand = partition ? MakeDemand(config, job, *partition) : Refuse(Refusal::INVALID_PARTITION);
    if (!demand) {
      assessment.obstacles.push_back(
          {Kind::kRequest, partition ? pb::BAD_CONSTRAINTS : pb::PARTITION_CONFIG, demand.error()});
      continue;
    }
    if (!assessment.size) assessment.size = EstimateSize(config, *demand);
    if (std::optional<Obstacle> limit = CheckLimits(config, *demand)) {
      assessment.obstacles.push_back(std::move(*limit));
    } else if (const std::optional<Tally> misfits = WhyNoNodesDo(config, *demand)) {
      assessment.obstacles.push_back(
          {Kind::kNoSuchNodes, pb::BAD_CONSTRAINTS, ExplainNoNodes(config, job, *demand, *misfits)});
    } else {
      assessment.demands.push_back(*std::move(demand));
    }
  }
  return assessment;
}

void AssessReservation(const Config& config, const ReservationBook& book, const Directory& directory,
                       const pb::Job& job, Assessment& assessment) {
  if (job.reservation_id() == 0) return;
  const Reservation* own = book.Find(job.reservation_id());
  const auto rules_out = [&](pb::Reason reason, Refusal::Code code, std::string_view text) {
    const std::string hint = fmt::format("reservation {} {}", job.request().reservation(), text);
    assessment.obstacles.push_back({Kind::kRequest, reason, Refuse(code, hint)});
    return true;
  };
  std::erase_if(assessment.demands, [&](const Demand& demand) {
    if (own == nullptr) return rules_out(pb::RESERVATION_DELETED, Refusal::INVALID_RESERVATION, "is over");
    if (!own->Admits(job, directory, nullptr))
      return rules_out(pb::RESERVATION, Refusal::RESERVATION_DENIED, "is no longer open to the job");
    if (own->Has(pb::Reservation::FLEX)) return false;
    const auto desk = own->holds.find(kLicenceDesk);
    const Counts licences = CountsOf(config.licences, LicenceShare(demand.licences));
    for (std::size_t pool = 0; desk != own->holds.end() && pool < licences.pools.size(); ++pool) {
      if (desk->second.pool(pool) > 0 && licences.pools[pool] > desk->second.pool(pool))
        return rules_out(pb::LICENCES, Refusal::INVALID_LICENCE, "has only " + own->record.licences());
    }
    if (!own->has_nodes() || own->Has(pb::Reservation::ANY_NODES)) return false;
    const auto view = [&](NodeId node) -> std::optional<NodeLoad> {
      if (!own->holds.contains(node)) return std::nullopt;
      return NodeLoad{IdleNode(node)->use, {config[node].cores() - own->holds.at(node).cores}};
    };
    return !Place(config, demand, config[demand.partition].nodes, view) &&
           rules_out(pb::BAD_CONSTRAINTS, Refusal::NO_SUCH_NODES,
                     fmt::format("has {}{}, and the job does not fit on those of them that are in partition {}",
                                 own->record.cores().empty() ? "" : "some cores of ", own->record.nodes(),
                                 config[demand.partition].name));
  });
}

}  // namespace sluice
