#include <deque>

#include "cli/job_filter.h"
#include "cli/submit/job_options.h"
#include "cli/submit/option_values.h"
#include "model/sizes.h"
#include "model/text.h"
#include "model/times.h"
#include "os/files.h"

namespace sluice {
namespace {

using enum JobOption::Kind;
using Details = pb::JobDetails;
using Request = pb::JobRequest;
using Resources = pb::Resources;
using Value = const std::string&;

std::string& FieldOf(JobOptions& options, std::string* (Details::*field)()) { return *(options.details.*field)(); }
std::string& FieldOf(JobOptions& options, std::string* (Request::*field)()) { return *(options.request.*field)(); }
std::string& FieldOf(JobOptions& options, std::string* (Resources::*field)()) {
  return *(options.resources().*field)();
}
template <class T>
T& FieldOf(JobOptions& options, T JobOptions::*field) {
  return options.*field;
}

template <auto Field>
Status Text(JobOptions& options, Value value) {
  FieldOf(options, Field) = value;
  return Ok{};
}

template <auto Field>
Status Path(JobOptions& options, Value value) {
  return Text<Field>(options, ExpandHome(value));
}

template <auto Field>
Status Hosts(JobOptions& options, Value value) {
  return Text<Field>(options, TRY(ReadHosts(value)));
}

template <auto Field>
Status Flag(JobOptions& options, Value /*none*/) {
  options.*Field = true;
  return Ok{};
}

template <auto Set>
Status ResourceFlag(JobOptions& options, Value /*none*/) {
  (options.resources().*Set)(true);
  return Ok{};
}

template <auto Set>
Status Count(JobOptions& options, Value value) {
  (options.resources().*Set)(TRY(ParseCount(value)));
  return Ok{};
}

template <pb::Memory::Per Per>
Status Memory(JobOptions& options, Value value) {
  return SetMemory(options, value, Per);
}

template <bool Allowed>
Status Requeue(JobOptions& options, Value /*none*/) {
  options.request.set_requeue(Allowed);
  return Ok{};
}

template <auto Set>
Status LaunchFlag(JobOptions& options, Value /*none*/) {
  (options.launch.*Set)(true);
  return Ok{};
}

template <auto Field>
Status TaskHook(JobOptions& options, Value program) {
  *(options.launch.*Field)() =
      program.empty() || EqualsIgnoreCase(program, "none") ? "" : AbsolutePath(ExpandHome(program));
  return Ok{};
}

template <auto Set>
Status StepFlag(JobOptions& options, Value /*none*/) {
  (options.step.*Set)(true);
  return Ok{};
}

Status Exact(JobOptions& options, Value /*none*/) {
  options.step.set_sharing(pb::StepRequest::EXACT);
  return Ok{};
}

Status Immediate(JobOptions& options, Value seconds) {
  options.immediate = Seconds{TRY(ParseCount(seconds.empty() ? "1" : seconds))};
  return Ok{};
}

Status JobToJoin(JobOptions& options, Value id) {
  const OrRefusal<std::uint32_t> job = FindJobId(id);
  if (!job) return ToError(job.error());
  options.job = *job;
  return Ok{};
}

Status KillOnBadExit(JobOptions& options, Value value) {
  options.kill_on_bad_exit = value.empty() || TRY(ParseCount(value, 0)) != 0;
  return Ok{};
}

Status Relative(JobOptions& options, Value position) {
  options.step.set_first_node(TRY(ParseCount(position, 0)));
  return Ok{};
}

Status WaitForStragglers(JobOptions& options, Value seconds) {
  options.straggler_wait = Seconds{TRY(ParseCount(seconds, 0))};
  return Ok{};
}

Status NoEffect(JobOptions& /*options*/, Value /*value*/) { return Ok{}; }

Status CpusPerTask(JobOptions& options, Value value) {
  options.resources().clear_cpus_per_gpu();
  return Count<&Resources::set_cpus_per_task>(options, value);
}

Status CpusPerGpu(JobOptions& options, Value value) {
  options.resources().clear_cpus_per_task();
  return Count<&Resources::set_cpus_per_gpu>(options, value);
}

Status LoginEnvironment(JobOptions& options, Value /*mode*/) {
  options.details.set_login_environment(true);
  return Ok{};
}

Status Partitions(JobOptions& options, Value value) {
  const std::vector<std::string> names = SplitList(value);
  options.request.mutable_partitions()->Assign(names.begin(), names.end());
  return Ok{};
}

Status TimeMin(JobOptions& options, Value value) {
  const TimeLimit least = TRY(ParseTimeLimit(value));
  least.unlimited() ? options.request.clear_time_min_minutes() : options.request.set_time_min_minutes(least.minutes());
  return Ok{};
}

Status Switches(JobOptions& options, Value value) {
  const auto [count, wait] = Cut(value, '@');
  options.resources().set_most_switches(TRY(ParseCount(std::string(count), 0)));
  if (!wait) return Ok{};
  const std::int64_t seconds =
      std::min<std::int64_t>(TRY(ParseDuration(*wait)).count(), std::numeric_limits<int>::max());
  options.resources().set_switch_wait_seconds(static_cast<std::uint32_t>(seconds));
  return Ok{};
}

Status TmpDisk(JobOptions& options, Value value) {
  options.resources().set_tmp_disk_megabytes(TRY(ParseMegabytes(value)));
  return Ok{};
}

constexpr std::string_view kOneMemory = "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.";
constexpr std::string_view kOneCpuCount =
    "--cpus-per-task, --tres-per-task=cpu:#, and --cpus-per-gpu are mutually exclusive";

// A row with nothing to apply is refused by name. It is listed so that abbreviations mean what they mean to Slurm.
// A variable is read by the command that its name begins with, and "*" stands for the beginning of each.
constexpr JobOption kForAll[] = {
    {{"account", 'A', "NAME", "Charge the job to this account.", "*_ACCOUNT"}, Text<&Request::mutable_account>},
    {{"acctg-freq", 0, "LIST"}, NoEffect},
    {{"bb", 0, "SPEC"}},
    {{"bbf", 0, "FILE"}},
    {{"begin", 'b', "TIME", "Start no sooner: 16:00, tomorrow, now+2hours, 2030-01-31T09:00."}, ReadBegin},
    {{"chdir", 'D', "DIR", "Run in this folder."}, Path<&Details::mutable_work_dir>, kText},
    {{"cluster-constraint", 0, "LIST"}},
    {{"clusters", 'M', "LIST", "This cluster's name, or all.", "*_CLUSTERS"}, Text<&JobOptions::clusters>},
    {{"comment", 0, "TEXT", "Keep this text with the job."}, Text<&Details::mutable_comment>, kText},
    {{"consolidate-segments"}},
    {{"constraint", 'C', "FEATURES", "Use nodes with these features: a&b, a|b, [a|b], a*2.", "*_CONSTRAINT"},
     Text<&Resources::mutable_constraint>},
    {{"container", 0, "BUNDLE"}},
    {{"container-id", 0, "ID"}},
    {{"contiguous"}},
    {{"core-spec", 'S', "COUNT"}},
    {{"cores-per-socket", 0, "COUNT", "Use nodes with at least so many cores in a socket."},
     Count<&Resources::set_cores_per_socket>,
     kNumber},
    {{"cpu-freq", 0, "SPEC"}},
    {{"cpus-per-gpu", 0, "COUNT", "CPUs for each GPU.", "*_CPUS_PER_GPU"}, CpusPerGpu, kNumber, kOneCpuCount},
    {{"cpus-per-task", 'c', "COUNT", "CPUs for each task.", "SLURM_CPUS_PER_TASK,SRUN_CPUS_PER_TASK"},
     CpusPerTask,
     kNumber,
     kOneCpuCount},
    {{"deadline", 0, "TIME", "Give the job up if it can no longer end by then."}, ReadDeadline},
    {{"delay-boot", 0, "MINUTES"}},
    {{"dependency", 'd', "LIST", "Wait for other jobs: afterok:41:42, afterany:7?after:8+10, singleton.",
      "SLURM_DEPENDENCY"},
     Text<&Details::mutable_dependency>},
    {{"distribution", 'm', "WAY", "How tasks are dealt to nodes: block, cyclic, plane=N or arbitrary.",
      "*_DISTRIBUTION"},
     ReadDistribution},
    {{"exclude", 'x', "NODES", "Keep off these nodes."}, Hosts<&Resources::mutable_excluded_nodes>},
    {{"exclusive", 0, "[user]", "Share no node with other jobs, or with other users.", "*_EXCLUSIVE"}, ReadExclusive},
    {{"extra", 0, "TEXT"}},
    {{"extra-node-info", 'B', "S[:C[:T]]", "Use nodes with at least these sockets, cores and threads."}, ReadNodeShape},
    {{"gid", 0, "GROUP"}},
    {{"gpu-bind", 0, "WAY", "Bind tasks to GPUs: none, closest, per_task:N, single:N, map_gpu:LIST.", "*_GPU_BIND"},
     ReadGpuBind},
    {{"gpu-freq", 0, "SPEC"}},
    {{"gpus", 'G', "COUNT", "GPUs for the whole job, as [TYPE:]COUNT.", "*_GPUS"}, Text<&Resources::mutable_gpus>},
    {{"gpus-per-node", 0, "COUNT", "GPUs on each node.", "*_GPUS_PER_NODE"}, Text<&Resources::mutable_gpus_per_node>},
    {{"gpus-per-socket", 0, "COUNT", "GPUs for each socket.", "*_GPUS_PER_SOCKET"},
     Text<&Resources::mutable_gpus_per_socket>},
    {{"gpus-per-task", 0, "COUNT", "GPUs for each task.", "*_GPUS_PER_TASK"}, Text<&Resources::mutable_gpus_per_task>},
    {{"gres", 0, "LIST", "Resources on each node, as NAME[:TYPE][:COUNT].", "*_GRES"}, Text<&Resources::mutable_gres>},
    {{"gres-flags", 0, "FLAG", "enforce-binding: use only cores near the GPUs.", "*_GRES_FLAGS"}, ReadGresFlags},
    {{"help", 'h', "", "Print this text."}, Flag<&JobOptions::help>},
    {{"hint", 0, "KIND", "nomultithread: count a whole core for each CPU.", "SLURM_HINT,SBATCH_HINT,SALLOC_HINT"},
     ReadHint},
    {{"hold", 'H', "", "Wait for scontrol release."}, Flag<&JobOptions::hold>},
    {{"job-name", 'J', "NAME", "The job's name (that of what it runs).", "*_JOB_NAME"},
     Text<&Request::mutable_name>,
     kText},
    {{"licenses", 'L', "LIST", "Licences that the job needs, as NAME[:COUNT]."}, Text<&Resources::mutable_licences>},
    {{"mail-type", 0, "LIST", "Events to mail about: BEGIN, END, FAIL, REQUEUE, ALL, TIME_LIMIT_90, ARRAY_TASKS, ..."},
     ReadMailTypes},
    {{"mail-user", 0, "ADDRESS", "Whom to mail."}, Text<&Details::mutable_mail_user>},
    {{"mcs-label", 0, "LABEL"}},
    {{"mem", 0, "SIZE", "Memory on each node: 4000M, 1.5G; 0 for all.", "*_MEM_PER_NODE"},
     Memory<pb::Memory::NODE>,
     kValue,
     kOneMemory},
    {{"mem-bind", 0, "WAY", "Bind tasks to memory: none, local, map_mem:LIST.", "*_MEM_BIND"}, ReadMemBind},
    {{"mem-per-cpu", 0, "SIZE", "Memory for each CPU.", "*_MEM_PER_CPU"}, Memory<pb::Memory::CPU>, kValue, kOneMemory},
    {{"mem-per-gpu", 0, "SIZE", "Memory for each GPU.", "*_MEM_PER_GPU"}, Memory<pb::Memory::GPU>, kValue, kOneMemory},
    {{"mincpus", 0, "COUNT", "The fewest CPUs on each node."}, Count<&Resources::set_min_cpus_per_node>, kNumber},
    {{"network", 0, "SPEC"}},
    {{"nice", 0, "[AMOUNT]", "Lower the job's priority (100)."}, ReadNice},
    {{"no-kill", 'k', "[off]"}},
    {{"nodefile", 'F', "FILE", "Use the nodes listed in this file."},
     [](JobOptions& options, Value file) {
       return Hosts<&Resources::mutable_required_nodes>(options, Contains(file, '/') ? file : "./" + file);
     }},
    {{"nodelist", 'w', "NODES", "Use these nodes."}, Hosts<&Resources::mutable_required_nodes>},
    {{"nodes", 'N', "MIN[-MAX]", "How many nodes.", "SLURM_JOB_NUM_NODES,SLURM_NNODES"}, ReadNodeCount, kWorded},
    {{"ntasks", 'n', "COUNT", "How many tasks.", "SLURM_NPROCS,SLURM_NTASKS"}, Count<&Resources::set_tasks>, kNumber},
    {{"ntasks-per-core", 0, "COUNT", "The most tasks on a core.", "SLURM_NTASKS_PER_CORE"},
     Count<&Resources::set_tasks_per_core>,
     kNumber},
    {{"ntasks-per-gpu", 0, "COUNT", "Tasks for each GPU.", "SLURM_NTASKS_PER_GPU"},
     Count<&Resources::set_tasks_per_gpu>,
     kNumber},
    {{"ntasks-per-node", 0, "COUNT", "Tasks on each node; with --ntasks, the most.", "SLURM_NTASKS_PER_NODE"},
     Count<&Resources::set_tasks_per_node>,
     kNumber},
    {{"ntasks-per-socket", 0, "COUNT", "The most tasks in a socket."},
     Count<&Resources::set_tasks_per_socket>,
     kNumber},
    {{"oom-kill-step", 0, "[0|1]"}},
    {{"overcommit", 'O', "", "Let tasks share CPUs.", "*_OVERCOMMIT"}, ResourceFlag<&Resources::set_overcommit>},
    {{"oversubscribe", 's', "", "Undo --exclusive, and share cores where the partition allows it."},
     [](JobOptions& options, Value) { return ReadExclusive(options, "oversubscribe"); }},
    {{"partition", 'p', "LIST", "Run in whichever of these partitions has room first.", "*_PARTITION"}, Partitions},
    {{"prefer", 0, "FEATURES", "Use nodes with these features if any are free."}, Text<&Resources::mutable_prefer>},
    {{"priority", 0, "VALUE", "For admins: a number, or TOP, in place of the usual priority."}, ReadPriority},
    {{"profile", 0, "LIST"}},
    {{"qos", 'q', "NAME", "The quality of service.", "*_QOS"}, Text<&Request::mutable_qos>},
    {{"quiet", 'Q', "", "Print only errors."}, Flag<&JobOptions::quiet>},
    {{"reboot"}},
    {{"reservation", 0, "NAME", "Run in this reservation.", "*_RESERVATION"}, Text<&Request::mutable_reservation>},
    {{"resv-ports", 0, "[COUNT]"}},
    {{"segment", 0, "SIZE"}},
    {{"signal", 0, "[B:]SIGNAL[@SECONDS]", "Signal the steps, or with B: the script, ahead of the limit.", "*_SIGNAL"},
     ReadWarning},
    {{"sockets-per-node", 0, "COUNT", "Use nodes with at least so many sockets."},
     Count<&Resources::set_sockets_per_node>,
     kNumber},
    {{"spread-job"}},
    {{"stepmgr"}, NoEffect},
    {{"switches", 0, "COUNT[@TIME]", "Hold out, for so long, for nodes under at most so many switches.",
      "*_REQ_SWITCH"},
     Switches},
    {{"tasks-per-node", 0, "COUNT"}, Count<&Resources::set_tasks_per_node>, kNumber},
    {{"thread-spec", 0, "COUNT"}},
    {{"threads-per-core", 0, "COUNT", "Use so many threads of each core.", "*_THREADS_PER_CORE"},
     Count<&Resources::set_threads_per_core>,
     kNumber},
    {{"time", 't', "TIME", "End the job after this long: 90, 1:30:00, 2-00:00:00, 24h.", "*_TIMELIMIT"}, ReadTime},
    {{"time-min", 0, "TIME", "Let --time be cut, as far as this, if the job then starts sooner."}, TimeMin},
    {{"tmp", 0, "SIZE", "Use nodes with this much temporary disk."}, TmpDisk},
    {{"tres-bind", 0, "gres/gpu:WAY"}, ReadTresBind},
    {{"tres-per-task", 0, "LIST", "For each task: cpu=N,gres/gpu=N.", "SBATCH_TRES_PER_TASK,SALLOC_TRES_PER_TASK"},
     ReadTresPerTask},
    {{"uid", 0, "USER"}},
    {{"usage"}, Flag<&JobOptions::help>},
    {{"use-min-nodes", 0, "", "Given a range of nodes, take the fewest.", "*_USE_MIN_NODES"},
     ResourceFlag<&Resources::set_use_min_nodes>},
    {{"verbose", 'v'}, NoEffect},
    {{"version", 'V', "", "Print the version."}, Flag<&JobOptions::version>},
    {{"wckey", 0, "KEY", "Keep this workload key with the job.", "*_WCKEY"}, Text<&Details::mutable_wckey>},
};

constexpr JobOption kForSbatch[] = {
    {{"array", 'a', "INDEXES", "Run once for each: 0-99, 1,3,7, 0-99:5; with %4, four at a time.", "SBATCH_ARRAY_INX"},
     Text<&JobOptions::array>},
    {{"batch", 0, "FEATURES"}},
    {{"error", 'e', "PATTERN", "The file for standard error (that for output).", "SBATCH_ERROR"},
     Path<&Details::mutable_error>,
     kText},
    {{"export-file", 0, "FILE", "Take the variables from a file, each ended by a zero byte."},
     Path<&JobOptions::export_file>,
     kText},
    {{"get-user-env", 0, "[MODE]", "Add what your login shell sets.", "SBATCH_GET_USER_ENV"}, LoginEnvironment},
    {{"ignore-pbs", 0, "", "Do not read #PBS and #BSUB lines.", "SBATCH_IGNORE_PBS"}, Flag<&JobOptions::ignore_pbs>},
    {{"input", 'i', "PATTERN", "The file for standard input.", "SBATCH_INPUT"}, Path<&Details::mutable_input>, kText},
    {{"kill-on-invalid-dep", 0, "yes|no", "Cancel the job if its dependency can no longer be met."}, ReadKillOnInvalid},
    {{"no-requeue", 0, "", "Never run the job a second time.", "SBATCH_NO_REQUEUE"}, Requeue<false>},
    {{"output", 'o', "PATTERN", "The file for output (slurm-%j.out); %x is the name, %N the node.", "SBATCH_OUTPUT"},
     Path<&Details::mutable_output>,
     kText},
    {{"parsable", 0, "", "Print only the job's id."}, Flag<&JobOptions::parsable>},
    {{"requeue", 0, "", "Let the job be run again, as after a node fails.", "SBATCH_REQUEUE"}, Requeue<true>},
    {{"wait", 'W', "", "Return when the job has ended, with its exit status.", "SBATCH_WAIT"}, Flag<&JobOptions::wait>},
    {{"wrap", 0, "COMMAND", "Run this with sh, in place of a script."}, Text<&JobOptions::wrap>, kText},
};

constexpr JobOption kForSbatchAndSalloc[] = {
    {{"wait-all-nodes", 0, "0|1", "A job here never starts before all of its nodes are ready.", "*_WAIT_ALL_NODES"},
     [](JobOptions&, Value value) { return value == "0" || value == "1" ? Status() : Error{"write 0 or 1"}; }},
};

constexpr JobOption kForSbatchAndSrun[] = {
    {{"export", 0, "LIST", "Variables to pass on: ALL, NONE, NIL, or [ALL,]NAME[=VALUE],...",
      "SBATCH_EXPORT,SLURM_EXPORT_ENV,SRUN_EXPORT_ENV"},
     Text<&JobOptions::exports>},
    {{"open-mode", 0, "MODE", "append to the output files, or truncate them.", "*_OPEN_MODE"}, ReadOpenMode},
    {{"propagate", 0, "[LIST]", "Which of your resource limits the job gets: STACK, NOFILE, ..."}, ReadPropagate},
    {{"test-only", 0, "", "Say when and where the job would start, and queue nothing."}, Flag<&JobOptions::test_only>},
};

constexpr JobOption kForSallocAndSrun[] = {
    {{"immediate", 'I', "[SECONDS]", "Give up if there is no room within so long (1).", "*_IMMEDIATE"}, Immediate},
    {{"x11", 0, "[NODES]"}},
};

constexpr JobOption kForSalloc[] = {
    {{"bell"}, NoEffect},
    {{"kill-command", 'K', "[SIGNAL]", "Signal the command if the job is revoked (TERM).", "SALLOC_KILL_CMD"},
     ReadKillCommand},
    {{"no-bell"}, NoEffect},
    {{"no-shell", 0, "", "Return at once, and keep the job until it is cancelled."}, Flag<&JobOptions::no_shell>},
};

constexpr JobOption kForSrun[] = {
    {{"bcast", 0, "[PATH]"}},
    {{"cpu-bind", 0, "WAY", "Bind tasks to CPUs: none, threads, cores, sockets, ldoms, map_cpu:LIST.",
      "SLURM_CPU_BIND"},
     ReadCpuBind},
    {{"cpu_bind", 0, "WAY"}, ReadCpuBind},
    {{"disable-status", 'X', "", "Pass Ctrl-C to the tasks at the first press.", "SLURM_DISABLE_STATUS"},
     Flag<&JobOptions::disable_status>},
    {{"epilog", 0, "PROGRAM", "Run this here after the step, in place of the site's SrunEpilog.", "SLURM_EPILOG"},
     Path<&JobOptions::epilog>,
     kText},
    {{"error", 'e', "PATTERN", "Where standard error goes, as for --output.", "SRUN_ERROR"},
     Path<&Details::mutable_error>,
     kText},
    {{"exact", 0, "", "Take only the CPUs that the tasks need, and leave the rest to other steps.", "SLURM_EXACT"},
     Exact},
    {{"external-launcher", 0, "", "For mpirun: share all that the job has on the nodes.", "SLURM_EXTERNAL_LAUNCHER"},
     Flag<&JobOptions::external_launcher>},
    {{"het-group", 0, "LIST", "Run in these components of a heterogeneous job (0)."}, ReadHetGroups},
    {{"input", 'i', "PATTERN", "Who gets standard input: all, none or a rank; or a file to read.", "SRUN_INPUT"},
     Path<&Details::mutable_input>,
     kText},
    {{"interactive"}, StepFlag<&pb::StepRequest::set_interactive>},
    {{"jobid", 0, "JOB", "Run as a step of this job.", "SLURM_JOBID,SLURM_JOB_ID"}, JobToJoin},
    {{"kill-on-bad-exit", 'K', "[0|1]", "End the step if any task fails.", "SLURM_KILL_BAD_EXIT"}, KillOnBadExit},
    {{"label", 'l', "", "Start each line with its task's rank.", "SLURM_LABELIO"},
     LaunchFlag<&pb::TaskLaunch::set_label>},
    {{"mpi", 0, "KIND", "How MPI ranks find one another: none, pmi2 or pmix.", "SLURM_MPI_TYPE"},
     Text<&JobOptions::mpi>},
    {{"msg-timeout", 0, "SECONDS"}, NoEffect},
    {{"multi-prog", 0, "", "The command is a file with a line RANKS PROGRAM [ARGUMENT...] for each program."},
     LaunchFlag<&pb::TaskLaunch::set_multi_program>},
    {{"no-allocate", 'Z'}},
    {{"output", 'o', "PATTERN", "Whose output is shown: all, none or a rank; or a file, with %t the rank.",
      "SRUN_OUTPUT"},
     Path<&Details::mutable_output>,
     kText},
    {{"overlap", 0, "", "Share CPUs, memory and GPUs with the job's other steps.", "SLURM_OVERLAP"},
     StepFlag<&pb::StepRequest::set_overlap>},
    {{"pack-group", 0, "LIST"}, ReadHetGroups},
    {{"preserve-env", 'E', "", "Leave SLURM_NNODES and SLURM_NTASKS as they are."},
     LaunchFlag<&pb::TaskLaunch::set_preserve_environment>},
    {{"prolog", 0, "PROGRAM", "Run this here before the step, in place of the site's SrunProlog.", "SLURM_PROLOG"},
     Path<&JobOptions::prolog>,
     kText},
    {{"pty", 0, "", "Give task 0 a terminal."}, Flag<&JobOptions::pty>},
    {{"quit-on-interrupt", 0, "", "End the step at the first Ctrl-C."}, Flag<&JobOptions::quit_on_interrupt>},
    {{"relative", 'r', "POSITION", "Start from this one of the job's nodes, counted from 0."}, Relative, kNumber},
    {{"slurmd-debug", 0, "LEVEL"}, NoEffect},
    {{"task-epilog", 0, "PROGRAM", "Run this on the node after each task.", "SLURM_TASK_EPILOG"},
     TaskHook<&pb::TaskLaunch::mutable_task_epilog>,
     kText},
    {{"task-prolog", 0, "PROGRAM", "Run this before each task. It may print export NAME=VALUE.", "SLURM_TASK_PROLOG"},
     TaskHook<&pb::TaskLaunch::mutable_task_prolog>,
     kText},
    {{"threads", 'T', "COUNT"}, NoEffect},
    {{"unbuffered", 'u', "", "Pass output on without waiting for whole lines.", "SLURM_UNBUFFEREDIO"},
     LaunchFlag<&pb::TaskLaunch::set_unbuffered>},
    {{"wait", 'W', "SECONDS", "End the step so long after its first task exits; 0 for never.", "SLURM_WAIT"},
     WaitForStragglers,
     kNumber},
    {{"whole"}, NoEffect},
};

constexpr std::string_view kReadByAll = "SLURM_HINT";

class Table {
 public:
  // The first prefix is the one for "*".
  Table(std::initializer_list<std::span<const JobOption>> parts, std::initializer_list<std::string_view> prefixes) {
    for (const auto& part : parts) rows_.insert(rows_.end(), part.begin(), part.end());
    std::ranges::sort(rows_, {}, [](const JobOption& row) { return row.spec.name; });
    for (JobOption& row : rows_) {
      if (row.spec.variable == nullptr) continue;
      std::vector<std::string> names = SplitList(ReplaceAll(row.spec.variable, "*", *prefixes.begin()));
      std::erase_if(names, [&](const std::string& name) {
        return !Contains(prefixes, Cut(name, '_').before) && name != kReadByAll;
      });
      row.spec.variable = names.empty() ? nullptr : variables_.emplace_back(Join(names)).c_str();
    }
  }

  std::span<const JobOption> rows() const { return rows_; }

 private:
  std::vector<JobOption> rows_;
  std::deque<std::string> variables_;
};

}  // namespace

std::span<const JobOption> JobOptions::table() const {
  if (command == Command::kSbatch) {
    static const Table kTable({kForAll, kForSbatch, kForSbatchAndSalloc, kForSbatchAndSrun}, {"SBATCH"});
    return kTable.rows();
  }
  if (command == Command::kSalloc) {
    static const Table kTable({kForAll, kForSalloc, kForSbatchAndSalloc, kForSallocAndSrun}, {"SALLOC"});
    return kTable.rows();
  }
  static const Table kTable({kForAll, kForSrun, kForSbatchAndSrun, kForSallocAndSrun}, {"SLURM", "SRUN"});
  return kTable.rows();
}

}  // namespace sluice
