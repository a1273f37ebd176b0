#include "cli/sacct/fields.h"

#include <fmt/core.h>

#include <cmath>

#include "model/job.h"
#include "model/step.h"
#include "model/text.h"

namespace sluice {
namespace {

using Text = std::string;
constexpr std::string_view kUnits = "KMGTP";

// A job, or one of its steps.
struct Entry {
  const pb::Job& job() const { return view.job(); }
  pb::JobState state() const { return step != nullptr ? step->state() : job().state(); }
  const pb::Outcome& outcome() const { return step != nullptr ? step->outcome() : job().outcome(); }
  const pb::Usage& usage() const { return outcome().usage(); }
  std::uint64_t cpus() const {
    return step != nullptr ? CpusOf(*step) : job().has_allocation() ? job().size().cpus() : 0;
  }
  std::uint64_t nodes() const {
    return step != nullptr ? static_cast<std::uint64_t>(step->shares_size()) : job().size().nodes();
  }
  Seconds Elapsed() const {
    if (step == nullptr) return view.Elapsed();
    return (HasEnded(state()) ? FromUnix(outcome().end_time()) : view.now) - FromUnix(step->start_time());
  }
  Seconds Waited() const {
    const Time until = job().has_allocation() || job().has_outcome() ? *view.StartTime() : view.now;
    return std::max(until - view.EligibleTime().value_or(until), Seconds{0});
  }

  const JobView& view;
  const pb::Step* step;
  const AccountingStyle& style;
};
using Row = const Entry&;

Text Number(auto number) { return std::to_string(number); }
Text Duration(Seconds duration) { return FormatDuration(duration, DurationStyle::kPadded); }
Text Blank(Row /*entry*/) { return {}; }

// "01:02.345" below an hour, and whole seconds from there on.
Text CpuTime(std::uint64_t microseconds) {
  const std::uint64_t seconds = microseconds / 1'000'000;
  if (seconds >= 3600 || microseconds == 0) return Duration(Seconds{seconds});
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
  if (!e.style.convert || (unit == 'K' && amount % 1024 != 0)) return Number(amount) + unit;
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

Text State(Row e) {
  // The history knows nothing of the moments in which a job's processes are being ended.
  const pb::JobState state = e.state() == pb::COMPLETING ? pb::RUNNING : e.state();
  const Text name(NameOf(state == pb::RUNNING && IsSuspended(e.job()) ? pb::SUSPENDED : state).name);
  return state == pb::CANCELLED && e.outcome().has_cancelled_by()
             ? fmt::format("{} by {}", name, e.outcome().cancelled_by())
             : name;
}

Text ExitCode(Row e) {
  if (e.state() == pb::OUT_OF_MEMORY) return "0:125";
  // The signal that ended a job on the controller's orders is on its steps' rows.
  const bool was_stopped = e.step == nullptr && e.state() != pb::COMPLETED && e.state() != pb::FAILED;
  return was_stopped ? "0:0" : fmt::format("{}:{}", e.outcome().exit_code(), e.outcome().signal());
}

Text Start(Row e) {
  if (e.step != nullptr) return ShowTime(FromUnix(e.step->start_time()));
  return e.job().has_allocation() ? ShowTime(StartOf(e.job())) : HasEnded(e.state()) ? "None" : "Unknown";
}

Text End(Row e) {
  if (HasEnded(e.state())) return ShowTime(FromUnix(e.outcome().end_time()));
  return e.style.truncated && e.job().has_allocation() ? ShowTime(e.view.now) : "Unknown";
}

Text Eligible(Row e) {
  if (e.step != nullptr) return Start(e);
  return e.view.EligibleTime() ? ShowTime(*e.view.EligibleTime()) : "Unknown";
}

Text NodeList(Row e) {
  if (e.step != nullptr) return e.step->node_list();
  return e.job().has_allocation() ? e.job().allocation().node_list() : "None assigned";
}

Text Requested(Row e, std::string_view name, std::uint64_t for_step) {
  return e.step != nullptr ? Number(for_step) : AmountIn(e, e.view.row->requested_tres(), name);
}

Text StreamPath(Row e, const Text& pattern, Text StreamPaths::*expanded) {
  if (e.style.expand_patterns) return StreamPathsOf(e.job(), e.view.details()).*expanded;
  return pattern.empty() || pattern.starts_with('/') ? pattern : e.view.details().work_dir() + "/" + pattern;
}

std::uint64_t CpuMicroseconds(Row e) { return e.usage().user_cpu_microseconds() + e.usage().system_cpu_microseconds(); }
std::uint64_t Tasks(Row e) { return std::max(e.step->tasks(), 1U); }
Text AverageCpu(Row e) { return Duration(Seconds{CpuMicroseconds(e) / Tasks(e) / 1'000'000}); }

Text Used(Row e, std::uint64_t microseconds, std::uint64_t bytes) {
  return fmt::format("cpu={},mem={}", Duration(Seconds{microseconds / 1'000'000}), MemoryText(e, bytes));
}

enum class For { kAll, kJobs, kSteps, kMeasuredSteps };

struct Field {
  TableColumn column;
  For rows;
  Text (*get)(Row entry);
  std::uint32_t needs = pb::BASICS;
};

// An abbreviation means the first that it fits.
constexpr Field kFields[] = {
    {{"Account", 10}, For::kAll, [](Row e) { return e.view.request().account(); }},
    {{"AdminComment", 14}, For::kJobs, [](Row e) { return e.view.details().admin_comment(); }, pb::DETAILS},
    {{"AllocCPUS", 10}, For::kAll, [](Row e) { return Number(e.cpus()); }},
    {{"AllocNodes", 10}, For::kAll, [](Row e) { return Number(e.job().has_allocation() ? e.nodes() : 0); }},
    {{"AllocTRES", 10},
     For::kAll,
     [](Row e) { return TresText(e, e.step != nullptr ? e.step->tres() : e.job().allocation().tres()); }},
    {{"AssocID", 7}, For::kAll, [](Row e) { return Number(e.job().allocation().association()); }},
    {{"AveCPU", 10}, For::kMeasuredSteps, AverageCpu},
    {{"AveRSS", 10},
     For::kMeasuredSteps,
     [](Row e) { return MemoryText(e, e.usage().summed_memory_bytes() / Tasks(e)); }},
    {{"Cluster", 10}, For::kAll, [](Row e) { return *e.view.cluster; }},
    {{"Comment", 14}, For::kJobs, [](Row e) { return e.view.details().comment(); }, pb::DETAILS},
    {{"Constraints", 19}, For::kJobs, [](Row e) { return e.view.asked().constraint(); }, pb::REQUESTED_RESOURCES},
    {{"CPUTime", 10}, For::kAll, [](Row e) { return Duration(e.Elapsed() * e.cpus()); }},
    {{"CPUTimeRAW", 10}, For::kAll, [](Row e) { return Number((e.Elapsed() * e.cpus()).count()); }},
    {{"DerivedExitCode", 15}, For::kJobs, [](Row e) { return e.view.DerivedExitCode(); }},
    {{"Elapsed", 10}, For::kAll, [](Row e) { return Duration(e.Elapsed()); }},
    {{"ElapsedRaw", 10}, For::kAll, [](Row e) { return Number(e.Elapsed().count()); }},
    {{"Eligible", 19}, For::kAll, Eligible},
    {{"End", 19}, For::kAll, End},
    {{"ExitCode", 8}, For::kAll, ExitCode},
    {{"FailedNode", 10}, For::kJobs, [](Row e) { return e.view.FailedNode(); }, pb::SHARES},
    {{"GID", 6}, For::kJobs, [](Row e) { return Number(e.job().gid()); }},
    {{"Group", 9}, For::kJobs, [](Row e) { return e.job().group(); }},
    {{"JobID", -12}, For::kAll, [](Row e) { return WithStep(e, e.view.Label()); }},
    {{"JobIDRaw", -12}, For::kAll, [](Row e) { return WithStep(e, Number(e.job().id())); }},
    {{"JobName", 10}, For::kAll, [](Row e) { return e.step != nullptr ? e.step->name() : e.view.request().name(); }},
    {{"Licenses", 10}, For::kJobs, [](Row e) { return e.view.asked().licences(); }, pb::REQUESTED_RESOURCES},
    {{"MaxRSS", 10}, For::kMeasuredSteps, [](Row e) { return MemoryText(e, e.usage().peak_memory_bytes()); }},
    {{"MaxRSSNode", 10}, For::kMeasuredSteps, [](Row e) { return e.usage().peak_node(); }},
    {{"NCPUS", 10},
     For::kAll,
     [](Row e) { return Number(e.job().has_allocation() ? e.cpus() : e.job().size().cpus()); }},
    {{"NNodes", 8}, For::kAll, [](Row e) { return Number(e.nodes()); }},
    {{"NodeList", 15}, For::kAll, NodeList},
    {{"NTasks", 8}, For::kSteps, [](Row e) { return Number(e.step->tasks()); }},
    {{"Partition", 10}, For::kJobs, [](Row e) { return PartitionsOf(e.job()); }},
    {{"Planned", 10}, For::kJobs, [](Row e) { return Duration(e.Waited()); }},
    {{"PlannedCPU", 10}, For::kJobs, [](Row e) { return Duration(e.Waited() * e.job().size().cpus()); }},
    {{"PlannedCPURAW", 10}, For::kJobs, [](Row e) { return Number(e.Waited().count() * e.job().size().cpus()); }},
    {{"Priority", 10}, For::kJobs, [](Row e) { return Number(e.view.row->priority()); }},
    {{"QOS", 10}, For::kJobs, [](Row e) { return e.view.request().qos(); }},
    {{"Reason", 22}, For::kJobs, [](Row e) { return e.job().has_allocation() ? "None" : e.view.Reason(); }},
    {{"ReqCPUS", 8}, For::kAll, [](Row e) { return Requested(e, "cpu", e.cpus()); }, pb::REQUESTED_TRES},
    {{"ReqMem", 10}, For::kJobs, [](Row e) { return Requested(e, "mem", 0); }, pb::REQUESTED_TRES},
    {{"ReqNodes", 8}, For::kAll, [](Row e) { return Requested(e, "node", e.nodes()); }, pb::REQUESTED_TRES},
    {{"ReqTRES", 10}, For::kJobs, [](Row e) { return TresText(e, e.view.row->requested_tres()); }, pb::REQUESTED_TRES},
    {{"Reservation", 20}, For::kJobs, [](Row e) { return ReservationOf(e.job()); }},
    {{"ReservationId", 8},
     For::kJobs,
     [](Row e) {
       const std::uint32_t id = e.job().allocation().reservation_id();
       return id == 0 ? Text() : Number(id);
     }},
    {{"Restarts", 8}, For::kJobs, [](Row e) { return Number(e.job().attempt()); }},
    {{"Start", 19}, For::kAll, Start},
    {{"State", 10}, For::kAll, State},
    {{"StdErr", 20},
     For::kJobs,
     [](Row e) { return StreamPath(e, e.view.details().error(), &StreamPaths::error); },
     pb::DETAILS | pb::SHARES},
    {{"StdIn", 20},
     For::kJobs,
     [](Row e) { return StreamPath(e, e.view.details().input(), &StreamPaths::input); },
     pb::DETAILS | pb::SHARES},
    {{"StdOut", 20},
     For::kJobs,
     [](Row e) { return StreamPath(e, e.view.details().output(), &StreamPaths::output); },
     pb::DETAILS | pb::SHARES},
    {{"Submit", 19},
     For::kAll,
     [](Row e) { return e.step != nullptr ? Start(e) : ShowTime(FromUnix(e.job().submit_time())); }},
    {{"SubmitLine", 20}, For::kJobs, [](Row e) { return e.view.details().submit_line(); }, pb::DETAILS},
    {{"Suspended", 10}, For::kAll, [](Row e) { return Duration(SuspendedTimeOf(e.job(), e.view.now)); }},
    {{"SystemCPU", 10}, For::kAll, [](Row e) { return CpuTime(e.usage().system_cpu_microseconds()); }},
    {{"SystemComment", 14}, For::kJobs, [](Row e) { return e.outcome().explanation(); }},
    {{"Timelimit", 10}, For::kJobs, [](Row e) { return FormatTimeLimit(LimitOf(e.job()), DurationStyle::kPadded); }},
    {{"TimelimitRaw", 10},
     For::kJobs,
     [](Row e) { return LimitOf(e.job()).unlimited() ? "UNLIMITED" : Number(LimitOf(e.job()).minutes()); }},
    {{"TotalCPU", 10}, For::kAll, [](Row e) { return CpuTime(CpuMicroseconds(e)); }},
    {{"TRESUsageInAve", 14},
     For::kMeasuredSteps,
     [](Row e) { return Used(e, CpuMicroseconds(e) / Tasks(e), e.usage().summed_memory_bytes() / Tasks(e)); }},
    {{"TRESUsageInMax", 14},
     For::kMeasuredSteps,
     [](Row e) { return "mem=" + MemoryText(e, e.usage().peak_memory_bytes()); }},
    {{"TRESUsageInTot", 14},
     For::kMeasuredSteps,
     [](Row e) { return Used(e, CpuMicroseconds(e), e.usage().summed_memory_bytes()); }},
    {{"User", 9}, For::kJobs, [](Row e) { return e.job().user(); }},
    {{"UID", 6}, For::kJobs, [](Row e) { return Number(e.job().uid()); }},
    {{"UserCPU", 10}, For::kAll, [](Row e) { return CpuTime(e.usage().user_cpu_microseconds()); }},
    {{"WCKey", 10}, For::kJobs, [](Row e) { return e.view.details().wckey(); }, pb::DETAILS},
    {{"WorkDir", 20}, For::kJobs, [](Row e) { return e.view.details().work_dir(); }, pb::DETAILS},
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

const std::vector<Field>& AllFields() {
  static const std::vector<Field> fields = [] {
    std::vector<Field> all(std::begin(kFields), std::end(kFields));
    for (const std::string_view name : Split(kUnrecorded, ',')) all.push_back({{name, 10}, For::kAll, Blank});
    return all;
  }();
  return fields;
}

std::optional<std::size_t> FindField(std::string_view name) {
  const std::vector<Field>& fields = AllFields();
  auto found =
      std::ranges::find_if(fields, [&](const Field& field) { return EqualsIgnoreCase(name, field.column.header); });
  if (found == fields.end())
    found = std::ranges::find_if(fields, [&](const Field& field) { return Abbreviates(name, field.column.header); });
  return found == fields.end() ? std::nullopt : std::optional(static_cast<std::size_t>(found - fields.begin()));
}

bool Applies(For rows, const pb::Step* step) {
  if (rows == For::kAll) return true;
  if (step == nullptr) return rows == For::kJobs;
  return rows == For::kSteps || (rows == For::kMeasuredSteps && step->outcome().has_usage());
}

}  // namespace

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
  const Entry entry{job, step, style_};
  const std::vector<Field>& all = AllFields();
  table_->PrintRow([&](std::size_t column) {
    const Field& field = all[fields_[column]];
    return Applies(field.rows, step) ? field.get(entry) : Text();
  });
}

}  // namespace sluice
