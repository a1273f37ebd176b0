#include "cli/listing/node_fields.h"

#include <fmt/format.h>

#include "cli/listing/node_state.h"
#include "model/hostlist.h"
#include "model/text.h"

namespace sluice {
namespace {

using Group = const NodeGroup&;
using enum NodeField::Merging;

std::string SettingOf(Group group, std::string_view key) {
  const auto& settings = group.partition->settings();
  const auto found = std::ranges::find(settings, key, &pb::Setting::key);
  return found == settings.end() ? "" : found->value();
}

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

struct Counts {
  std::int64_t allocated = 0;
  std::int64_t idle = 0;
  std::int64_t other = 0;

  Cell All() const {
    return Ranked{allocated, fmt::format("{}/{}/{}/{}", allocated, idle, other, allocated + idle + other)};
  }
};

Counts CountNodes(Group group) {
  Counts counts;
  for (const pb::NodeInfo* node : group.nodes) {
    const NodeState state(*node);
    ++(state.busy() ? counts.allocated : state.usable() ? counts.idle : counts.other);
  }
  return counts;
}

Cell CountCpus(Group group) {
  Counts counts;
  for (const pb::NodeInfo* node : group.nodes) {
    counts.allocated += node->allocated_cpus();
    (NodeState(*node).usable() ? counts.idle : counts.other) += node->cpus() - node->allocated_cpus();
  }
  return counts.All();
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
  const std::string least = SettingOf(group, "MinNodes") == "0" ? "1" : SettingOf(group, "MinNodes");
  const std::string most = ReplaceAll(SettingOf(group, "MaxNodes"), "UNLIMITED", "infinite");
  return least == most ? least : least + "-" + most;
}

bool HasReason(Group group) { return !group.first().record().reason().empty(); }

constexpr NodeField kNodeFields[] = {
    {{"AllocMem", 0, "ALLOCMEM"},
     kByNode,
     [](Group g) -> Cell { return static_cast<std::int64_t>(g.first().allocated_megabytes()); }},
    {{"AllocNodes", 'S', "ALLOCNODES"},
     kByPartition,
     [](Group g) -> Cell { return ReplaceAll(SettingOf(g, "AllocNodes"), "ALL", "all"); }},
    {{"Available", 'a', "AVAIL"},
     kByPartition,
     [](Group g) -> Cell { return ReplaceAll(Lower(SettingOf(g, "State")), "inactive", "inact"); }},
    {{"Cluster", 'V', "CLUSTER"}, kAlways, [](Group g) -> Cell { return g.cluster->cluster(); }},
    {{"Cores", 'Y', "CORES"}, kUnlessExact, Least<&pb::NodeInfo::cores_per_socket>},
    {{"CPUs", 'c', "CPUS"}, kUnlessExact, Least<&pb::NodeInfo::cpus>},
    {{"CPUsLoad", 'O', "CPU_LOAD"},
     kUnlessExact,
     [](Group g) { return LoadRange(g, 2, std::mem_fn(&pb::Load::run_queue)); }},
    {{"CPUsState", 'C', "CPUS(A/I/O/T)"}, kAlways, CountCpus},
    {{"DefaultTime", 'L', "DEFAULTTIME"},
     kByPartition,
     [](Group g) {
       return g.partition->has_default_time_minutes() ? Limit(g.partition->default_time_minutes()) : "n/a";
     }},
    {{"Disk", 'd', "TMP_DISK"}, kUnlessExact, Least<&pb::NodeInfo::tmp_disk_megabytes>},
    {{"Features", 'f', "AVAIL_FEATURES"}, kByNode, [](Group g) -> Cell { return OrNull(g.first().features()); }},
    {{"features_act", 'b', "ACTIVE_FEATURES"}, kByNode, [](Group g) -> Cell { return OrNull(g.first().features()); }},
    {{"FreeMem", 'e', "FREE_MEM"},
     kUnlessExact,
     [](Group g) { return LoadRange(g, 0, std::mem_fn(&pb::Load::free_megabytes)); }},
    {{"Gres", 'G', "GRES"}, kByNode, [](Group g) -> Cell { return OrNull(g.first().gres()); }},
    {{"GresUsed", 0, "GRES_USED"}, kByNode, [](Group g) -> Cell { return OrNull(g.first().gres_used()); }},
    {{"Groups", 'g', "GROUPS"},
     kByPartition,
     [](Group g) -> Cell { return SettingOf(g, "AllowGroups") == "ALL" ? "all" : SettingOf(g, "AllowGroups"); }},
    {{"MaxCPUsPerNode", 'B', "MAX_CPUS_PER_NODE"},
     kByPartition,
     [](Group g) -> Cell { return SettingOf(g, "MaxCPUsPerNode"); }},
    {{"Memory", 'm', "MEMORY"}, kUnlessExact, Least<&pb::NodeInfo::memory_megabytes>},
    {{"NodeAddr", 'o', "NODE_ADDR"}, kByNode, [](Group g) -> Cell { return g.first().address(); }},
    {{"NodeAI", 'A', "NODES(A/I)"},
     kAlways,
     [](Group g) -> Cell { return fmt::format("{}/{}", CountNodes(g).allocated, CountNodes(g).idle); }},
    {{"NodeAIOT", 'F', "NODES(A/I/O/T)"}, kAlways, [](Group g) { return CountNodes(g).All(); }},
    {{"NodeHost", 'n', "HOSTNAMES"}, kByNode, [](Group g) -> Cell { return g.first().host_name(); }},
    {{"NodeList", 'N', "NODELIST"}, kAlways, NodeList},
    {{"Nodes", 'D', "NODES"}, kAlways, [](Group g) -> Cell { return std::ssize(g.nodes); }},
    {{"OverSubscribe", 'h', "OVERSUBSCRIBE"},
     kByPartition,
     [](Group g) -> Cell { return SettingOf(g, "OverSubscribe"); }},
    {{"Partition", 'P', "PARTITION"},
     kByPartition,
     [](Group g) -> Cell { return g.partition->name() + (g.partition->is_default() ? "*" : ""); }},
    {{"PartitionName", 'R', "PARTITION"}, kByPartition, [](Group g) -> Cell { return g.partition->name(); }},
    {{"PreemptMode", 'M', "PREEMPT_MODE"}, kByPartition, [](Group g) -> Cell { return SettingOf(g, "PreemptMode"); }},
    {{"PriorityJobFactor", 'I', "PRIO_JOB_FACTOR"},
     kByPartition,
     [](Group g) -> Cell { return ParseNumber<std::int64_t>(SettingOf(g, "PriorityJobFactor")).value_or(0); }},
    {{"PriorityTier", 'p', "PRIO_TIER"},
     kByPartition,
     [](Group g) -> Cell { return ParseNumber<std::int64_t>(SettingOf(g, "PriorityTier")).value_or(0); }},
    {{"Reason", 'E', "REASON"},
     kByNode,
     [](Group g) -> Cell { return HasReason(g) ? g.first().record().reason() : "none"; }},
    {{"Reservation", 'i', "RESERVATION"}, kByNode, [](Group g) -> Cell { return g.first().reservation(); }},
    {{"Root", 'r', "ROOT"}, kByPartition, [](Group g) -> Cell { return Lower(SettingOf(g, "RootOnly")); }},
    {{"Size", 's', "JOB_SIZE"}, kByPartition, JobSize},
    {{"SocketCoreThread", 'z', "S:C:T"},
     kUnlessExact,
     [](Group g) -> Cell {
       return fmt::format("{}:{}:{}", TextOf(Least<&pb::NodeInfo::sockets>(g)),
                          TextOf(Least<&pb::NodeInfo::cores_per_socket>(g)),
                          TextOf(Least<&pb::NodeInfo::threads_per_core>(g)));
     }},
    {{"Sockets", 'X', "SOCKETS"}, kUnlessExact, Least<&pb::NodeInfo::sockets>},
    {{"StateCompact", 't', "STATE"}, kByState, StateOfGroup<&NodeState::Compact>},
    {{"StateComplete", 0, "STATECOMPLETE"}, kByState, StateOfGroup<&NodeState::Complete>},
    {{"StateLong", 'T', "STATE"}, kByState, StateOfGroup<&NodeState::Long>},
    {{"Threads", 'Z', "THREADS"}, kUnlessExact, Least<&pb::NodeInfo::threads_per_core>},
    {{"Time", 'l', "TIMELIMIT"}, kByPartition, [](Group g) { return Limit(g.partition->max_time_minutes()); }},
    {{"TimeStamp", 'H', "TIMESTAMP"},
     kByNode,
     [](Group g) { return HasReason(g) ? Cell(FromUnix(g.first().record().reason_time())) : "Unknown"; }},
    {{"User", 'u', "USER"},
     kByNode,
     [](Group g) -> Cell { return HasReason(g) ? g.first().record().reason_user() : "Unknown"; }},
    {{"UserLong", 'U', "USER"},
     kByNode,
     [](Group g) -> Cell {
       return HasReason(g) ? fmt::format("{}({})", g.first().record().reason_user(), g.first().record().reason_uid())
                           : "Unknown";
     }},
    {{"Version", 'v', "VERSION"}, kByNode, [](Group g) { return OrNotAvailable(g.first().machine().version()); }},
    {{"Weight", 'w', "WEIGHT"}, kUnlessExact, Least<&pb::NodeInfo::weight>},
};

}  // namespace

std::span<const NodeField> NodeFields() { return kNodeFields; }

}  // namespace sluice
