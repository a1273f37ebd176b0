#include "cli/sacct/history_json.h"

#include "cli/sacct/fields.h"
#include "model/family.h"
#include "model/hostlist.h"
#include "os/users.h"

namespace sluice {
namespace {

using enum JsonForm;
using Row = const Accounted&;

Cell Canceller(Row e) {
  if (!e.outcome().has_cancelled_by()) return NotAvailable{};
  const std::uint32_t uid = e.outcome().cancelled_by();
  if (uid == e.job().uid()) return e.job().user();
  const std::optional<SystemUser> user = FindUser(uid);
  return user ? user->name : std::to_string(uid);
}

Cell IfComponent(Row e, std::uint32_t number) { return IsComponent(e.job()) ? Cell(number) : NotAvailable{}; }

// Those that sacct can print are in its table.
constexpr JsonField<Accounted> kAccountedJobFields[] = {
    {"array.job_id", kInteger, [](Row e) { return e.view.ArrayId(); }},
    {"array.limits.max.running.tasks", kInteger, [](Row e) -> Cell { return e.job().family().throttle(); }},
    {"array.task", kText, [](Row e) -> Cell { return e.view.FoldedTasks(); }},
    {"array.task_id", kOrUnset, [](Row e) { return e.view.OneTask(); }},
    {"association.partition", kText, [](Row e) -> Cell { return e.view.row->site().association_partition(); }},
    {"exclusive", kText, [](Row e) -> Cell { return e.view.Exclusivity(); }},
    {"flags", kList, [](Row e) -> Cell { return e.job().has_allocation() ? "START_RECEIVED" : ""; }},
    {"het.job_id", kInteger, [](Row e) { return IfComponent(e, e.job().family().id()); }},
    {"het.job_offset", kOrUnset, [](Row e) { return IfComponent(e, FirstMemberOf(e.job())); }},
    {"hold", kBoolean, [](Row e) { return TruthCell(e.view.IsHeld()); }},
    {"kill_request_user", kText, Canceller},
    {"oversubscribe", kText, [](Row e) -> Cell { return e.view.Oversubscription(); }},
    {"required.memory_per_cpu", kOrUnset, [](Row e) { return e.view.MemoryPer(pb::Memory::CPU); }},
    {"required.memory_per_node", kOrUnset, [](Row e) { return e.view.MemoryPer(pb::Memory::NODE); }},
    {"reservation.requested", kText, [](Row e) -> Cell { return e.view.request().reservation(); }},
    {"stderr_expanded", kText, [](Row e) -> Cell { return e.view.StreamPath(&StreamPaths::error); }},
    {"stdin_expanded", kText, [](Row e) -> Cell { return e.view.StreamPath(&StreamPaths::input); }},
    {"stdout_expanded", kText, [](Row e) -> Cell { return e.view.StreamPath(&StreamPaths::output); }},
    {"block,container,extra,mcs.label,original_sluid,qosreq,sluid,used_gres"},
    {"segment_size", kInteger},
    {"wckey.flags", kList},
};

void WriteNodesOfStep(Row e, JsonWriter& json) {
  const Result<std::vector<std::string>> names = ExpandHostList(e.step->node_list());
  json.Texts(names ? *names : std::vector<std::string>());
}

constexpr JsonField<Accounted> kAccountedStepFields[] = {
    {"kill_request_user", kText, Canceller},
    {"nodes.list", WriteNodesOfStep},
    {"time.limit", kOrInfinite,
     [](Row e) { return e.step->has_time_limit_minutes() ? Cell(e.step->time_limit_minutes()) : NotAvailable{}; }},
    {"CPU.governor,step.stderr,step.stderr_expanded,step.stdin,step.stdin_expanded,step.stdout,step.stdout_expanded,"
     "submit_line,task.distribution"},
    {"tres.consumed.average,tres.consumed.max,tres.consumed.min,tres.consumed.total,tres.requested.min", kList},
    {"statistics.CPU.actual_frequency", kInteger},
    {"CPU.requested_frequency.max,CPU.requested_frequency.min,statistics.energy.consumed", kOrZero},
};

JsonShape<Accounted> ShapeOf(JsonField<Accounted> AccountingField::Json::*kind,
                             std::span<const JsonField<Accounted>> only_in_json) {
  JsonShape<Accounted> shape(only_in_json);
  for (const AccountingField& field : AccountingFields()) shape.Add(field.json.*kind, field.get);
  return shape;
}

}  // namespace

void WriteAccountedJob(const JobView& job, const std::vector<const pb::Step*>& steps, std::string_view script,
                       JsonWriter& json) {
  static const JsonShape<Accounted> kShape = ShapeOf(&AccountingField::Json::job, kAccountedJobFields);
  json.Object([&] {
    kShape.WriteMembers({job, nullptr, AccountingStyle()}, json);
    json.Key("script").Text(script);
    json.Key("steps").List([&] {
      for (const pb::Step* step : steps) WriteAccountedStep(job, *step, json);
    });
  });
}

void WriteAccountedStep(const JobView& job, const pb::Step& step, JsonWriter& json) {
  static const JsonShape<Accounted> kShape = ShapeOf(&AccountingField::Json::step, kAccountedStepFields);
  kShape.Write({job, &step, AccountingStyle()}, json);
}

}  // namespace sluice
