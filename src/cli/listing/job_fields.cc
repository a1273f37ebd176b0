#include "cli/listing/job_fields.h"

#include <fmt/format.h>

#include "model/dependency.h"
#include "model/family.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/job.h"
#include "model/text.h"

namespace sluice {
namespace {

using enum JsonForm;
using View = const JobView&;

std::string AsTres(const std::string& list, std::string_view prefix) {
  std::vector<std::string> items;
  for (const std::string& item : SplitList(EqualsIgnoreCase(list, "none") ? "" : list)) {
    items.push_back(item.starts_with("gres/") ? item : std::string(prefix) + item);
  }
  return Join(items);
}

Cell CountOr(std::uint32_t count, const char* otherwise) { return count > 0 ? Cell(count) : otherwise; }

Cell PerGpu(std::uint64_t amount) { return amount > 0 ? Cell(fmt::format("gres/gpu:{}", amount)) : NotAvailable{}; }

Cell NodesOrReason(View v) {
  const pb::JobState state = v.job().state();
  if (HoldsResources(state) || state == pb::COMPLETED || state == pb::CANCELLED || state == pb::NODE_FAIL ||
      state == pb::PREEMPTED) {
    return v.job().allocation().node_list();
  }
  return "(" + v.Reason() + ")";
}

Cell TimeLeft(View v) {
  const TimeLimit limit = LimitOf(v.job());
  return limit.unlimited() ? Cell(limit) : limit.duration() - v.Elapsed();
}

Cell Null(View /*view*/) { return Absent{}; }
Cell Nothing(View /*view*/) { return NotAvailable{}; }
Cell OfComponent(View v, const Cell& cell) { return IsComponent(v.job()) ? cell : NotAvailable{}; }

// A job that is being ended has the state that it will end in, and COMPLETING as a flag. The like goes for the rest.
Cell StateAndFlags(View v) {
  const pb::Job& job = v.job();
  const JobStateName& shown = StateNameOf(job);
  pb::JobState base = shown.state;
  if (base == pb::CONFIGURING) base = pb::RUNNING;
  if (base == pb::SPECIAL_EXIT) base = pb::PENDING;
  if (base == pb::COMPLETING) base = job.requeue_cause().empty() ? job.outcome().state() : pb::PENDING;
  return NameOf(base).name == shown.name ? std::string(shown.name)
                                         : fmt::format("{},{}", NameOf(base).name, shown.name);
}

Cell SharingFlags(View v) {
  return NamesOfThoseSet({{"none", v.asked().sharing() == pb::Resources::EXCLUSIVE},
                          {"oversubscribe", v.asked().oversubscribe()},
                          {"user", v.asked().sharing() == pb::Resources::EXCLUSIVE_TO_USER}});
}

template <std::string StreamPaths::*Stream>
Cell ScriptStream(View v) {
  return v.StreamPath(Stream);
}

constexpr std::uint32_t kAsked = pb::REQUESTED_RESOURCES;

constexpr JobField kJobFields[] = {
    {{"Account", 'a', "ACCOUNT"}, {"account"}, [](View v) { return OrAbsent(v.request().account()); }},
    {{"AccrueTime", 0, "ACCRUE_TIME"},
     {"accrue_time", kOrZero},
     [](View v) { return OrNotAvailable(v.EligibleTime()); }},
    {{"admin_comment", 0, "ADMIN_COMMENT"},
     {"admin_comment"},
     [](View v) { return OrAbsent(v.details().admin_comment()); },
     pb::DETAILS},
    {{"AllocNodes", 0, "ALLOC_NODES"},
     {"allocating_node"},
     [](View v) -> Cell { return v.details().submit_host(); },
     pb::DETAILS},
    {{"AllocSID", 0, "ALLOC_SID"}, {}, [](View v) -> Cell { return v.details().submit_session(); }, pb::DETAILS},
    {{"ArrayJobID", 'F', "ARRAY_JOB_ID"},
     {"array_job_id", kOrZero, [](View v) { return v.ArrayId(); }},
     [](View v) -> Cell { return SubmissionIdOf(v.job()).value(); }},
    {{"ArrayTaskID", 'K', "ARRAY_TASK_ID"},
     {"array_task_id", kOrUnset, [](View v) { return v.OneTask(); }},
     [](View v) -> Cell {
       return IsArray(v.job()) ? Cell(Ranked{v.task.value_or(FirstMemberOf(v.job())), v.Tasks()}) : NotAvailable{};
     }},
    {{"BatchFlag", 0, "BATCH_FLAG"},
     {"batch_flag", kBoolean},
     [](View v) -> Cell { return v.request().interactive() ? 0 : 1; }},
    {{"BatchHost", 'B', "EXEC_HOST"},
     {"batch_host"},
     [](View v) {
       return v.job().allocation().shares().empty() ? Cell(Absent{"n/a"}) : v.job().allocation().shares(0).node();
     },
     pb::SHARES},
    {{"Cluster", 0, "CLUSTER"}, {"cluster"}, [](View v) -> Cell { return *v.cluster; }},
    {{"Command", 'o', "COMMAND"}, {"command"}, [](View v) { return OrAbsent(v.details().command()); }, pb::DETAILS},
    {{"Comment", 'k', "COMMENT"}, {"comment"}, [](View v) { return OrAbsent(v.details().comment()); }, pb::DETAILS},
    {{"Contiguous", 'O', "CONTIGUOUS"}, {"contiguous", kBoolean}, [](View) -> Cell { return 0; }},
    {{"Cores", 'I', "CORES_PER_SOCKET"},
     {"cores_per_socket", kOrUnset},
     [](View v) { return CountOr(v.asked().cores_per_socket(), "*"); },
     kAsked},
    {{"CoreSpec", 'X', "CORE_SPEC"}, {"core_spec", kInteger}, Nothing},
    {{"cpus-per-task,CPUsPerTask", 0, "CPUS_PER_TASK"},
     {"cpus_per_task", kOrUnset},
     [](View v) -> Cell { return std::max(v.asked().cpus_per_task(), 1U); },
     kAsked},
    {{"cpus-per-tres", 0, "CPUS_PER_TRES"},
     {"cpus_per_tres"},
     [](View v) { return PerGpu(v.asked().cpus_per_gpu()); },
     kAsked},
    {{"Deadline", 0, "DEADLINE"},
     {"deadline", kOrZero},
     [](View v) { return v.request().deadline() != 0 ? Cell(FromUnix(v.request().deadline())) : NotAvailable{}; }},
    {{"Dependency", 'E', "DEPENDENCY"},
     {"dependency"},
     [](View v) { return OrAbsent(FormatConditions(v.row->conditions())); },
     pb::CONDITIONS},
    {{"DerivedEC", 0, "DERIVED_EC"},
     {"derived_exit_code", kExitCode},
     [](View v) -> Cell { return v.DerivedExitCode(); }},
    {{"EligibleTime", 0, "ELIGIBLE_TIME"},
     {"eligible_time", kOrZero},
     [](View v) { return OrNotAvailable(v.EligibleTime()); }},
    {{"EndTime", 'e', "END_TIME"},
     {"end_time", kOrZero},
     [](View v) -> Cell {
       return !v.EndTime() && v.job().state() == pb::RUNNING ? "NONE" : OrNotAvailable(v.EndTime());
     }},
    {{"ExcNodes", 'x', "EXC_NODES"},
     {"excluded_nodes"},
     [](View v) -> Cell { return TidyHostList(v.asked().excluded_nodes()); },
     kAsked},
    {{"exit_code,ExitCode", 0, "EXIT_CODE"}, {"exit_code", kExitCode}, [](View v) -> Cell { return v.ExitCode(); }},
    {{"Feature", 'f', "FEATURES"}, {"features"}, [](View v) { return OrAbsent(v.asked().constraint()); }, kAsked},
    {{"GroupID", 'G', "GROUP"}, {"group_id", kInteger}, [](View v) -> Cell { return v.job().gid(); }},
    {{"GroupName", 'g', "GROUP"}, {"group_name"}, [](View v) -> Cell { return v.job().group(); }},
    {{"HetJobID", 0, "HET_JOB_ID"},
     {"het_job_id", kOrZero},
     [](View v) { return OfComponent(v, v.job().family().id()); }},
    {{"HetJobIDSet", 0, "HET_JOB_ID_SET"}, {"het_job_id_set"}, [](View v) { return OfComponent(v, v.ComponentIds()); }},
    {{"HetJobOffset", 0, "HET_JOB_OFFSET"},
     {"het_job_offset", kOrZero},
     [](View v) { return OfComponent(v, FirstMemberOf(v.job())); }},
    {{"JobArrayID", 'i', "JOBID"},
     {},
     [](View v) -> Cell {
       return Ranked{v.Rank(), v.Label()};
     }},
    {{"JobID", 'A', "JOBID"}, {"job_id", kInteger}, [](View v) -> Cell { return v.job().id(); }},
    {{"LastSchedEval", 0, "LAST_SCHED_EVAL"},
     {"last_sched_evaluation", kOrZero},
     [](View v) -> Cell { return v.job().has_allocation() ? StartOf(v.job()) : v.now; }},
    {{"Licenses", 'W', "LICENSES"}, {"licenses"}, [](View v) { return OrAbsent(v.asked().licences()); }, kAsked},
    {{"MaxCPUs", 0, "MAX_CPUS"}, {"max_cpus", kOrZero}, [](View v) -> Cell { return v.job().size().cpus(); }},
    {{"MaxNodes", 0, "MAX_NODES"},
     {"max_nodes", kOrZero},
     [](View v) -> Cell { return v.asked().max_nodes(); },
     kAsked},
    {{"mem-per-tres", 0, "MEM_PER_TRES"},
     {"memory_per_tres"},
     [](View v) {
       return PerGpu(v.job().size().memory().per() == pb::Memory::GPU ? v.job().size().memory().megabytes() : 0);
     }},
    {{"MinCpus", 'c', "MIN_CPUS"},
     {"minimum_cpus_per_node", kOrZero},
     [](View v) -> Cell { return v.job().size().min_cpus_per_node(); }},
    {{"MinMemory", 'm', "MIN_MEMORY"}, {}, [](View v) -> Cell { return Size{v.job().size().memory().megabytes()}; }},
    {{"MinTime", 0, "TIME_MIN"},
     {"time_minimum", kOrZero},
     [](View v) {
       return v.request().has_time_min_minutes() ? Cell(TimeLimit{v.request().time_min_minutes()}) : NotAvailable{};
     }},
    {{"MinTmpDisk", 'd', "MIN_TMP_DISK"},
     {"minimum_tmp_disk_per_node", kOrZero},
     [](View v) -> Cell { return Size{v.asked().tmp_disk_megabytes()}; },
     kAsked},
    {{"Name", 'j', "NAME"}, {"name"}, [](View v) -> Cell { return v.request().name(); }},
    {{"Network", 0, "NETWORK"}, {"network"}, Null},
    {{"Nice", 'y', "NICE"}, {"nice", kInteger}, [](View v) -> Cell { return v.request().nice(); }},
    {{"NodeList", 'N', "NODELIST"}, {"nodes"}, [](View v) -> Cell { return v.job().allocation().node_list(); }},
    {{"NTPerCore", 0, "NTASKS_PER_CORE"},
     {"tasks_per_core", kOrInfinite},
     [](View v) { return CountOr(v.asked().tasks_per_core(), "N/A"); },
     kAsked},
    {{"NTPerNode", 0, "NTASKS_PER_NODE"},
     {"tasks_per_node", kOrZero},
     [](View v) -> Cell { return v.asked().tasks_per_node(); },
     kAsked},
    {{"NTPerSocket", 0, "NTASKS_PER_SOCKET"},
     {"tasks_per_socket", kOrInfinite},
     [](View v) { return CountOr(v.asked().tasks_per_socket(), "N/A"); },
     kAsked},
    {{"NumCPUs", 'C', "CPUS"}, {"cpus", kOrZero}, [](View v) -> Cell { return v.job().size().cpus(); }},
    {{"NumNodes", 'D', "NODES"}, {"node_count", kOrZero}, [](View v) -> Cell { return v.job().size().nodes(); }},
    {{"NumTasks", 0, "TASKS"}, {"tasks", kOrZero}, [](View v) -> Cell { return v.job().size().tasks(); }},
    {{"OverSubscribe", 'h', "OVER_SUBSCRIBE"},
     {"shared", kList, SharingFlags},
     [](View v) -> Cell {
       if (v.asked().oversubscribe()) return "YES";
       return v.asked().sharing() == pb::Resources::SHARED      ? "OK"
              : v.asked().sharing() == pb::Resources::EXCLUSIVE ? "NO"
                                                                : "USER";
     },
     kAsked},
    {{"Partition", 'P', "PARTITION"}, {"partition"}, [](View v) -> Cell { return PartitionsOf(v.job()); }},
    {{"PendingTime", 0, "PENDING_TIME"},
     {},
     [](View v) -> Cell {
       const bool waits = v.job().state() == pb::PENDING;
       return ToUnix(waits ? v.now : v.StartTime().value_or(v.now)) - v.job().submit_time();
     }},
    {{"PreemptTime", 0, "PREEMPT_TIME"},
     {"preempt_time", kOrZero},
     [](View v) { return OrNotAvailable(v.PreemptTime()); }},
    {{"Prefer", 0, "PREFER"}, {"prefer"}, [](View v) { return OrAbsent(v.asked().prefer()); }, kAsked},
    {{"Priority", 'p', "PRIORITY"},
     {},
     [](View v) -> Cell {
       return Ranked{v.row->priority(),
                     fmt::format("{:.14f}", v.row->priority() / double{std::numeric_limits<std::uint32_t>::max()})};
     }},
    {{"PriorityLong", 'Q', "PRIORITY"}, {"priority", kOrZero}, [](View v) -> Cell { return v.row->priority(); }},
    {{"QOS", 'q', "QOS"}, {"qos"}, [](View v) -> Cell { return v.request().qos(); }},
    {{"Reason", 'r', "REASON"},
     {"state_reason", kText, [](View v) -> Cell { return v.BriefReason(); }},
     [](View v) -> Cell { return v.Reason(); }},
    {{"ReasonList", 'R', "NODELIST(REASON)"}, {}, NodesOrReason},
    {{"Reboot", 0, "REBOOT"}, {"reboot", kBoolean}, [](View) -> Cell { return 0; }},
    {{"ReqNodes", 'n', "REQ_NODES"},
     {"required_nodes"},
     [](View v) -> Cell { return TidyHostList(v.asked().required_nodes()); },
     kAsked},
    {{"ReqSwitch", 0, "REQ_SWITCH"},
     {"required_switches", kInteger},
     [](View v) -> Cell { return v.asked().most_switches(); },
     kAsked},
    {{"Requeue", 0, "REQUEUE"}, {"requeue", kBoolean}, [](View v) -> Cell { return v.request().requeue() ? 1 : 0; }},
    {{"Reservation", 'v', "RESERVATION"}, {"resv_name"}, [](View v) { return OrAbsent(ReservationOf(v.job())); }},
    {{"RestartCnt", 0, "RESTART_COUNT"}, {"restart_cnt", kInteger}, [](View v) -> Cell { return v.job().attempt(); }},
    {{"SchedNodes", 'Y', "SCHEDNODES"}, {"scheduled_nodes"}, [](View v) { return OrAbsent(v.row->planned_nodes()); }},
    {{"SCT", 'z', "S:C:T"},
     {},
     [](View v) -> Cell {
       return fmt::format("{}:{}:{}", TextOf(CountOr(v.asked().sockets_per_node(), "*")),
                          TextOf(CountOr(v.asked().cores_per_socket(), "*")),
                          TextOf(CountOr(v.asked().threads_per_core(), "*")));
     },
     kAsked},
    {{"Sockets", 'H', "SOCKETS_PER_NODE"},
     {"sockets_per_node", kOrUnset},
     [](View v) { return CountOr(v.asked().sockets_per_node(), "*"); },
     kAsked},
    {{"StartTime", 'S', "START_TIME"}, {"start_time", kOrZero}, [](View v) { return OrNotAvailable(v.StartTime()); }},
    {{"State", 'T', "STATE"},
     {"job_state", kList, StateAndFlags},
     [](View v) -> Cell { return std::string(StateNameOf(v.job()).name); }},
    {{"StateCompact", 't', "ST"}, {}, [](View v) -> Cell { return std::string(StateNameOf(v.job()).code); }},
    {{"StdErr", 0, "STDERR"},
     {"stderr_expanded", kText, ScriptStream<&StreamPaths::error>},
     [](View v) -> Cell { return StreamPathsOf(v.job(), v.details()).error; },
     pb::DETAILS | pb::SHARES},
    {{"StdIn", 0, "STDIN"},
     {"stdin_expanded", kText, ScriptStream<&StreamPaths::input>},
     [](View v) -> Cell { return StreamPathsOf(v.job(), v.details()).input; },
     pb::DETAILS | pb::SHARES},
    {{"StdOut", 0, "STDOUT"},
     {"stdout_expanded", kText, ScriptStream<&StreamPaths::output>},
     [](View v) -> Cell { return StreamPathsOf(v.job(), v.details()).output; },
     pb::DETAILS | pb::SHARES},
    {{"SubmitTime", 'V', "SUBMIT_TIME"},
     {"submit_time", kOrZero},
     [](View v) -> Cell { return FromUnix(v.job().submit_time()); }},
    {{"system_comment", 0, "SYSTEM_COMMENT"},
     {"system_comment"},
     [](View v) { return OrAbsent(v.job().outcome().explanation()); }},
    {{"Threads", 'J', "THREADS_PER_CORE"},
     {"threads_per_core", kOrUnset},
     [](View v) { return CountOr(v.asked().threads_per_core(), "*"); },
     kAsked},
    {{"TimeLeft", 'L', "TIME_LEFT"}, {}, TimeLeft},
    {{"TimeLimit", 'l', "TIME_LIMIT"}, {"time_limit", kOrInfinite}, [](View v) -> Cell { return LimitOf(v.job()); }},
    {{"TimeUsed", 'M', "TIME"}, {}, [](View v) -> Cell { return v.Elapsed(); }},
    {{"tres-alloc,tres", 0, "TRES_ALLOC"},
     {"tres_alloc_str", kText, [](View v) -> Cell { return v.job().allocation().tres(); }},
     [](View v) -> Cell { return v.job().has_allocation() ? v.job().allocation().tres() : v.row->requested_tres(); },
     pb::REQUESTED_TRES},
    {{"tres-bind", 0, "TRES_BIND"}, {"tres_bind"}, Nothing},
    {{"tres-per-job", 0, "TRES_PER_JOB"},
     {"tres_per_job"},
     [](View v) { return OrNotAvailable(v.TresPerJob()); },
     kAsked},
    {{"tres-per-node,Gres", 'b', "TRES_PER_NODE"},
     {"tres_per_node"},
     [](View v) { return OrNotAvailable(v.TresPerNode()); },
     kAsked},
    {{"tres-per-socket", 0, "TRES_PER_SOCKET"},
     {"tres_per_socket"},
     [](View v) { return OrNotAvailable(v.TresPerSocket()); },
     kAsked},
    {{"tres-per-task", 0, "TRES_PER_TASK"},
     {"tres_per_task"},
     [](View v) { return OrNotAvailable(TresPerTask(v.asked())); },
     kAsked},
    {{"UserID", 'U', "UID"}, {"user_id", kInteger}, [](View v) -> Cell { return v.job().uid(); }},
    {{"UserName", 'u', "USER"}, {"user_name"}, [](View v) -> Cell { return v.job().user(); }},
    {{"WCKey", 'w', "WCKEY"}, {"wckey"}, [](View v) { return OrAbsent(v.details().wckey()); }, pb::DETAILS},
    {{"WorkDir", 'Z', "WORK_DIR"},
     {"current_working_directory"},
     [](View v) -> Cell { return v.details().work_dir(); },
     pb::DETAILS},
};

}  // namespace

std::span<const JobField> JobFields() { return kJobFields; }

std::string JobView::Label() const { return task ? fmt::format("{}_{}", job().family().id(), *task) : LabelOf(job()); }
std::string JobView::Tasks() const { return task ? std::to_string(*task) : TasksOf(job()); }

Cell JobView::ArrayId() const { return IsArray(job()) ? Cell(job().family().id()) : NotAvailable{}; }
std::string JobView::FoldedTasks() const { return IsFolded(job()) && !task ? TasksOf(job()) : ""; }

Cell JobView::OneTask() const {
  return IsArray(job()) && (task || !IsFolded(job())) ? Cell(task.value_or(FirstMemberOf(job()))) : NotAvailable{};
}

std::int64_t JobView::Rank() const {
  return (std::int64_t{FamilyIdOf(job()).value()} << 31) + task.value_or(FirstMemberOf(job()));
}

std::string JobView::ComponentIds() const {
  return fmt::format("{}-{}", job().family().id(), job().family().id() + job().family().highest());
}

std::optional<Time> JobView::EligibleTime() const {
  return job().has_eligible_time() ? std::optional(FromUnix(job().eligible_time())) : std::nullopt;
}

std::optional<Time> JobView::StartTime() const {
  if (job().has_allocation()) return StartOf(job());
  if (job().has_outcome()) return EndTime();
  return row->has_expected_start() ? std::optional(FromUnix(row->expected_start())) : std::nullopt;
}

std::optional<Time> JobView::EndTime() const {
  if (job().has_outcome()) return FromUnix(job().outcome().end_time());
  const std::optional<Time> start = StartTime();
  return start && !LimitOf(job()).unlimited()
             ? std::optional(*start + SuspendedTimeOf(job(), now) + LimitOf(job()).duration())
             : std::nullopt;
}

Seconds JobView::Elapsed() const {
  if (!job().has_allocation()) return Seconds{0};
  return (job().has_outcome() ? FromUnix(job().outcome().end_time()) : now) - StartOf(job()) -
         SuspendedTimeOf(job(), now);
}

std::optional<Time> JobView::PreemptTime() const {
  const pb::Allocation& allocation = job().allocation();
  return allocation.has_eviction() ? std::optional(FromUnix(allocation.eviction().notice_time())) : std::nullopt;
}

std::string JobView::Reason() const {
  return row->policy().empty() ? std::string(NameOf(row->reason())) : row->policy();
}

std::string JobView::BriefReason() const { return std::string(Cut(Reason(), ',').before); }
bool JobView::IsHeld() const { return job().state() == pb::PENDING && job().hold() != pb::NO_REASON; }

Cell JobView::MemoryPer(pb::Memory::Per per) const {
  const pb::Memory& memory = job().size().memory();
  return memory.per() == per ? Cell(Size{memory.megabytes()}) : NotAvailable{};
}

std::string JobView::Exclusivity() const {
  if (asked().sharing() == pb::Resources::SHARED) return "NO";
  return asked().sharing() == pb::Resources::EXCLUSIVE ? "NODE" : "USER";
}

std::string JobView::Oversubscription() const {
  if (asked().sharing() == pb::Resources::EXCLUSIVE) return "NO";
  return asked().oversubscribe() ? "YES" : "OK";
}

ExitStatus JobView::ExitCode() const { return {job().outcome().exit_code(), job().outcome().signal()}; }

ExitStatus JobView::DerivedExitCode() const {
  return {job().allocation().worst_step_exit_code(), job().allocation().worst_step_signal()};
}

std::string JobView::FailedNode() const {
  if (!job().outcome().failed_node().empty()) return job().outcome().failed_node();
  const auto& shares = job().allocation().shares();
  const auto lost = std::ranges::find(shares, true, &pb::Share::lost);
  return lost == shares.end() ? "" : lost->node();
}

std::string JobView::StreamPath(std::string StreamPaths::*stream) const {
  return HasScript(job()) ? StreamPathsOf(job(), details()).*stream : "";
}

std::string JobView::TresPerJob() const { return AsTres(asked().gpus(), "gres/gpu:"); }
std::string JobView::TresPerSocket() const { return AsTres(asked().gpus_per_socket(), "gres/gpu:"); }

std::string JobView::TresPerNode() const {
  return Join(SplitList(AsTres(asked().gpus_per_node(), "gres/gpu:") + "," + AsTres(asked().gres(), "gres/")));
}

std::string GresHeldIn(const pb::Share& share) {
  std::vector<std::string> held;
  for (const pb::GresShare& gres : share.gres()) {
    held.push_back(FormatGres(gres.name(), gres.type(), gres.count()));
    if (!gres.indexes().empty())
      held.back() += fmt::format("(IDX:{})", FoldNumbers(std::vector(gres.indexes().begin(), gres.indexes().end())));
  }
  return Join(held);
}

std::string TidyHostList(const std::string& list) {
  Result<std::vector<std::string>> names = ExpandHostList(list);
  return names ? FoldSortedHostList(*std::move(names)) : list;
}

}  // namespace sluice
