#include "cli/live/overview.h"

#include "cli/listing/node_state.h"
#include "model/gres.h"
#include "model/text.h"

namespace sluice {
namespace {

bool IsInService(const pb::NodeInfo& node) { return ConditionOf(node) < NodeCondition::kDrained; }

// "gpu:a40:2(IDX:0,3),shard:4"
std::map<std::string, std::uint64_t> GpusByType(std::string_view list) {
  std::string plain;
  for (const std::string_view piece : Split(list, ')')) plain += Cut(piece, '(').before;
  std::map<std::string, std::uint64_t> counts;
  for (const std::string_view item : Split(plain, ',')) {
    const std::vector<std::string_view> parts = Split(item, ':');
    if (parts.size() < 2 || parts.front() != kGpu) continue;
    const Result<std::uint64_t> count = ParseGresCount(parts.back());
    counts[std::string(parts[parts.size() - 2])] += count ? *count : 0;
  }
  return counts;
}

void CountNode(const pb::NodeInfo& node, Overview& overview) {
  const bool is_in_service = IsInService(node);
  ++overview.nodes.at(static_cast<std::size_t>(ConditionOf(node)));
  overview.cpus.Add(node.cpus(), node.allocated_cpus(), is_in_service);
  overview.megabytes.Add(node.memory_megabytes(), node.allocated_megabytes(), is_in_service);
  if (node.gres().empty()) return;
  std::map<std::string, std::uint64_t> used = GpusByType(node.gres_used());
  for (const auto& [type, count] : GpusByType(node.gres())) overview.gpus[type].Add(count, used[type], is_in_service);
}

pb::QueueCounts QueueOf(const std::string& partition, const pb::Statistics& statistics) {
  const auto found = std::ranges::find(statistics.queues(), partition, &pb::QueueCounts::partition);
  return found == statistics.queues().end() ? pb::QueueCounts() : *found;
}

Overview::Partition SumUp(const pb::PartitionInfo& info, const Overview& overview) {
  const auto state = std::ranges::find(info.settings(), "State", &pb::Setting::key);
  Overview::Partition partition{.name = info.name(),
                                .state = state == info.settings().end() ? "" : Lower(state->value()),
                                .is_default = info.is_default(),
                                .nodes = info.nodes_size(),
                                .cpus = {},
                                .jobs = QueueOf(info.name(), overview.statistics)};
  for (const std::uint32_t position : info.nodes()) {
    const pb::NodeInfo& node = overview.cluster.nodes(static_cast<int>(position));
    partition.cpus.Add(node.cpus(), node.allocated_cpus(), IsInService(node));
  }
  return partition;
}

}  // namespace

NodeCondition ConditionOf(const pb::NodeInfo& node) {
  const NodeState state(node);
  if (state.base == NodeState::Base::kDown || state.silent) return NodeCondition::kDown;
  if (state.drain) return NodeCondition::kDrained;
  if (state.base == NodeState::Base::kAllocated) return NodeCondition::kAllocated;
  if (state.base == NodeState::Base::kMixed) return NodeCondition::kMixed;
  return state.reserved || state.maintenance ? NodeCondition::kReserved : NodeCondition::kIdle;
}

OrRefusal<Overview> AskForOverview() {
  pb::Request request;
  request.mutable_list_statistics();
  Overview overview{.cluster = TRY(AskForCluster()), .statistics = TRY(Ask(request)).statistics()};
  std::ranges::sort(*overview.cluster.mutable_reservations(), {},
                    [](const pb::ReservationInfo& info) { return info.reservation().start_time(); });
  for (const pb::NodeInfo& node : overview.cluster.nodes()) CountNode(node, overview);
  overview.jobs = QueueOf("", overview.statistics);
  for (const pb::PartitionInfo& info : overview.cluster.partitions()) {
    if (!info.hidden()) overview.partitions.push_back(SumUp(info, overview));
  }
  return overview;
}

}  // namespace sluice
