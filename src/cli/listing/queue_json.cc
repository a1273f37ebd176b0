#include "cli/listing/queue_json.h"

#include <set>

#include "cli/json/document.h"
#include "model/family.h"
#include "model/job.h"
#include "model/tres_list.h"

namespace sluice {
namespace {

using enum JsonForm;
using View = const JobView&;

struct HeldNode {
  int index;
  const pb::Share* share;
  pb::SiteFacts::NodeShape shape;
};

void WriteSockets(const HeldNode& node, JsonWriter& json) {
  const std::set<std::uint32_t> held(node.share->cores().begin(), node.share->cores().end());
  const auto write_core = [&](std::uint32_t socket, std::uint32_t core) {
    const bool is_held = held.contains(socket * node.shape.cores_per_socket() + core);
    json.Object([&] {
      json.Key("index").Integer(core);
      json.Key("status").List([&] { json.Text(is_held ? "ALLOCATED" : "UNALLOCATED"); });
    });
  };
  json.List([&] {
    for (std::uint32_t socket = 0; socket < node.shape.sockets(); ++socket) {
      json.Object([&] {
        json.Key("index").Integer(socket);
        json.Key("cores").List([&] {
          for (std::uint32_t core = 0; core < node.shape.cores_per_socket(); ++core) write_core(socket, core);
        });
      });
    }
  });
}

constexpr JsonField<HeldNode> kHeldNodeFields[] = {
    {"index", kInteger, [](const HeldNode& node) -> Cell { return node.index; }},
    {"name", kText, [](const HeldNode& node) -> Cell { return node.share->node(); }},
    {"cpus.count", kInteger, [](const HeldNode& node) -> Cell { return node.share->cpus(); }},
    {"memory.allocated", kInteger, [](const HeldNode& node) -> Cell { return Size{node.share->memory_megabytes()}; }},
    {"sockets", WriteSockets},
    {"cpus.used,memory.used", kInteger},
};

void WriteHeldNodes(View v, JsonWriter& json) {
  static const JsonShape<HeldNode> kShape(kHeldNodeFields);
  const auto& shapes = v.row->site().shapes();
  json.List([&] {
    for (int index = 0; const pb::Share& share : v.job().allocation().shares()) {
      kShape.Write({index, &share, index < shapes.size() ? shapes[index] : pb::SiteFacts::NodeShape()}, json);
      ++index;
    }
  });
}

bool HasWholeNodes(View v) { return v.row->site().sharing() == pb::Resources::EXCLUSIVE; }

constexpr JsonField<JobView> kAllocationFields[] = {
    {"select_type", kList, [](View v) -> Cell { return v.row->site().select_type(); }},
    {"nodes.count", kInteger, [](View v) -> Cell { return v.job().size().nodes(); }},
    {"nodes.select_type", kList,
     [](View v) -> Cell {
       return HasWholeNodes(v) ? "RESERVED" : v.asked().oversubscribe() ? "AVAILABLE" : "ONE_ROW";
     }},
    {"nodes.list", kText, [](View v) -> Cell { return v.job().allocation().node_list(); }},
    {"nodes.whole", kBoolean, [](View v) { return TruthCell(HasWholeNodes(v)); }},
    {"nodes.allocation", WriteHeldNodes},
    {"cpus", kInteger, [](View v) -> Cell { return v.job().size().cpus(); }},
    {"threads_per_core", kOrUnset, [](View v) { return UnlessZero(v.asked().threads_per_core()); }},
};

void WriteAllocation(View v, JsonWriter& json) {
  static const JsonShape<JobView> kShape(kAllocationFields);
  v.job().has_allocation() ? kShape.Write(v, json) : json.Object([] {});
}

void WriteGresDetail(View v, JsonWriter& json) {
  const auto& shares = v.job().allocation().shares();
  json.List([&] {
    if (std::ranges::all_of(shares, [](const pb::Share& share) { return share.gres().empty(); })) return;
    for (const pb::Share& share : shares) json.Text(GresHeldIn(share));
  });
}

void WritePriorities(View v, JsonWriter& json) {
  json.List([&] {
    if (v.request().partitions_size() < 2) return;
    for (const pb::PriorityTerms& terms : v.row->priority_terms()) {
      json.Object([&] {
        json.Key("partition").Text(terms.partition());
        json.Key("priority").Integer(terms.priority());
      });
    }
  });
}

Cell JobFlags(View v) {
  const pb::JobRequest& request = v.request();
  return NamesOfThoseSet({{"KILL_INVALID_DEPENDENCY", request.cancel_if_dependency_fails()},
                          {"NO_KILL_INVALID_DEPENDENCY",
                           request.has_cancel_if_dependency_fails() && !request.cancel_if_dependency_fails()},
                          {"GRES_BINDING_ENFORCED", v.asked().enforce_binding()},
                          {"PREFER_MINIMUM_NODE_COUNT", v.asked().use_min_nodes()},
                          {"HETEROGENEOUS_JOB", IsComponent(v.job())},
                          {"EXACT_TASK_COUNT_REQUESTED", v.asked().has_tasks()},
                          {"EXACT_CPU_COUNT_REQUESTED", v.asked().has_cpus_per_task()},
                          {"JOB_WAS_RUNNING", v.job().has_allocation()},
                          {"EXACT_MEMORY_REQUESTED", v.asked().has_memory()},
                          {"DEPENDENT", v.job().dependency() != pb::NO_REASON}});
}

Cell MailTypes(View v) {
  const auto has = [&](std::string_view type) { return Contains(v.details().mail_types(), type); };
  return NamesOfThoseSet({{"BEGIN", has("BEGIN")},
                          {"END", has("END")},
                          {"FAIL", has("FAIL")},
                          {"REQUEUE", has("REQUEUE")},
                          {"TIME=100%", has("TIME_LIMIT")},
                          {"TIME=90%", has("TIME_LIMIT_90")},
                          {"TIME=80%", has("TIME_LIMIT_80")},
                          {"TIME=50%", has("TIME_LIMIT_50")},
                          {"STAGE_OUT", has("STAGE_OUT")},
                          {"ARRAY_TASKS", has("ARRAY_TASKS")},
                          {"INVALID_DEPENDENCY", has("INVALID_DEPEND")}});
}

template <std::string StreamPaths::*Stream>
Cell Pattern(View v) {
  return HasScript(v.job()) ? StreamPatternsOf(v.job(), v.details()).*Stream : "";
}

// Those that squeue can print are in its table.
constexpr JsonField<JobView> kQueuedJobFields[] = {
    {"array_max_tasks", kOrZero, [](View v) -> Cell { return v.job().family().throttle(); }},
    {"array_task_string", kText, [](View v) -> Cell { return v.FoldedTasks(); }},
    {"association_id", kInteger, [](View v) -> Cell { return v.row->site().association(); }},
    {"billable_tres", kRealOrUnset,
     [](View v) {
       return v.job().has_allocation() ? NumberCell(CountIn(v.job().allocation().tres(), "billing")) : NotAvailable{};
     }},
    {"failed_node", kText, [](View v) -> Cell { return v.FailedNode(); }},
    {"flags", kList, JobFlags},
    {"gres_detail", WriteGresDetail},
    {"hold", kBoolean, [](View v) { return TruthCell(v.IsHeld()); }},
    {"job_resources", WriteAllocation},
    {"licenses_allocated", kText,
     [](View v) -> Cell { return HoldsResources(v.job().state()) ? v.asked().licences() : ""; }},
    {"mail_type", kList, MailTypes},
    {"mail_user", kText,
     [](View v) -> Cell { return v.details().mail_user().empty() ? v.job().user() : v.details().mail_user(); }},
    {"maximum_switch_wait_time", kInteger, [](View v) -> Cell { return v.asked().switch_wait_seconds(); }},
    {"memory_per_cpu", kOrUnset, [](View v) { return v.MemoryPer(pb::Memory::CPU); }},
    {"memory_per_node", kOrUnset, [](View v) { return v.MemoryPer(pb::Memory::NODE); }},
    {"pre_sus_time", kOrZero, [](View v) -> Cell { return IsSuspended(v.job()) ? v.Elapsed() : Seconds{0}; }},
    {"priority_by_partition", WritePriorities},
    {"standard_error", kText, Pattern<&StreamPaths::error>},
    {"standard_input", kText, Pattern<&StreamPaths::input>},
    {"standard_output", kText, Pattern<&StreamPaths::output>},
    {"state_description", kText, [](View v) -> Cell { return v.Reason() == v.BriefReason() ? "" : v.Reason(); }},
    {"step_id.job_id", kOrUnset, [](View v) -> Cell { return v.job().id(); }},
    {"submit_line", kText, [](View v) -> Cell { return v.details().submit_line(); }},
    {"suspend_time", kOrZero, [](View v) -> Cell { return v.job().allocation().suspension().since(); }},
    {"tasks_per_tres", kOrZero, [](View v) -> Cell { return v.asked().tasks_per_gpu(); }},
    {"tres_req_str", kText, [](View v) -> Cell { return v.row->requested_tres(); }},
    // These two are how Slurm says that there is none.
    {"profile", kList, [](View) -> Cell { return "NOT_SET"; }},
    {"thread_spec", kInteger, [](View) -> Cell { return 32766; }},
    {"batch_features,burst_buffer,burst_buffer_state,cluster_features,container,container_id,container_type,cron,extra,"
     "federation_origin,federation_siblings_active,federation_siblings_viable,mcs_label,selinux_context,step_id.sluid,"
     "step_id.step_id,tres_freq"},
    {"job_size_str", kList},
    {"memory_update_delay,memory_update_margin,segment_size,sockets_per_board", kInteger},
    {"cpu_frequency_minimum,cpu_frequency_maximum,cpu_frequency_governor,step_id.step_het_component", kOrUnset},
    {"delay_boot,preemptable_time,resize_time,tasks_per_board", kOrZero},
};

}  // namespace

void WriteQueuedJob(const JobView& view, JsonWriter& json) {
  static const JsonShape<JobView> kShape(JobFields(), kQueuedJobFields);
  kShape.Write(view, json);
}

void WriteQueueTimes(Time now, JsonWriter& json) {
  WriteCell(now, kOrZero, json.Key("last_backfill"));  // The scheduler has seen every event before a listing is made.
  WriteLastUpdate(now, json);
}

}  // namespace sluice
