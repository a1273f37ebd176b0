#include "cli/listing/cluster_json.h"

#include <cmath>

#include "cli/json/document.h"
#include "cli/listing/node_state.h"
#include "cli/listing/partition_json.h"
#include "model/reservation.h"
#include "os/process.h"

namespace sluice {
namespace {

using enum JsonForm;
using Node = const pb::NodeInfo&;
using Booking = const pb::ReservationInfo&;
using Licence = const pb::LicenceInfo&;
using Group = const NodeGroup&;

Cell IfReason(Node node, const Cell& cell) { return node.record().reason().empty() ? NotAvailable{} : cell; }
std::int64_t LoadInHundredths(Node node) { return std::llround(node.load().run_queue() * 100); }

constexpr JsonField<pb::NodeInfo> kNodeJson[] = {
    {"name", kText, [](Node n) -> Cell { return n.record().name(); }},
    {"state", kList, [](Node n) -> Cell { return NodeState(n).Flags(); }},
    {"active_features", kList, [](Node n) -> Cell { return ActiveFeaturesOf(n); }},
    {"comment", kText, [](Node n) -> Cell { return n.record().comment(); }},
    {"extra", kText, [](Node n) -> Cell { return n.record().extra(); }},
    {"resume_after", kOrZero, [](Node n) -> Cell { return n.record().resume_time(); }},
    {"address", kText, [](Node n) -> Cell { return n.address(); }},
    {"alloc_cpus", kInteger, [](Node n) -> Cell { return n.allocated_cpus(); }},
    {"alloc_idle_cpus", kInteger, [](Node n) -> Cell { return n.cpus() - std::min(n.cpus(), n.allocated_cpus()); }},
    {"alloc_memory", kInteger, [](Node n) -> Cell { return Size{n.allocated_megabytes()}; }},
    {"architecture", kText, [](Node n) -> Cell { return n.machine().architecture(); }},
    {"boards", kInteger, [](Node n) -> Cell { return n.boards(); }},
    {"boot_time", kOrZero, [](Node n) -> Cell { return n.machine().boot_time(); }},
    {"cores", kInteger, [](Node n) -> Cell { return n.cores_per_socket(); }},
    {"cpu_load", kInteger, [](Node n) -> Cell { return LoadInHundredths(n); }},
    {"cpus,effective_cpus", kInteger, [](Node n) -> Cell { return n.cpus(); }},
    {"features", kList, [](Node n) -> Cell { return n.features(); }},
    {"free_mem", kOrUnset,
     [](Node n) { return n.responding() ? Cell(Size{n.load().free_megabytes()}) : NotAvailable{}; }},
    {"gres", kText, [](Node n) -> Cell { return n.gres(); }},
    {"gres_used", kText, [](Node n) -> Cell { return n.gres_used(); }},
    {"hostname", kText, [](Node n) -> Cell { return n.host_name(); }},
    {"last_busy", kOrZero, [](Node n) -> Cell { return n.last_busy_time(); }},
    {"operating_system", kText, [](Node n) -> Cell { return n.machine().system(); }},
    {"partitions", kList, [](Node n) -> Cell { return Join(n.partitions()); }},
    {"real_memory", kInteger, [](Node n) -> Cell { return Size{n.memory_megabytes()}; }},
    {"reason", kText, [](Node n) -> Cell { return n.record().reason(); }},
    {"reason_changed_at", kOrZero, [](Node n) { return IfReason(n, n.record().reason_time()); }},
    {"reason_set_by_user", kText, [](Node n) { return IfReason(n, n.record().reason_user()); }},
    {"reservation", kText, [](Node n) -> Cell { return n.reservation(); }},
    {"slurmd_start_time", kOrZero, [](Node n) -> Cell { return n.machine().daemon_start_time(); }},
    {"sockets", kInteger, [](Node n) -> Cell { return n.sockets(); }},
    {"specialized_memory", kInteger, [](Node n) -> Cell { return Size{n.reserved_megabytes()}; }},
    {"temporary_disk", kInteger, [](Node n) -> Cell { return Size{n.tmp_disk_megabytes()}; }},
    {"threads", kInteger, [](Node n) -> Cell { return n.threads_per_core(); }},
    {"tres", kText, [](Node n) -> Cell { return n.tres(); }},
    {"tres_used", kText, [](Node n) -> Cell { return n.allocated_tres(); }},
    {"version", kText, [](Node n) -> Cell { return n.machine().version(); }},
    {"weight", kInteger, [](Node n) -> Cell { return n.weight(); }},
    // These two are how Slurm says that there is none.
    {"gres_drained", kText, [](Node) -> Cell { return "N/A"; }},
    {"next_state_after_reboot", kList, [](Node) -> Cell { return "INVALID"; }},
    {"burstbuffer_network_address,cluster_name,gpu_spec,instance_id,instance_type,mcs_label,owner,"
     "specialized_cpus,topology"},
    {"cert_flags", kList},
    {"cpu_binding,energy.average_watts,energy.base_consumed_energy,energy.consumed_energy,energy.last_collected,"
     "energy.previous_consumed_energy,port,res_cores_per_gpu,specialized_cores",
     kInteger},
    {"energy.current_watts,tls_cert_last_renewal", kOrZero},
    {"suspend_time", kOrUnset},
};

Cell ReservationFlags(Booking b) {
  const std::string flags = FormatReservationFlags(b.reservation().flags());
  return HasFlag(b.reservation(), kRepeatFlags) ? flags + ",REOCCURRING" : flags;
}

constexpr JsonField<pb::ReservationInfo> kReservationJson[] = {
    {"name", kText, [](Booking b) -> Cell { return b.reservation().name(); }},
    {"accounts", kText, [](Booking b) -> Cell { return Join(b.reservation().accounts()); }},
    {"core_count", kInteger, [](Booking b) -> Cell { return b.cores(); }},
    {"end_time", kOrZero, [](Booking b) -> Cell { return b.reservation().start_time() + b.reservation().seconds(); }},
    {"features", kText, [](Booking b) -> Cell { return b.reservation().features(); }},
    {"flags", kList, ReservationFlags},
    {"groups", kText, [](Booking b) -> Cell { return Join(b.reservation().groups()); }},
    {"licenses", kText, [](Booking b) -> Cell { return b.reservation().licences(); }},
    {"node_count", kInteger, [](Booking b) -> Cell { return b.nodes(); }},
    {"node_list", kText, [](Booking b) -> Cell { return b.reservation().nodes(); }},
    {"partition", kText, [](Booking b) -> Cell { return b.reservation().partition(); }},
    {"start_time", kOrZero, [](Booking b) -> Cell { return b.reservation().start_time(); }},
    {"tres", kText, [](Booking b) -> Cell { return b.cpus() > 0 ? "cpu=" + std::to_string(b.cpus()) : ""; }},
    {"users", kText, [](Booking b) -> Cell { return Join(b.reservation().users()); }},
    {"burst_buffer"},
    {"core_specializations", kList},  // A reservation holds a number of cores, and not particular ones.
    {"max_start_delay", kInteger},
    {"purge_completed.time", kOrUnset},
};

constexpr JsonField<pb::LicenceInfo> kLicenceJson[] = {
    {"LicenseName", kText, [](Licence l) -> Cell { return l.name(); }},
    {"Total", kInteger, [](Licence l) { return NumberCell(l.total()); }},
    {"Used", kInteger, [](Licence l) { return NumberCell(l.used()); }},
    {"Free", kInteger, [](Licence l) { return NumberCell(l.total() - std::min(l.total(), l.used())); }},
    {"Reserved", kInteger, [](Licence l) { return NumberCell(l.reserved()); }},
    {"Remote", kBoolean},
    {"LastConsumed,LastDeficit,LastUpdate", kInteger},
    {"Nodes"},
};

template <auto Get>
Cell Most(Group group) {
  std::int64_t most = 0;
  for (const pb::NodeInfo* node : group.nodes)
    most = std::max(most, static_cast<std::int64_t>(std::invoke(Get, *node)));
  return most;
}

std::int64_t FreeMegabytes(Node node) { return static_cast<std::int64_t>(node.load().free_megabytes()); }

// Among the nodes that respond.
template <std::int64_t (*Get)(Node), class Better>
Cell Extreme(Group group) {
  std::optional<std::int64_t> best;
  for (const pb::NodeInfo* node : group.nodes) {
    if (node->responding() && (!best || Better()(Get(*node), *best))) best = Get(*node);
  }
  return best ? Cell(*best) : NotAvailable{};
}

// Those that sinfo can print are in its table.
constexpr JsonField<NodeGroup> kNodeGroupJson[] = {
    {"cores.maximum", kInteger, Most<&pb::NodeInfo::cores_per_socket>},
    {"cpus.allocated", kInteger, [](Group g) -> Cell { return CountCpus(g).allocated; }},
    {"cpus.idle", kInteger, [](Group g) -> Cell { return CountCpus(g).idle; }},
    {"cpus.other", kInteger, [](Group g) -> Cell { return CountCpus(g).other; }},
    {"cpus.total", kInteger, [](Group g) -> Cell { return CountCpus(g).total(); }},
    {"cpus.load.minimum", kInteger, Extreme<LoadInHundredths, std::less<>>},
    {"cpus.load.maximum", kInteger, Extreme<LoadInHundredths, std::greater<>>},
    {"cpus.maximum", kInteger, Most<&pb::NodeInfo::cpus>},
    {"disk.maximum", kInteger, Most<&pb::NodeInfo::tmp_disk_megabytes>},
    {"memory.free.minimum", kOrUnset, Extreme<FreeMegabytes, std::less<>>},
    {"memory.free.maximum", kOrUnset, Extreme<FreeMegabytes, std::greater<>>},
    {"memory.maximum", kInteger, Most<&pb::NodeInfo::memory_megabytes>},
    {"nodes.allocated", kInteger, [](Group g) -> Cell { return CountNodes(g).allocated; }},
    {"nodes.idle", kInteger, [](Group g) -> Cell { return CountNodes(g).idle; }},
    {"nodes.other", kInteger, [](Group g) -> Cell { return CountNodes(g).other; }},
    {"partition", [](Group g, JsonWriter& json) { PartitionShape().Write(*g.partition, json); }},
    {"sockets.maximum", kInteger, Most<&pb::NodeInfo::sockets>},
    {"threads.maximum", kInteger, Most<&pb::NodeInfo::threads_per_core>},
    {"weight.maximum", kInteger, Most<&pb::NodeInfo::weight>},
    {"port", kInteger},
};

template <class Record>
void WriteRecords(std::string_view key, const JsonShape<Record>& shape, const std::vector<const Record*>& records,
                  JsonWriter& json) {
  json.Key(key).List([&] {
    for (const Record* record : records) shape.Write(*record, json);
  });
  WriteLastUpdate(Now(), json);
}

}  // namespace

void WriteNodes(const std::vector<const pb::NodeInfo*>& nodes, JsonWriter& json) {
  WriteRecords("nodes", JsonShape<pb::NodeInfo>(kNodeJson), nodes, json);
}

void WritePartitions(const std::vector<const pb::PartitionInfo*>& partitions, JsonWriter& json) {
  WriteRecords("partitions", PartitionShape(), partitions, json);
}

void WriteReservations(const std::vector<const pb::ReservationInfo*>& reservations, JsonWriter& json) {
  WriteRecords("reservations", JsonShape<pb::ReservationInfo>(kReservationJson), reservations, json);
}

void WriteLicences(const std::vector<const pb::LicenceInfo*>& licences, JsonWriter& json) {
  WriteRecords("licenses", JsonShape<pb::LicenceInfo>(kLicenceJson), licences, json);
}

void WriteNodeGroups(const std::vector<NodeGroup>& groups, JsonWriter& json) {
  JsonShape<NodeGroup>(NodeFields(), kNodeGroupJson).WriteList(groups, json.Key("sinfo"));
}

void WritePings(const pb::Pong* pong, std::chrono::microseconds latency, JsonWriter& json) {
  const auto write = [&](const std::string& host, bool up, bool is_first) {
    json.Object([&] {
      json.Key("hostname").Text(host);
      json.Key("responding").Boolean(up);
      json.Key("latency").Integer(latency.count());
      json.Key("primary").Boolean(is_first);
      json.Key("status").Text(up ? "No error" : MessageOf(Refuse(Refusal::OUT_OF_REACH)));
    });
  };
  json.Key("pings").List([&] {
    if (pong == nullptr) return write("", false, true);
    if (pong->controllers().empty()) write(pong->host(), true, true);
    for (const auto& each : pong->controllers()) write(each.host(), each.up(), &each == &pong->controllers(0));
  });
}

}  // namespace sluice
