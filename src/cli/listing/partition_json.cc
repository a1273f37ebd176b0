#include "cli/listing/partition_json.h"

#include "cli/listing/node_fields.h"

namespace sluice {
namespace {

using enum JsonForm;
using Partition = const pb::PartitionInfo&;

// Empty where `scontrol show partition` has a word for no restriction.
Cell Named(Partition partition, std::string_view key) {
  const std::string value = SettingOf(partition, key);
  return value == "ALL" || value == "N/A" || value == "(null)" ? "" : value;
}

Cell Counted(Partition partition, std::string_view key) {
  const std::optional<std::int64_t> count = ParseNumber<std::int64_t>(SettingOf(partition, key));
  return count ? Cell(*count) : NotAvailable{};
}

// Slurm has 0 a node for no setting.
Cell PerNode(Partition partition, std::string_view key) {
  return SettingOf(partition, key) == "UNLIMITED" ? 0 : Counted(partition, key);
}

// Two deprecated fields hold either amount in one number, whose top bit says that it is for a CPU.
Cell Packed(Partition partition, std::string_view per_cpu, std::string_view per_node) {
  const std::optional<std::int64_t> amount = ParseNumber<std::int64_t>(SettingOf(partition, per_cpu));
  return amount ? std::numeric_limits<std::int64_t>::min() + *amount : Counted(partition, per_node);
}

Cell PartitionFlags(Partition partition) {
  const auto is_on = [&](std::string_view key) { return EqualsIgnoreCase(SettingOf(partition, key), "YES"); };
  return NamesOfThoseSet({{"DEFAULT", is_on("Default")},
                          {"HIDDEN", is_on("Hidden")},
                          {"NO_ROOT", is_on("DisableRootJobs")},
                          {"ROOT_ONLY", is_on("RootOnly")},
                          {"REQ_RESV", is_on("ReqResv")},
                          {"LLN", is_on("LLN")}});
}

Cell SelectType(Partition partition) {
  const std::string unit = Upper(SettingOf(partition, "SelectTypeParameters"));
  return Contains(Split("CR_CORE,CR_CORE_MEMORY,CR_SOCKET,CR_SOCKET_MEMORY", ','), unit) ? unit : "NONE";
}

bool ForcesSharing(Partition partition) { return SettingOf(partition, "OverSubscribe").starts_with("FORCE"); }

std::int64_t JobsPerCore(Partition partition) {
  const std::string setting = SettingOf(partition, "OverSubscribe");
  return setting == "EXCLUSIVE" ? 0 : ParseNumber<std::int64_t>(Cut(setting, ':').after.value_or("")).value_or(1);
}

constexpr std::int64_t kForcedShares = 0x8000;

constexpr JsonField<pb::PartitionInfo> kPartitionJson[] = {
    {"name", kText, [](Partition p) -> Cell { return p.name(); }},
    {"accounts.allowed", kText, [](Partition p) { return Named(p, "AllowAccounts"); }},
    {"accounts.deny", kText, [](Partition p) { return Named(p, "DenyAccounts"); }},
    {"cpus.total", kInteger, [](Partition p) { return Counted(p, "TotalCPUs"); }},
    {"defaults.job", kText, [](Partition p) { return Named(p, "JobDefaults"); }},
    {"defaults.memory_per_cpu", kInteger, [](Partition p) { return Packed(p, "DefMemPerCPU", "DefMemPerNode"); }},
    {"defaults.partition_memory_per_cpu", kOrUnset, [](Partition p) { return Counted(p, "DefMemPerCPU"); }},
    {"defaults.partition_memory_per_node", kOrUnset, [](Partition p) { return PerNode(p, "DefMemPerNode"); }},
    {"defaults.time", kOrUnset,
     [](Partition p) {
       return p.has_default_time_minutes() ? Cell(TimeLimit{p.default_time_minutes()}) : NotAvailable{};
     }},
    {"flags", kList, PartitionFlags},
    {"grace_time", kInteger, [](Partition p) { return Counted(p, "GraceTime"); }},
    {"groups.allowed", kText, [](Partition p) { return Named(p, "AllowGroups"); }},
    {"maximums.cpus_per_node", kOrInfinite, [](Partition p) { return Counted(p, "MaxCPUsPerNode"); }},
    {"maximums.cpus_per_socket", kOrInfinite, [](Partition p) { return Counted(p, "MaxCPUsPerSocket"); }},
    {"maximums.memory_per_cpu", kInteger, [](Partition p) { return Packed(p, "MaxMemPerCPU", "MaxMemPerNode"); }},
    {"maximums.nodes", kOrInfinite, [](Partition p) { return Counted(p, "MaxNodes"); }},
    {"maximums.over_time_limit", kOrUnset,
     [](Partition p) {
       return SettingOf(p, "OverTimeLimit") == "UNLIMITED" ? TimeLimit::Unlimited() : Counted(p, "OverTimeLimit");
     }},
    {"maximums.oversubscribe.flags", kList, [](Partition p) -> Cell { return ForcesSharing(p) ? "force" : ""; }},
    {"maximums.oversubscribe.jobs", kInteger, [](Partition p) -> Cell { return JobsPerCore(p); }},
    {"maximums.partition_memory_per_cpu", kOrUnset, [](Partition p) { return Counted(p, "MaxMemPerCPU"); }},
    {"maximums.partition_memory_per_node", kOrUnset, [](Partition p) { return PerNode(p, "MaxMemPerNode"); }},
    {"maximums.shares", kInteger,
     [](Partition p) -> Cell { return JobsPerCore(p) + (ForcesSharing(p) ? kForcedShares : 0); }},
    {"maximums.time", kOrInfinite, [](Partition p) -> Cell { return TimeLimit{p.max_time_minutes()}; }},
    {"minimums.nodes", kInteger, [](Partition p) { return Counted(p, "MinNodes"); }},
    {"nodes.allowed_allocation", kText, [](Partition p) { return Named(p, "AllocNodes"); }},
    {"nodes.configured", kText, [](Partition p) { return Named(p, "Nodes"); }},
    {"nodes.total", kInteger, [](Partition p) -> Cell { return p.nodes_size(); }},
    {"partition.exclusive", kText, [](Partition p) { return Named(p, "Exclusive"); }},
    {"partition.oversubscribe", kText, [](Partition p) { return Named(p, "OverSubscribe"); }},
    {"partition.state", kList, [](Partition p) { return Named(p, "State"); }},
    {"preempt_mode", kList,
     [](Partition p) -> Cell { return ReplaceAll(SettingOf(p, "PreemptMode"), "OFF", "DISABLED"); }},
    {"priority.job_factor", kInteger, [](Partition p) { return Counted(p, "PriorityJobFactor"); }},
    {"priority.tier", kInteger, [](Partition p) { return Counted(p, "PriorityTier"); }},
    {"qos.allowed", kText, [](Partition p) { return Named(p, "AllowQos"); }},
    {"qos.assigned", kText, [](Partition p) { return Named(p, "QoS"); }},
    {"qos.deny", kText, [](Partition p) { return Named(p, "DenyQos"); }},
    {"select_type", kList, SelectType},
    {"tres.billing_weights", kText, [](Partition p) { return Named(p, "TRESBillingWeights"); }},
    {"tres.configured", kText, [](Partition p) { return Named(p, "TRES"); }},
    {"alternate,cluster,node_sets,topology"},
    {"cpus.task_binding", kList},
    {"suspend_time,timeouts.resume,timeouts.suspend", kOrUnset},
};

}  // namespace

const JsonShape<pb::PartitionInfo>& PartitionShape() {
  static const JsonShape<pb::PartitionInfo> kShape(kPartitionJson);
  return kShape;
}

}  // namespace sluice
