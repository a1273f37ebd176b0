#include "cli/sacct/fields.h"

#include <fmt/core.h>

#include <cmath>

#include "cli/listing/tres_fields.h"
#include "model/job.h"
#include "model/step.h"
#include "model/text.h"
#include "model/tres_list.h"

namespace sluice {
namespace {

using Text = std::string;
constexpr std::string_view kUnits = "KMGTP";

using Row = const Accounted&;
using For = AccountingField::For;
using enum JsonForm;

Text Padded(Seconds duration) { return FormatDuration(duration, DurationStyle::kPadded); }
Cell Duration(Seconds duration) { return Ranked{duration.count(), Padded(duration)}; }
Cell Blank(Row /*entry*/) { return ""; }

// "01:02.345" below an hour, and whole seconds from there on.
Text CpuTime(std::uint64_t microseconds) {
  const std::uint64_t seconds = microseconds / 1'000'000;
  if (seconds >= 3600 || microseconds == 0) return Padded(Seconds{seconds});
  return fmt::format("{:02}:{:02}.{:03}", seconds / 60, seconds % 60, microseconds / 1000 % 1000);
}

// `amount` is counted in `unit`.
Text SizeText(Row e, std::uint64_t amount, char unit) {
  if (amount == 0) return "0";
  if (e.style.unit != 0) {
    const int steps = static_cast<int>(kUnits.find(unit)) - static_cast<int>(kUnits.find(e.style.unit));
    const double scaled = std::ldexp(static_cast<double>(amount), 10 * steps);
    return fmt::format("{:.{}f}{}", scaled, scaled == std::floor(scaled) ? 0 : 2, e.style.unit);
  }
  if (!e.style.convert || (unit == 'K' && amount % 1024 != 0)) return std::to_string(amount) + unit;
  return FormatMegabytes(unit == 'K' ? amount / 1024 : amount);
}

Text MemoryText(Row e, std::uint64_t bytes) { return SizeText(e, DivideUp(bytes, 1024), 'K'); }

Text AmountIn(Row e, std::string_view tres, std::string_view wanted) {
  for (const std::string_view item : Split(tres, ',')) {
    const auto [name, amount] = Cut(item, '=');
    if (name != wanted || !amount) continue;
    const Result<Megabytes> size = ParseMegabytes(*amount);
    return name == "mem" && size ? SizeText(e, *size, 'M') : Text(*amount);
  }
  return {};
}

// In the order of the alphabet.
Text TresText(Row e, std::string_view tres) {
  std::vector<Text> items = SplitList(tres);
  for (Text& item : items) {
    if (item.starts_with("mem=")) item = "mem=" + AmountIn(e, item, "mem");
  }
  std::ranges::sort(items);
  return Join(items);
}

Text WithStep(Row e, const Text& job) { return e.step != nullptr ? job + "." + StepName(e.step->id()) : job; }

Cell BareState(Row e) {
  // The history knows nothing of the moments in which a job's processes are being ended.
  const pb::JobState state = e.state() == pb::COMPLETING ? pb::RUNNING : e.state();
  return Text(NameOf(state == pb::RUNNING && IsSuspended(e.job()) ? pb::SUSPENDED : state).name);
}

Cell State(Row e) {
  if (e.state() != pb::CANCELLED || !e.outcome().has_cancelled_by()) return BareState(e);
  return fmt::format("{} by {}", NameOf(pb::CANCELLED).name, e.outcome().cancelled_by());
}

Cell ExitCode(Row e) {
  if (e.state() == pb::OUT_OF_MEMORY) return ExitStatus{0, 125};
  // The signal that ended a job on the controller's orders is on its steps' rows.
  const bool was_stopped = e.step == nullptr && e.state() != pb::COMPLETED && e.state() != pb::FAILED;
  return was_stopped ? ExitStatus{} : ExitStatus{e.outcome().exit_code(), e.outcome().signal()};
}

Cell Start(Row e) {
  if (e.step != nullptr) return FromUnix(e.step->start_time());
  return e.job().has_allocation() ? Cell(StartOf(e.job())) : HasEnded(e.state()) ? "None" : "Unknown";
}

Cell End(Row e) {
  if (HasEnded(e.state())) return FromUnix(e.outcome().end_time());
  return e.style.truncated && e.job().has_allocation() ? Cell(e.view.now) : "Unknown";
}

Cell Eligible(Row e) {
  if (e.step != nullptr) return Start(e);
  return e.view.EligibleTime() ? Cell(*e.view.EligibleTime()) : "Unknown";
}

Cell NodeList(Row e) {
  if (e.step != nullptr) return e.step->node_list();
  return e.job().has_allocation() ? e.job().allocation().node_list() : "None assigned";
}

Text Requested(Row e, std::string_view name, std::uint64_t for_step) {
  return e.step != nullptr ? std::to_string(for_step) : AmountIn(e, e.view.row->requested_tres(), name);
}

// What was asked for cannot be worked out once its partition has gone.
Cell RequestedCpus(Row e) {
  const std::string& tres = e.view.row->requested_tres();
  return tres.empty() ? e.job().size().cpus() : NumberCell(CountIn(tres, "cpu"));
}

const Text& AllocatedTres(Row e) { return e.step != nullptr ? e.step->tres() : e.job().allocation().tres(); }

Text StreamPath(Row e, const Text& pattern, Text StreamPaths::*expanded) {
  if (e.style.expand_patterns) return StreamPathsOf(e.job(), e.view.details()).*expanded;
  return pattern.empty() || pattern.starts_with('/') ? pattern : e.view.details().work_dir() + "/" + pattern;
}

std::uint64_t UserMicroseconds(Row e) { return e.usage().user_cpu_microseconds(); }
std::uint64_t SystemMicroseconds(Row e) { return e.usage().system_cpu_microseconds(); }
std::uint64_t CpuMicroseconds(Row e) { return UserMicroseconds(e) + SystemMicroseconds(e); }
std::uint64_t Tasks(Row e) { return std::max(e.step->tasks(), 1U); }
Cell AverageCpu(Row e) { return Duration(Seconds{CpuMicroseconds(e) / Tasks(e) / 1'000'000}); }

Text Used(Row e, std::uint64_t microseconds, std::uint64_t bytes) {
  return fmt::format("cpu={},mem={}", Padded(Seconds{microseconds / 1'000'000}), MemoryText(e, bytes));
}

template <std::uint64_t (*Microseconds)(Row)>
void WriteCpuTime(Row e, JsonWriter& json) {
  json.Object([&] {
    json.Key("seconds").Integer(Microseconds(e) / 1'000'000);
    json.Key("microseconds").Integer(Microseconds(e) % 1'000'000);
  });
}

void WriteAllocated(Row e, JsonWriter& json) { WriteTres(AllocatedTres(e), e.tracked_gres(), json); }
void WriteRequested(Row e, JsonWriter& json) { WriteTres(e.view.row->requested_tres(), e.tracked_gres(), json); }

// In milliseconds and bytes.
void WriteUsed(Row e, std::optional<std::uint64_t> microseconds, std::uint64_t bytes, JsonWriter& json) {
  std::vector<TresCount> counts;
  if (e.outcome().has_usage() && microseconds) counts.push_back(TresCount::Of("cpu", *microseconds / 1000, {}));
  if (e.outcome().has_usage()) counts.push_back(TresCount::Of("mem", bytes, {}));
  WriteTres(counts, json);
}

void WriteAverageUse(Row e, JsonWriter& json) {
  WriteUsed(e, CpuMicroseconds(e) / Tasks(e), e.usage().summed_memory_bytes() / Tasks(e), json);
}
void WritePeakUse(Row e, JsonWriter& json) { WriteUsed(e, std::nullopt, e.usage().peak_memory_bytes(), json); }
void WriteTotalUse(Row e, JsonWriter& json) { WriteUsed(e, CpuMicroseconds(e), e.usage().summed_memory_bytes(), json); }

constexpr AccountingField::Json Both(const JsonField<Accounted>& field) { return {field, field}; }

// An abbreviation means the first that it fits.
constexpr AccountingField kFields[] = {
    {{"Account", 10},
     For::kAll,
     {{"account,association.account"}},
     [](Row e) -> Cell { return e.view.request().account(); }},
    {{"AdminComment", 14},
     For::kJobs,
     {{"comment.administrator"}},
     [](Row e) -> Cell { return e.view.details().admin_comment(); },
     pb::DETAILS},
    {{"AllocCPUS", 10}, For::kAll, {}, [](Row e) { return NumberCell(e.cpus()); }},
    {{"AllocNodes", 10},
     For::kAll,
     {{"allocation_nodes", kInteger}},
     [](Row e) { return NumberCell(e.job().has_allocation() ? e.nodes() : 0); }},
    {{"AllocTRES", 10},
     For::kAll,
     Both({"tres.allocated", WriteAllocated}),
     [](Row e) -> Cell { return TresText(e, AllocatedTres(e)); }},
    {{"AssocID", 7},
     For::kAll,
     {{"association.id", kInteger, [](Row e) -> Cell { return e.view.row->site().association(); }}},
     [](Row e) { return NumberCell(e.job().allocation().association()); }},
    {{"AveCPU", 10}, For::kMeasuredSteps, {}, AverageCpu},
    {{"AveRSS", 10},
     For::kMeasuredSteps,
     {},
     [](Row e) -> Cell { return MemoryText(e, e.usage().summed_memory_bytes() / Tasks(e)); }},
    {{"Cluster", 10}, For::kAll, {{"cluster,association.cluster"}}, [](Row e) -> Cell { return *e.view.cluster; }},
    {{"Comment", 14},
     For::kJobs,
     {{"comment.job"}},
     [](Row e) -> Cell { return e.view.details().comment(); },
     pb::DETAILS},
    {{"Constraints", 19},
     For::kJobs,
     {{"constraints"}},
     [](Row e) -> Cell { return e.view.asked().constraint(); },
     pb::REQUESTED_RESOURCES},
    {{"CPUTime", 10}, For::kAll, {}, [](Row e) { return Duration(e.Elapsed() * e.cpus()); }},
    {{"CPUTimeRAW", 10}, For::kAll, {}, [](Row e) { return NumberCell((e.Elapsed() * e.cpus()).count()); }},
    {{"DerivedExitCode", 15},
     For::kJobs,
     {{"derived_exit_code", kExitCode}},
     [](Row e) -> Cell { return e.view.DerivedExitCode(); }},
    {{"Elapsed", 10}, For::kAll, Both({"time.elapsed", kInteger}), [](Row e) { return Duration(e.Elapsed()); }},
    {{"ElapsedRaw", 10}, For::kAll, {}, [](Row e) { return NumberCell(e.Elapsed().count()); }},
    {{"Eligible", 19}, For::kAll, {{"time.eligible", kInteger}}, Eligible},
    {{"End", 19}, For::kAll, {{"time.end", kInteger}, {"time.end", kOrZero}}, End},
    {{"ExitCode", 8},
     For::kAll,
     {{"exit_code", kExitCode},
      {"exit_code", kExitCode, [](Row e) { return HasEnded(e.state()) ? ExitCode(e) : NotAvailable{}; }}},
     ExitCode},
    {{"FailedNode", 10}, For::kJobs, {{"failed_node"}}, [](Row e) -> Cell { return e.view.FailedNode(); }, pb::SHARES},
    {{"GID", 6}, For::kJobs, {}, [](Row e) { return NumberCell(e.job().gid()); }},
    {{"Group", 9}, For::kJobs, {{"group"}}, [](Row e) -> Cell { return e.job().group(); }},
    {{"JobID", -12}, For::kAll, {}, [](Row e) -> Cell { return WithStep(e, e.view.Label()); }},
    {{"JobIDRaw", -12},
     For::kAll,
     {{"job_id", kInteger, [](Row e) -> Cell { return e.job().id(); }}, {"step.id"}},
     [](Row e) -> Cell { return WithStep(e, std::to_string(e.job().id())); }},
    {{"JobName", 10},
     For::kAll,
     {{"name"}, {"step.name"}},
     [](Row e) -> Cell { return e.step != nullptr ? e.step->name() : e.view.request().name(); }},
    {{"Licenses", 10},
     For::kJobs,
     {{"licenses"}},
     [](Row e) -> Cell { return e.view.asked().licences(); },
     pb::REQUESTED_RESOURCES},
    {{"MaxRSS", 10},
     For::kMeasuredSteps,
     {},
     [](Row e) -> Cell { return MemoryText(e, e.usage().peak_memory_bytes()); }},
    {{"MaxRSSNode", 10}, For::kMeasuredSteps, {}, [](Row e) -> Cell { return e.usage().peak_node(); }},
    {{"NCPUS", 10},
     For::kAll,
     {},
     [](Row e) { return NumberCell(e.job().has_allocation() ? e.cpus() : e.job().size().cpus()); }},
    {{"NNodes", 8}, For::kAll, {{}, {"nodes.count", kInteger}}, [](Row e) { return NumberCell(e.nodes()); }},
    {{"NodeList", 15}, For::kAll, {{"nodes"}, {"nodes.range"}}, NodeList},
    {{"NTasks", 8}, For::kSteps, {{}, {"tasks.count", kInteger}}, [](Row e) { return NumberCell(e.step->tasks()); }},
    {{"Partition", 10}, For::kJobs, {{"partition"}}, [](Row e) -> Cell { return PartitionsOf(e.job()); }},
    {{"Planned", 10}, For::kJobs, {{"time.planned", kOrUnset}}, [](Row e) { return Duration(e.Waited()); }},
    {{"PlannedCPU", 10}, For::kJobs, {}, [](Row e) { return Duration(e.Waited() * e.job().size().cpus()); }},
    {{"PlannedCPURAW", 10},
     For::kJobs,
     {},
     [](Row e) { return NumberCell(e.Waited().count() * e.job().size().cpus()); }},
    {{"Priority", 10}, For::kJobs, {{"priority", kOrZero}}, [](Row e) { return NumberCell(e.view.row->priority()); }},
    {{"QOS", 10}, For::kJobs, {{"qos"}}, [](Row e) -> Cell { return e.view.request().qos(); }},
    {{"Reason", 22},
     For::kJobs,
     {{"state.reason", kText, [](Row e) -> Cell { return e.job().has_allocation() ? "None" : e.view.BriefReason(); }}},
     [](Row e) -> Cell { return e.job().has_allocation() ? "None" : e.view.Reason(); }},
    {{"ReqCPUS", 8},
     For::kAll,
     {{"required.CPUs", kInteger, RequestedCpus}},
     [](Row e) -> Cell { return Requested(e, "cpu", e.cpus()); },
     pb::REQUESTED_TRES},
    {{"ReqMem", 10}, For::kJobs, {}, [](Row e) -> Cell { return Requested(e, "mem", 0); }, pb::REQUESTED_TRES},
    {{"ReqNodes", 8}, For::kAll, {}, [](Row e) -> Cell { return Requested(e, "node", e.nodes()); }, pb::REQUESTED_TRES},
    {{"ReqTRES", 10},
     For::kJobs,
     {{"tres.requested", WriteRequested}},
     [](Row e) -> Cell { return TresText(e, e.view.row->requested_tres()); },
     pb::REQUESTED_TRES},
    {{"Reservation", 20}, For::kJobs, {{"reservation.name"}}, [](Row e) -> Cell { return ReservationOf(e.job()); }},
    {{"ReservationId", 8},
     For::kJobs,
     {{"reservation.id", kInteger}},
     [](Row e) -> Cell {
       const std::uint32_t id = e.job().allocation().reservation_id();
       return id == 0 ? "" : NumberCell(id);
     }},
    {{"Restarts", 8}, For::kJobs, {{"restart_cnt", kInteger}}, [](Row e) { return NumberCell(e.job().attempt()); }},
    {{"Start", 19}, For::kAll, {{"time.start", kInteger}, {"time.start", kOrZero}}, Start},
    {{"State", 10}, For::kAll, {{"state.current", kList, BareState}, {"state", kList, BareState}}, State},
    {{"StdErr", 20},
     For::kJobs,
     {{"stderr"}},
     [](Row e) -> Cell { return StreamPath(e, e.view.details().error(), &StreamPaths::error); },
     pb::DETAILS | pb::SHARES},
    {{"StdIn", 20},
     For::kJobs,
     {{"stdin"}},
     [](Row e) -> Cell { return StreamPath(e, e.view.details().input(), &StreamPaths::input); },
     pb::DETAILS | pb::SHARES},
    {{"StdOut", 20},
     For::kJobs,
     {{"stdout"}},
     [](Row e) -> Cell { return StreamPath(e, e.view.details().output(), &StreamPaths::output); },
     pb::DETAILS | pb::SHARES},
    {{"Submit", 19},
     For::kAll,
     {{"time.submission", kInteger}},
     [](Row e) -> Cell { return e.step != nullptr ? Start(e) : FromUnix(e.job().submit_time()); }},
    {{"SubmitLine", 20},
     For::kJobs,
     {{"submit_line"}},
     [](Row e) -> Cell { return e.view.details().submit_line(); },
     pb::DETAILS},
    {{"Suspended", 10},
     For::kAll,
     Both({"time.suspended", kInteger}),
     [](Row e) { return Duration(SuspendedTimeOf(e.job(), e.view.now)); }},
    {{"SystemCPU", 10},
     For::kAll,
     Both({"time.system", WriteCpuTime<SystemMicroseconds>}),
     [](Row e) -> Cell { return CpuTime(SystemMicroseconds(e)); }},
    {{"SystemComment", 14}, For::kJobs, {{"comment.system"}}, [](Row e) -> Cell { return e.outcome().explanation(); }},
    {{"Timelimit", 10},
     For::kJobs,
     {{"time.limit", kOrInfinite, [](Row e) -> Cell { return LimitOf(e.job()); }}},
     [](Row e) -> Cell { return FormatTimeLimit(LimitOf(e.job()), DurationStyle::kPadded); }},
    {{"TimelimitRaw", 10},
     For::kJobs,
     {},
     [](Row e) -> Cell { return LimitOf(e.job()).unlimited() ? "UNLIMITED" : NumberCell(LimitOf(e.job()).minutes()); }},
    {{"TotalCPU", 10},
     For::kAll,
     Both({"time.total", WriteCpuTime<CpuMicroseconds>}),
     [](Row e) -> Cell { return CpuTime(CpuMicroseconds(e)); }},
    {{"TRESUsageInAve", 14},
     For::kMeasuredSteps,
     {{}, {"tres.requested.average", WriteAverageUse}},
     [](Row e) -> Cell { return Used(e, CpuMicroseconds(e) / Tasks(e), e.usage().summed_memory_bytes() / Tasks(e)); }},
    {{"TRESUsageInMax", 14},
     For::kMeasuredSteps,
     {{}, {"tres.requested.max", WritePeakUse}},
     [](Row e) -> Cell { return "mem=" + MemoryText(e, e.usage().peak_memory_bytes()); }},
    {{"TRESUsageInTot", 14},
     For::kMeasuredSteps,
     {{}, {"tres.requested.total", WriteTotalUse}},
     [](Row e) -> Cell { return Used(e, CpuMicroseconds(e), e.usage().summed_memory_bytes()); }},
    {{"User", 9}, For::kJobs, {{"user,association.user"}}, [](Row e) -> Cell { return e.job().user(); }},
    {{"UID", 6}, For::kJobs, {}, [](Row e) { return NumberCell(e.job().uid()); }},
    {{"UserCPU", 10},
     For::kAll,
     Both({"time.user", WriteCpuTime<UserMicroseconds>}),
     [](Row e) -> Cell { return CpuTime(UserMicroseconds(e)); }},
    {{"WCKey", 10}, For::kJobs, {{"wckey.wckey"}}, [](Row e) -> Cell { return e.view.details().wckey(); }, pb::DETAILS},
    {{"WorkDir", 20},
     For::kJobs,
     {{"working_directory"}},
     [](Row e) -> Cell { return e.view.details().work_dir(); },
     pb::DETAILS},
};

// Scripts ask for these. Nothing is recorded for them, so they are empty, as in Slurm without the plugin concerned.
constexpr std::string_view kUnrecorded =
    "AveCPUFreq,AveDiskRead,AveDiskWrite,AvePages,AveVMSize,BlockID,ConsumedEnergy,"
    "ConsumedEnergyRaw,Container,DBIndex,Extra,Flags,Layout,MaxDiskRead,MaxDiskReadNode,MaxDiskReadTask,"
    "MaxDiskWrite,MaxDiskWriteNode,MaxDiskWriteTask,MaxPages,MaxPagesNode,MaxPagesTask,MaxRSSTask,MaxVMSize,"
    "MaxVMSizeNode,MaxVMSizeTask,McsLabel,MinCPU,MinCPUNode,MinCPUTask,QOSRAW,QOSREQ,ReqCPUFreq,ReqCPUFreqGov,"
    "ReqCPUFreqMax,ReqCPUFreqMin,TRESUsageInMaxNode,TRESUsageInMaxTask,TRESUsageInMin,"
    "TRESUsageInMinNode,TRESUsageInMinTask,TRESUsageOutAve,TRESUsageOutMax,TRESUsageOutMaxNode,TRESUsageOutMaxTask,"
    "TRESUsageOutMin,TRESUsageOutMinNode,TRESUsageOutMinTask,TRESUsageOutTot,WCKeyID";

const std::vector<AccountingField>& AllFields() {
  static const std::vector<AccountingField> fields = [] {
    std::vector<AccountingField> all(std::begin(kFields), std::end(kFields));
    for (const std::string_view name : Split(kUnrecorded, ',')) all.push_back({{name, 10}, For::kAll, {}, Blank});
    return all;
  }();
  return fields;
}

std::optional<std::size_t> FindField(std::string_view name) {
  const std::vector<AccountingField>& fields = AllFields();
  auto found = std::ranges::find_if(
      fields, [&](const AccountingField& field) { return EqualsIgnoreCase(name, field.column.header); });
  if (found == fields.end())
    found = std::ranges::find_if(fields,
                                 [&](const AccountingField& field) { return Abbreviates(name, field.column.header); });
  return found == fields.end() ? std::nullopt : std::optional(static_cast<std::size_t>(found - fields.begin()));
}

bool Applies(For rows, const pb::Step* step) {
  if (rows == For::kAll) return true;
  if (step == nullptr) return rows == For::kJobs;
  return rows == For::kSteps || (rows == For::kMeasuredSteps && step->outcome().has_usage());
}

}  // namespace

std::span<const AccountingField> AccountingFields() { return kFields; }

std::vector<Option> AccountingStyle::Options() {
  const auto choose_unit = [this](const std::string& text) -> Status {
    if (text.empty() || !Contains(kUnits, Upper(text).front()))
      return Error{"Invalid unit type '" + Excerpt(text) + "'", "write one of K, M, G, T and P"};
    unit = Upper(text).front();
    return Ok{};
  };
  const auto keep_units = [this](const std::string&) -> Status {
    convert = false;
    return Ok{};
  };
  std::vector<Option> options = table.Options();
  options.push_back({{"delimiter", 0, "TEXT", "Use this in place of the bar."}, &table.delimiter});
  options.push_back({{"noconvert", 0, "", "Show sizes in the units that they were counted in."}, keep_units});
  options.push_back({{"units", 0, "K|M|G|T|P", "Show sizes in this unit."}, choose_unit});
  return options;
}

Result<AccountingTable> AccountingTable::FromFormat(std::string_view format, AccountingStyle style) {
  AccountingTable table;
  table.style_ = std::move(style);
  for (const std::string& item : SplitList(ReplaceAll(format, " ", ","))) {
    const auto [name, width] = Cut(item, '%');
    const bool all = EqualsIgnoreCase(name, "ALL");
    const std::optional<std::size_t> found = all ? 0 : FindField(name);
    if (!found)
      return Error{fmt::format("Invalid field requested: \"{}\"", Excerpt(name)), "--helpformat lists the fields"};
    for (std::size_t field = *found; field < (all ? std::size(kFields) : *found + 1); ++field) {
      table.fields_.push_back(field);
      TRY(table.columns_.emplace_back(AllFields()[field].column).ChooseWidth(width));
    }
  }
  if (table.fields_.empty()) return Error{"the format names no field", "--helpformat lists the fields"};
  return table;
}

std::string AccountingTable::DescribeFields() {
  constexpr std::size_t kOnALine = 4;
  std::string text;
  for (std::size_t index = 0; index < std::size(kFields); ++index) {
    const bool ends_line = (index + 1) % kOnALine == 0 || index + 1 == std::size(kFields);
    text += fmt::format("{:20}{}", kFields[index].column.header, ends_line ? "\n" : "");
  }
  return text;
}

std::uint32_t AccountingTable::parts() const {
  std::uint32_t parts = 0;
  for (const std::size_t field : fields_) parts |= AllFields()[field].needs;
  return parts;
}

void AccountingTable::PrintRow(const JobView& job, const pb::Step* step) {
  const Accounted entry{job, step, style_};
  const std::vector<AccountingField>& all = AllFields();
  table_->PrintRow([&](std::size_t column) {
    const AccountingField& field = all[fields_[column]];
    return Applies(field.rows, step) ? TextOf(field.get(entry)) : Text();
  });
}

}  // namespace sluice
