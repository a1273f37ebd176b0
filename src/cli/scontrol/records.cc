#include "cli/scontrol/records.h"

#include <fmt/format.h>

#include <map>

#include "cli/listing/node_state.h"
#include "model/dependency.h"
#include "model/family.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/job.h"
#include "model/reservation.h"
#include "model/step.h"
#include "model/text.h"
#include "os/command_line.h"

namespace sluice {
namespace {

template <class... Values>
void Add(Record& record, fmt::format_string<Values...> format, Values&&... values) {
  record.push_back(fmt::format(format, std::forward<Values>(values)...));
}

void AddIfAny(Record& record, std::string_view key, const std::string& value) {
  if (!value.empty()) Add(record, "{}={}", key, value);
}

std::string OrUnknown(std::optional<Time> time) { return time ? ShowTime(*time) : "Unknown"; }
std::string OrNone(std::int64_t seconds) { return seconds == 0 ? "None" : ShowTime(FromUnix(seconds)); }
std::string OrAny(std::uint32_t count) { return count == 0 ? "*" : std::to_string(count); }

std::string DescribeFamily(const pb::Job& job) {
  const pb::Family& family = job.family();
  if (!job.has_family()) return {};
  if (IsComponent(job)) return fmt::format(" HetJobId={} HetJobOffset={}", family.id(), FirstMemberOf(job));
  return fmt::format(" ArrayJobId={} ArrayTaskId={}{}", family.id(), TasksOf(job),
                     family.throttle() > 0 ? fmt::format(" ArrayTaskThrottle={}", family.throttle()) : "");
}

void DescribeTimes(const JobView& view, Record& record) {
  const pb::Job& job = view.job();
  const auto padded = [](TimeLimit limit) { return FormatTimeLimit(limit, DurationStyle::kPadded); };
  Add(record, "RunTime={} TimeLimit={} TimeMin={}", FormatDuration(view.Elapsed(), DurationStyle::kPadded),
      padded(LimitOf(job)),
      view.request().has_time_min_minutes() ? padded(TimeLimit{view.request().time_min_minutes()}) : "N/A");
  Add(record, "SubmitTime={} EligibleTime={}", OrNone(job.submit_time()), OrUnknown(view.EligibleTime()));
  Add(record, "AccrueTime={}", OrUnknown(view.EligibleTime()));
  Add(record, "StartTime={} EndTime={} Deadline={}", OrUnknown(view.StartTime()), OrUnknown(view.EndTime()),
      view.request().deadline() != 0 ? OrNone(view.request().deadline()) : "N/A");
  const pb::Allocation& allocation = job.allocation();
  if (job.has_allocation())
    Add(record, "PreemptEligibleTime={} PreemptTime={}", ShowTime(StartOf(job)),
        OrNone(allocation.eviction().notice_time()));
  Add(record, "SuspendTime={} SecsPreSuspend={} LastSchedEval={} Scheduler=Main",
      OrNone(allocation.suspension().since()), IsSuspended(job) ? view.Elapsed().count() : 0,
      ShowTime(job.has_allocation() ? StartOf(job) : view.now));
}

void DescribeShares(const pb::Allocation& allocation, Record& record) {
  std::map<std::pair<std::string, std::string>, std::uint64_t> totals;
  Record lines;
  for (const pb::Share& share : allocation.shares()) {
    for (const pb::GresShare& gres : share.gres()) totals[{gres.name(), gres.type()}] += gres.count();
    std::vector<std::uint32_t> cpus;
    for (const std::uint32_t core : share.cores()) {
      const std::uint32_t threads = share.cpus() / static_cast<std::uint32_t>(share.cores_size());
      for (std::uint32_t thread = 0; thread < threads; ++thread) cpus.push_back(core * threads + thread);
    }
    std::ranges::sort(cpus);
    Add(lines, "  Nodes={} CPU_IDs={} Mem={} GRES={}", share.node(), FoldNumbers(cpus), share.memory_megabytes(),
        GresHeldIn(share));
  }
  std::vector<std::string> kinds;
  for (const auto& [kind, count] : totals) kinds.push_back(FormatGres(kind.first, kind.second, count));
  Add(record, "JOB_GRES={}", OrNull(Join(kinds)));
  record.insert(record.end(), lines.begin(), lines.end());
}

void DescribeResources(const JobView& view, bool detailed, Record& record) {
  const pb::Job& job = view.job();
  const pb::Resources& asked = view.asked();
  Add(record, "ReqNodeList={} ExcNodeList={}", OrNull(TidyHostList(asked.required_nodes())),
      OrNull(TidyHostList(asked.excluded_nodes())));
  Add(record, "NodeList={}{}", job.allocation().node_list(),
      view.row->planned_nodes().empty() ? "" : " SchedNodeList=" + view.row->planned_nodes());
  if (!job.allocation().shares().empty()) Add(record, "BatchHost={}", job.allocation().shares(0).node());
  const bool is_range = !job.has_allocation() && asked.has_max_nodes();
  Add(record, "NumNodes={}{} NumCPUs={} NumTasks={} CPUs/Task={} ReqB:S:C:T=0:0:{}:{}", job.size().nodes(),
      is_range ? fmt::format("-{}", asked.max_nodes()) : "", job.size().cpus(), job.size().tasks(),
      std::max(asked.cpus_per_task(), 1U), OrAny(asked.cores_per_socket()), OrAny(asked.threads_per_core()));
  Add(record, "ReqTRES={}", view.row->requested_tres());
  Add(record, "AllocTRES={}", OrNull(job.allocation().tres()));
  Add(record, "Socks/Node={} NtasksPerN:B:S:C={}:0:{}:{} CoreSpec=*", OrAny(asked.sockets_per_node()),
      asked.tasks_per_node(), OrAny(asked.tasks_per_socket()), OrAny(asked.tasks_per_core()));
  if (detailed && job.has_allocation()) DescribeShares(job.allocation(), record);
  const pb::Memory& memory = job.size().memory();
  Add(record, "MinCPUsNode={} MinMemory{}={} MinTmpDiskNode={}", job.size().min_cpus_per_node(),
      memory.per() == pb::Memory::CPU ? "CPU" : "Node",
      FormatMegabytes(memory.per() == pb::Memory::GPU ? 0 : memory.megabytes()),
      FormatMegabytes(asked.tmp_disk_megabytes()));
  Add(record, "Features={} DelayBoot=00:00:00", OrNull(asked.constraint()));
  AddIfAny(record, "Prefer", asked.prefer());
  AddIfAny(record, "Reservation", ReservationOf(job));
  Add(record, "OverSubscribe={} Exclusive={} Contiguous=0 Licenses={} LicensesAlloc={} Network=(null)",
      view.Oversubscription(), view.Exclusivity(), OrNull(asked.licences()),
      OrNull(HoldsResources(job.state()) ? asked.licences() : ""));
  if (asked.most_switches() > 0)
    Add(record, "Switches={}@{}", asked.most_switches(),
        FormatDuration(Seconds{asked.switch_wait_seconds()}, DurationStyle::kPadded));
}

void DescribeSubmission(const JobView& view, Record& record) {
  const pb::JobDetails& details = view.details();
  Add(record, "Command={}", OrNull(details.command()));
  Add(record, "SubmitLine={}", details.submit_line());
  Add(record, "WorkDir={}", details.work_dir());
  AddIfAny(record, "AdminComment", details.admin_comment());
  AddIfAny(record, "SystemComment", view.job().outcome().explanation());
  AddIfAny(record, "Comment", details.comment());
  if (HasScript(view.job())) {
    const StreamPaths paths = StreamPathsOf(view.job(), details);
    Add(record, "StdErr={}", paths.error);
    Add(record, "StdIn={}", paths.input);
    Add(record, "StdOut={}", paths.output);
  }
  if (view.asked().has_cpus_per_gpu()) Add(record, "CpusPerTres=gres/gpu:{}", view.asked().cpus_per_gpu());
  if (const pb::Memory& memory = view.job().size().memory(); memory.per() == pb::Memory::GPU)
    Add(record, "MemPerTres=gres/gpu:{}", memory.megabytes());
  AddIfAny(record, "TresPerJob", view.TresPerJob());
  AddIfAny(record, "TresPerNode", view.TresPerNode());
  AddIfAny(record, "TresPerSocket", view.TresPerSocket());
  AddIfAny(record, "TresPerTask", TresPerTask(view.asked()));
  if (details.mail_types().empty()) return;
  Add(record, "MailUser={} MailType={}", details.mail_user().empty() ? view.job().user() : details.mail_user(),
      Join(details.mail_types()));
}

}  // namespace

Record DescribeJob(const JobView& view, bool detailed) {
  const pb::Job& job = view.job();
  const pb::JobRequest& request = view.request();
  const pb::JobDetails& details = view.details();
  Record record;
  Add(record, "JobId={}{} JobName={}", job.id(), DescribeFamily(job), request.name());
  if (IsComponent(job)) Add(record, "HetJobIdSet={}", view.ComponentIds());
  Add(record, "UserId={}({}) GroupId={}({}) MCS_label=N/A", job.user(), job.uid(), job.group(), job.gid());
  Add(record, "Priority={} Nice={} Account={} QOS={}{}", view.row->priority(), request.nice(),
      OrNull(request.account()), request.qos(), details.wckey().empty() ? "" : " WCKey=" + details.wckey());
  Add(record, "JobState={} Reason={} Dependency={}", StateNameOf(job).name, ReplaceAll(view.Reason(), " ", "_"),
      OrNull(FormatConditions(view.row->conditions())));
  Add(record, "Requeue={:d} Restarts={} BatchFlag={:d} Reboot=0 ExitCode={}", request.requeue(), job.attempt(),
      !request.interactive(), TextOf(view.ExitCode()));
  if (detailed) Add(record, "DerivedExitCode={}", TextOf(view.DerivedExitCode()));
  DescribeTimes(view, record);
  Add(record, "Partition={} AllocNode:Sid={}:{}", PartitionsOf(job), details.submit_host(), details.submit_session());
  DescribeResources(view, detailed, record);
  DescribeSubmission(view, record);

  // These two are Sluice's own.
  if (job.outcome().has_usage() && (detailed || job.state() == pb::OUT_OF_MEMORY)) {
    Add(record, "PeakMemory={}K", DivideUp(job.outcome().usage().peak_memory_bytes(), 1024));
  }
  for (const std::string& hint : details.hints()) {
    if (detailed) Add(record, "Hint={}", hint);
  }
  return record;
}

Record DescribeStep(const pb::Job& job, const pb::Step& step) {
  const TimeLimit limit = step.has_time_limit_minutes() ? TimeLimit{step.time_limit_minutes()} : TimeLimit::Unlimited();
  Record record;
  Add(record, "StepId={} UserId={} StartTime={} TimeLimit={}", LabelOf(job) + "." + StepName(step.id()), job.uid(),
      OrNone(step.start_time()), FormatTimeLimit(limit, DurationStyle::kPadded));
  Add(record, "State={} Partition={} NodeList={}", NameOf(step.state()).name, PartitionsOf(job), step.node_list());
  Add(record, "Nodes={} CPUs={} Tasks={} Name={} Network=(null)", step.shares_size(), CpusOf(step), step.tasks(),
      step.name());
  Add(record, "TRES={}", step.tres());
  return record;
}

Record DescribeNode(const pb::NodeInfo& node, bool detailed) {
  const pb::Machine& machine = node.machine();
  Record record;
  Add(record, "NodeName={}{} CoresPerSocket={} ", node.record().name(),
      machine.architecture().empty() ? "" : " Arch=" + machine.architecture(), node.cores_per_socket());
  Add(record, "CPUAlloc={0} CPUEfctv={1} CPUTot={1} CPULoad={2:.2f}", node.allocated_cpus(), node.cpus(),
      node.load().run_queue());
  Add(record, "AvailableFeatures={}", OrNull(node.features()));
  Add(record, "ActiveFeatures={}", OrNull(ActiveFeaturesOf(node)));
  Add(record, "Gres={}", OrNull(node.gres()));
  if (detailed) Add(record, "GresDrain=N/A");
  if (detailed) Add(record, "GresUsed={}", node.gres_used());
  Add(record, "NodeAddr={} NodeHostName={}{}", node.address(), node.host_name(),
      machine.version().empty() ? "" : " Version=" + machine.version());
  AddIfAny(record, "OS", machine.system());
  Add(record, "RealMemory={} AllocMem={} FreeMem={} Sockets={} Boards={}", node.memory_megabytes(),
      node.allocated_megabytes(), node.responding() ? std::to_string(node.load().free_megabytes()) : "N/A",
      node.sockets(), node.boards());
  Add(record, "State={} ThreadsPerCore={} TmpDisk={} Weight={} Owner=N/A MCS_label=N/A",
      Upper(NodeState(node).Complete()), node.threads_per_core(), node.tmp_disk_megabytes(), node.weight());
  AddIfAny(record, "Partitions", Join(node.partitions()));
  Add(record, "BootTime={} SlurmdStartTime={}", OrNone(machine.boot_time()), OrNone(machine.daemon_start_time()));
  Add(record, "LastBusyTime={} ResumeAfterTime={} SuspendTime=None", OrNone(node.last_busy_time()),
      OrNone(node.record().resume_time()));
  Add(record, "CfgTRES={}", node.tres());
  Add(record, "AllocTRES={}", node.allocated_tres());
  Add(record, "CurrentWatts=0 AveWatts=0");
  if (const pb::NodeRecord& kept = node.record(); !kept.reason().empty()) {
    Add(record, "Reason={} [{}@{}]", kept.reason(), kept.reason_user(), OrNone(kept.reason_time()));
  }
  AddIfAny(record, "Comment", node.record().comment());
  AddIfAny(record, "Extra", node.record().extra());
  AddIfAny(record, "ReservationName", node.reservation());
  return record;
}

Record DescribePartition(const pb::PartitionInfo& partition) {
  Record record = {"PartitionName=" + partition.name(), ""};
  for (const pb::Setting& setting : partition.settings()) {
    if (setting.key().empty()) {
      record.emplace_back();
    } else {
      record.back() += fmt::format("{}{}={}", record.back().empty() ? "" : " ", setting.key(), setting.value());
    }
  }
  return record;
}

Record DescribeReservation(const pb::ReservationInfo& info) {
  const pb::Reservation& of = info.reservation();
  Record record;
  Add(record, "ReservationName={} StartTime={} EndTime={} Duration={}", of.name(), OrNone(of.start_time()),
      OrNone(of.start_time() + of.seconds()), FormatDuration(Seconds{of.seconds()}, DurationStyle::kPadded));
  Add(record, "Nodes={} NodeCnt={} CoreCnt={} Features={} PartitionName={} Flags={}", OrNull(of.nodes()), info.nodes(),
      info.cores(), OrNull(of.features()), OrNull(of.partition()), FormatReservationFlags(of.flags()));
  if (const auto names = ExpandHostList(of.nodes()); names && std::ssize(*names) == of.cores_size()) {
    for (int node = 0; const std::string& name : *names)
      Add(record, "  NodeName={} CoreCnt={}", name, of.cores(node++));
  }
  Add(record, "TRES={}", info.cpus() > 0 ? fmt::format("cpu={}", info.cpus()) : "(null)");
  Add(record, "AllowedPartitions={} QOS={}", OrNull(Join(of.allowed_partitions())), OrNull(Join(of.qos())));
  Add(record, "Users={} Groups={} Accounts={} Licenses={} State={} BurstBuffer=(null)", OrNull(Join(of.users())),
      OrNull(Join(of.groups())), OrNull(Join(of.accounts())), OrNull(of.licences()),
      info.active() ? "ACTIVE" : "INACTIVE");
  Add(record, "MaxStartDelay=(null)");
  AddIfAny(record, "Comment", of.comment());
  return record;
}

void PrintRecord(const Record& record, bool one_line) {
  Record printable;
  for (const std::string& line : record) printable.push_back(Printable(line));
  Print(one_line ? Join(printable, " ") + "\n" : Join(printable, "\n   ") + "\n\n");
}

}  // namespace sluice
