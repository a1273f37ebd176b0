#include "cli/listing/node_fields.h"

#include <fmt/format.h>

#include "cli/listing/node_state.h"
#include "model/hostlist.h"
#include "model/text.h"

namespace sluice {
namespace {

using Group = const NodeGroup&;
using enum JsonForm;
using enum NodeField::Merging;

template <auto Get>
Cell Least(Group group) {
  std::int64_t least = 0;
  bool differ = false;
  for (const pb::NodeInfo* node : group.nodes) {
    const auto value = static_cast<std::int64_t>(std::invoke(Get, *node));
    differ |= std::invoke(Get, *node) != std::invoke(Get, group.first());
    least = node == group.nodes.front() ? value : std::min(least, value);
  }
  return Ranked{least, fmt::format("{}{}", least, differ ? "+" : "")};
}

template <class Get>
Cell LoadRange(Group group, int decimals, Get get) {
  std::vector<double> values;
  for (const pb::NodeInfo* node : group.nodes) {
    if (node->responding()) values.push_back(static_cast<double>(get(node->load())));
  }
  if (values.empty()) return NotAvailable{};
  const auto [least, most] = std::ranges::minmax(values);
  const std::string low = fmt::format("{:.{}f}", least, decimals);
  const std::string high = fmt::format("{:.{}f}", most, decimals);
  return Ranked{static_cast<std::int64_t>(least * 100), low == high ? low : low + "-" + high};
}

template <auto Word>
Cell StateOfGroup(Group group) {
  if (group.nodes.empty()) return Ranked{-1, "n/a"};
  const NodeState state(group.first());
  return Ranked{state.Rank(), std::invoke(Word, state)};
}

Cell AllCounts(const UseCounts& counts) {
  return Ranked{counts.allocated,
                fmt::format("{}/{}/{}/{}", counts.allocated, counts.idle, counts.other, counts.total())};
}

const std::string& NameOfNode(const pb::NodeInfo& node) { return node.record().name(); }

template <auto Get>
void WriteEach(Group group, JsonWriter& json) {
  json.List([&] {
    for (const pb::NodeInfo* node : group.nodes) json.Text(std::invoke(Get, *node));
  });
}

Cell NodeList(Group group) {
  std::vector<std::string> names;
  for (const pb::NodeInfo* node : group.nodes) names.push_back(node->record().name());
  // Nodes are listed in order of name, so the first one's place sorts n9 before n10.
  const auto& all = group.cluster->nodes();
  const auto place =
      std::ranges::lower_bound(all, group.first().record().name(), HostLess,
                               [](const pb::NodeInfo& node) -> std::string_view { return node.record().name(); });
  return Ranked{place - all.begin(), FoldSortedHostList(std::move(names))};
}

Cell Limit(std::uint32_t minutes) {
  const TimeLimit limit{minutes};
  return Ranked{minutes, limit.unlimited() ? "infinite" : TextOf(limit)};
}

Cell JobSize(Group group) {
  const std::string least =
      SettingOf(*group.partition, "MinNodes") == "0" ? "1" : SettingOf(*group.partition, "MinNodes");
  const std::string most = ReplaceAll(SettingOf(*group.partition, "MaxNodes"), "UNLIMITED", "infinite");
  return least == most ? least : least + "-" + most;
}

Cell MostCpusPerNode(Group group) {
  const std::string most = SettingOf(*group.partition, "MaxCPUsPerNode");
  const std::optional<std::int64_t> count = ParseNumber<std::int64_t>(most);
  return count ? Cell(*count) : most;
}

bool HasReason(Group group) { return !group.first().record().reason().empty(); }

constexpr NodeField kNodeFields[] = {
    {{"AllocMem", 0, "ALLOCMEM"},
     {"memory.allocated", kInteger},
     kByNode,
     [](Group g) -> Cell { return static_cast<std::int64_t>(g.first().allocated_megabytes()); }},
    {{"AllocNodes", 'S', "ALLOCNODES"},
     {},
     kByPartition,
     [](Group g) -> Cell { return ReplaceAll(SettingOf(*g.partition, "AllocNodes"), "ALL", "all"); }},
    {{"Available", 'a', "AVAIL"},
     {},
     kByPartition,
     [](Group g) -> Cell { return Lower(SettingOf(*g.partition, "State")); }},
    {{"Cluster", 'V', "CLUSTER"}, {"cluster"}, kAlways, [](Group g) -> Cell { return g.cluster->cluster(); }},
    {{"Cores", 'Y', "CORES"}, {"cores.minimum", kInteger}, kUnlessExact, Least<&pb::NodeInfo::cores_per_socket>},
    {{"CPUs", 'c', "CPUS"}, {"cpus.minimum", kInteger}, kUnlessExact, Least<&pb::NodeInfo::cpus>},
    {{"CPUsLoad", 'O', "CPU_LOAD"},
     {},
     kUnlessExact,
     [](Group g) { return LoadRange(g, 2, std::mem_fn(&pb::Load::run_queue)); }},
    {{"CPUsState", 'C', "CPUS(A/I/O/T)"}, {}, kAlways, [](Group g) { return AllCounts(CountCpus(g)); }},
    {{"DefaultTime", 'L', "DEFAULTTIME"},
     {},
     kByPartition,
     [](Group g) {
       return g.partition->has_default_time_minutes() ? Limit(g.partition->default_time_minutes()) : "n/a";
     }},
    {{"Disk", 'd', "TMP_DISK"}, {"disk.minimum", kInteger}, kUnlessExact, Least<&pb::NodeInfo::tmp_disk_megabytes>},
    {{"Comment", 0, "COMMENT"}, {"comment"}, kByNode, [](Group g) { return OrAbsent(g.first().record().comment()); }},
    {{"Extra", 0, "EXTRA"}, {"extra"}, kByNode, [](Group g) { return OrAbsent(g.first().record().extra()); }},
    {{"Features", 'f', "AVAIL_FEATURES"},
     {"features.total"},
     kByNode,
     [](Group g) { return OrAbsent(g.first().features()); }},
    {{"features_act", 'b', "ACTIVE_FEATURES"},
     {"features.active"},
     kByNode,
     [](Group g) { return OrAbsent(ActiveFeaturesOf(g.first())); }},
    {{"FreeMem", 'e', "FREE_MEM"},
     {},
     kUnlessExact,
     [](Group g) { return LoadRange(g, 0, std::mem_fn(&pb::Load::free_megabytes)); }},
    {{"Gres", 'G', "GRES"}, {"gres.total"}, kByNode, [](Group g) { return OrAbsent(g.first().gres()); }},
    {{"GresUsed", 0, "GRES_USED"}, {"gres.used"}, kByNode, [](Group g) { return OrAbsent(g.first().gres_used()); }},
    {{"Groups", 'g', "GROUPS"},
     {},
     kByPartition,
     [](Group g) -> Cell {
       return SettingOf(*g.partition, "AllowGroups") == "ALL" ? "all" : SettingOf(*g.partition, "AllowGroups");
     }},
    {{"MaxCPUsPerNode", 'B', "MAX_CPUS_PER_NODE"}, {"cpus.per_node.max", kOrInfinite}, kByPartition, MostCpusPerNode},
    {{"Memory", 'm', "MEMORY"}, {"memory.minimum", kInteger}, kUnlessExact, Least<&pb::NodeInfo::memory_megabytes>},
    {{"NodeAddr", 'o', "NODE_ADDR"},
     {"nodes.addresses", WriteEach<&pb::NodeInfo::address>},
     kByNode,
     [](Group g) -> Cell { return g.first().address(); }},
    {{"NodeAI", 'A', "NODES(A/I)"},
     {},
     kAlways,
     [](Group g) -> Cell { return fmt::format("{}/{}", CountNodes(g).allocated, CountNodes(g).idle); }},
    {{"NodeAIOT", 'F', "NODES(A/I/O/T)"}, {}, kAlways, [](Group g) { return AllCounts(CountNodes(g)); }},
    {{"NodeHost", 'n', "HOSTNAMES"},
     {"nodes.hostnames", WriteEach<&pb::NodeInfo::host_name>},
     kByNode,
     [](Group g) -> Cell { return g.first().host_name(); }},
    {{"NodeList", 'N', "NODELIST"}, {"nodes.nodes", WriteEach<NameOfNode>}, kAlways, NodeList},
    {{"Nodes", 'D', "NODES"}, {"nodes.total", kInteger}, kAlways, [](Group g) -> Cell { return std::ssize(g.nodes); }},
    {{"OverSubscribe", 'h', "OVERSUBSCRIBE"},
     {},
     kByPartition,
     [](Group g) -> Cell { return SettingOf(*g.partition, "OverSubscribe"); }},
    {{"Partition", 'P', "PARTITION"},
     {},
     kByPartition,
     [](Group g) -> Cell { return g.partition->name() + (g.partition->is_default() ? "*" : ""); }},
    {{"PartitionName", 'R', "PARTITION"}, {}, kByPartition, [](Group g) -> Cell { return g.partition->name(); }},
    {{"PreemptMode", 'M', "PREEMPT_MODE"},
     {},
     kByPartition,
     [](Group g) -> Cell { return SettingOf(*g.partition, "PreemptMode"); }},
    {{"PriorityJobFactor", 'I', "PRIO_JOB_FACTOR"},
     {},
     kByPartition,
     [](Group g) -> Cell {
       return ParseNumber<std::int64_t>(SettingOf(*g.partition, "PriorityJobFactor")).value_or(0);
     }},
    {{"PriorityTier", 'p', "PRIO_TIER"},
     {},
     kByPartition,
     [](Group g) -> Cell { return ParseNumber<std::int64_t>(SettingOf(*g.partition, "PriorityTier")).value_or(0); }},
    {{"Reason", 'E', "REASON"},
     {"reason.description"},
     kByNode,
     [](Group g) { return HasReason(g) ? Cell(g.first().record().reason()) : Absent{"none"}; }},
    {{"Reservation", 'i', "RESERVATION"},
     {"reservation"},
     kByNode,
     [](Group g) -> Cell { return g.first().reservation(); }},
    {{"Root", 'r', "ROOT"},
     {},
     kByPartition,
     [](Group g) -> Cell { return Lower(SettingOf(*g.partition, "RootOnly")); }},
    {{"Size", 's', "JOB_SIZE"}, {}, kByPartition, JobSize},
    {{"SocketCoreThread", 'z', "S:C:T"},
     {},
     kUnlessExact,
     [](Group g) -> Cell {
       return fmt::format("{}:{}:{}", TextOf(Least<&pb::NodeInfo::sockets>(g)),
                          TextOf(Least<&pb::NodeInfo::cores_per_socket>(g)),
                          TextOf(Least<&pb::NodeInfo::threads_per_core>(g)));
     }},
    {{"Sockets", 'X', "SOCKETS"}, {"sockets.minimum", kInteger}, kUnlessExact, Least<&pb::NodeInfo::sockets>},
    {{"StateCompact", 't', "STATE"}, {}, kByState, StateOfGroup<&NodeState::Compact>},
    {{"StateComplete", 0, "STATECOMPLETE"},
     {"node.state", kList, [](Group g) -> Cell { return g.nodes.empty() ? "UNKNOWN" : NodeState(g.first()).Flags(); }},
     kByState,
     StateOfGroup<&NodeState::Complete>},
    {{"StateLong", 'T', "STATE"}, {}, kByState, StateOfGroup<&NodeState::Long>},
    {{"Threads", 'Z', "THREADS"}, {"threads.minimum", kInteger}, kUnlessExact, Least<&pb::NodeInfo::threads_per_core>},
    {{"Time", 'l', "TIMELIMIT"}, {}, kByPartition, [](Group g) { return Limit(g.partition->max_time_minutes()); }},
    {{"TimeStamp", 'H', "TIMESTAMP"},
     {"reason.time", kInteger},
     kByNode,
     [](Group g) { return HasReason(g) ? Cell(FromUnix(g.first().record().reason_time())) : "Unknown"; }},
    {{"User", 'u', "USER"},
     {"reason.user"},
     kByNode,
     [](Group g) { return HasReason(g) ? Cell(g.first().record().reason_user()) : Absent{"Unknown"}; }},
    {{"UserLong", 'U', "USER"},
     {},
     kByNode,
     [](Group g) -> Cell {
       return HasReason(g) ? fmt::format("{}({})", g.first().record().reason_user(), g.first().record().reason_uid())
                           : "Unknown";
     }},
    {{"Version", 'v', "VERSION"}, {}, kByNode, [](Group g) { return OrNotAvailable(g.first().machine().version()); }},
    {{"Weight", 'w', "WEIGHT"}, {"weight.minimum", kInteger}, kUnlessExact, Least<&pb::NodeInfo::weight>},
};

}  // namespace

std::span<const NodeField> NodeFields() { return kNodeFields; }

std::string SettingOf(const pb::PartitionInfo& partition, std::string_view key) {
  const auto found = std::ranges::find(partition.settings(), key, &pb::Setting::key);
  return found == partition.settings().end() ? "" : found->value();
}

UseCounts CountNodes(const NodeGroup& group) {
  UseCounts counts;
  for (const pb::NodeInfo* node : group.nodes) {
    const NodeState state(*node);
    ++(state.busy() ? counts.allocated : state.usable() ? counts.idle : counts.other);
  }
  return counts;
}

UseCounts CountCpus(const NodeGroup& group) {
  UseCounts counts;
  for (const pb::NodeInfo* node : group.nodes) {
    counts.allocated += node->allocated_cpus();
    (NodeState(*node).usable() ? counts.idle : counts.other) += node->cpus() - node->allocated_cpus();
  }
  return counts;
}

}  // namespace sluice
