#include "cli/submit/job_options.h"
#include "cli/submit/option_values.h"
#include "model/sizes.h"
#include "model/text.h"
#include "model/times.h"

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

Status PassToSteps(JobOptions& options, const char* variable, Value value) {
  options.variables[variable] = value;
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

Status TmpDisk(JobOptions& options, Value value) {
  options.resources().set_tmp_disk_megabytes(TRY(ParseMegabytes(value)));
  return Ok{};
}

constexpr std::string_view kOneMemory = "--mem, --mem-per-cpu, and --mem-per-gpu are mutually exclusive.";
constexpr std::string_view kOneCpuCount =
    "--cpus-per-task, --tres-per-task=cpu:#, and --cpus-per-gpu are mutually exclusive";

// A row with nothing to apply is refused by name. It is listed so that abbreviations mean what they mean to Slurm.
constexpr JobOption kTable[] = {
    {{"account", 'A', "NAME", "Charge the job to this account.", "SBATCH_ACCOUNT"}, Text<&Request::mutable_account>},
    {{"acctg-freq", 0, "LIST"}, NoEffect},
    {{"array", 'a', "INDEXES", {}, "SBATCH_ARRAY_INX"}},
    {{"batch", 0, "FEATURES"}},
    {{"bb", 0, "SPEC"}},
    {{"bbf", 0, "FILE"}},
    {{"begin", 'b', "TIME", "Start no sooner: 16:00, tomorrow, now+2hours, 2030-01-31T09:00."}, ReadBegin},
    {{"chdir", 'D', "DIR", "Run the script in this folder."}, Path<&Details::mutable_work_dir>, kText},
    {{"cluster-constraint", 0, "LIST"}},
    {{"clusters", 'M', "LIST", {}, "SBATCH_CLUSTERS"}},
    {{"comment", 0, "TEXT", "Keep this text with the job."}, Text<&Details::mutable_comment>, kText},
    {{"consolidate-segments"}},
    {{"constraint", 'C', "FEATURES", "Use nodes with these features: a&b, a|b, [a|b], a*2.", "SBATCH_CONSTRAINT"},
     Text<&Resources::mutable_constraint>},
    {{"container", 0, "BUNDLE"}},
    {{"container-id", 0, "ID"}},
    {{"contiguous"}},
    {{"core-spec", 'S', "COUNT"}},
    {{"cores-per-socket", 0, "COUNT", "Use nodes with at least so many cores in a socket."},
     Count<&Resources::set_cores_per_socket>,
     kNumber},
    {{"cpu-freq", 0, "SPEC"}},
    {{"cpus-per-gpu", 0, "COUNT", "CPUs for each GPU.", "SBATCH_CPUS_PER_GPU"}, CpusPerGpu, kNumber, kOneCpuCount},
    {{"cpus-per-task", 'c', "COUNT", "CPUs for each task."}, CpusPerTask, kNumber, kOneCpuCount},
    {{"deadline", 0, "TIME"}},
    {{"delay-boot", 0, "MINUTES"}},
    {{"dependency", 'd', "LIST"}},
    {{"distribution", 'm', "WAY", "How steps deal out tasks: block, cyclic or plane=N.", "SBATCH_DISTRIBUTION"},
     ReadDistribution},
    {{"error", 'e', "PATTERN", "The file for standard error (that for output).", "SBATCH_ERROR"},
     Path<&Details::mutable_error>,
     kText},
    {{"exclude", 'x', "NODES", "Keep off these nodes."}, Hosts<&Resources::mutable_excluded_nodes>},
    {{"exclusive", 0, "[user]", "Share no node with other jobs, or with other users.", "SBATCH_EXCLUSIVE"},
     ReadExclusive},
    {{"export", 0, "LIST", "Variables to pass on: ALL, NONE, NIL, or [ALL,]NAME[=VALUE],...", "SBATCH_EXPORT"},
     Text<&JobOptions::exports>},
    {{"export-file", 0, "FILE", "Take the variables from a file, each ended by a zero byte."},
     Path<&JobOptions::export_file>,
     kText},
    {{"extra", 0, "TEXT"}},
    {{"extra-node-info", 'B', "S[:C[:T]]", "Use nodes with at least these sockets, cores and threads."}, ReadNodeShape},
    {{"get-user-env", 0, "[MODE]", "Add what your login shell sets.", "SBATCH_GET_USER_ENV"}, LoginEnvironment},
    {{"gid", 0, "GROUP"}},
    {{"gpu-bind", 0, "WAY", "How steps bind tasks to GPUs.", "SBATCH_GPU_BIND"},
     [](JobOptions& options, Value way) { return PassToSteps(options, "SLURM_GPU_BIND", way); }},
    {{"gpu-freq", 0, "SPEC"}},
    {{"gpus", 'G', "COUNT", "GPUs for the whole job, as [TYPE:]COUNT.", "SBATCH_GPUS"}, Text<&Resources::mutable_gpus>},
    {{"gpus-per-node", 0, "COUNT", "GPUs on each node.", "SBATCH_GPUS_PER_NODE"},
     Text<&Resources::mutable_gpus_per_node>},
    {{"gpus-per-socket", 0, "COUNT", "GPUs for each socket.", "SBATCH_GPUS_PER_SOCKET"},
     Text<&Resources::mutable_gpus_per_socket>},
    {{"gpus-per-task", 0, "COUNT", "GPUs for each task.", "SBATCH_GPUS_PER_TASK"},
     Text<&Resources::mutable_gpus_per_task>},
    {{"gres", 0, "LIST", "Resources on each node, as NAME[:TYPE][:COUNT].", "SBATCH_GRES"},
     Text<&Resources::mutable_gres>},
    {{"gres-flags", 0, "FLAG", "enforce-binding: use only cores near the GPUs.", "SBATCH_GRES_FLAGS"}, ReadGresFlags},
    {{"help", 'h', "", "Print this text."}, Flag<&JobOptions::help>},
    {{"hint", 0, "KIND", "nomultithread: count a whole core for each CPU.", "SBATCH_HINT"}, ReadHint},
    {{"hold", 'H', "", "Wait for scontrol release."}, Flag<&JobOptions::hold>},
    {{"ignore-pbs", 0, "", "Do not read #PBS and #BSUB lines.", "SBATCH_IGNORE_PBS"}, Flag<&JobOptions::ignore_pbs>},
    {{"input", 'i', "PATTERN", "The file for standard input.", "SBATCH_INPUT"}, Path<&Details::mutable_input>, kText},
    {{"job-name", 'J', "NAME", "The job's name (the script's).", "SBATCH_JOB_NAME"},
     Text<&Request::mutable_name>,
     kText},
    {{"kill-on-invalid-dep", 0, "yes|no"}},
    {{"licenses", 'L', "LIST"}},
    {{"mail-type", 0, "LIST", "Events to mail about. It is kept with the job; no mail is sent."}, ReadMailTypes},
    {{"mail-user", 0, "ADDRESS", "Whom to mail."}, Text<&Details::mutable_mail_user>},
    {{"mcs-label", 0, "LABEL"}},
    {{"mem", 0, "SIZE", "Memory on each node: 4000M, 1.5G; 0 for all.", "SBATCH_MEM_PER_NODE"},
     Memory<pb::Memory::NODE>,
     kValue,
     kOneMemory},
    {{"mem-bind", 0, "WAY", "How steps bind tasks to memory.", "SBATCH_MEM_BIND"},
     [](JobOptions& options, Value way) { return PassToSteps(options, "SLURM_MEM_BIND", way); }},
    {{"mem-per-cpu", 0, "SIZE", "Memory for each CPU.", "SBATCH_MEM_PER_CPU"},
     Memory<pb::Memory::CPU>,
     kValue,
     kOneMemory},
    {{"mem-per-gpu", 0, "SIZE", "Memory for each GPU.", "SBATCH_MEM_PER_GPU"},
     Memory<pb::Memory::GPU>,
     kValue,
     kOneMemory},
    {{"mincpus", 0, "COUNT", "The fewest CPUs on each node."}, Count<&Resources::set_min_cpus_per_node>, kNumber},
    {{"network", 0, "SPEC"}},
    {{"nice", 0, "[AMOUNT]", "Lower the job's priority (100)."}, ReadNice},
    {{"no-kill", 'k', "[off]"}},
    {{"no-requeue", 0, "", "Never run the job again after a node fails.", "SBATCH_NO_REQUEUE"}, Requeue<false>},
    {{"nodefile", 'F', "FILE", "Use the nodes listed in this file."},
     [](JobOptions& options, Value file) {
       return Hosts<&Resources::mutable_required_nodes>(options, Contains(file, '/') ? file : "./" + file);
     }},
    {{"nodelist", 'w', "NODES", "Use these nodes."}, Hosts<&Resources::mutable_required_nodes>},
    {{"nodes", 'N', "MIN[-MAX]", "How many nodes."}, ReadNodeCount, kWorded},
    {{"ntasks", 'n', "COUNT", "How many tasks to make room for."}, Count<&Resources::set_tasks>, kNumber},
    {{"ntasks-per-core", 0, "COUNT", "The most tasks on a core."}, Count<&Resources::set_tasks_per_core>, kNumber},
    {{"ntasks-per-gpu", 0, "COUNT", "Tasks for each GPU."}, Count<&Resources::set_tasks_per_gpu>, kNumber},
    {{"ntasks-per-node", 0, "COUNT", "Tasks on each node; with --ntasks, the most."},
     Count<&Resources::set_tasks_per_node>,
     kNumber},
    {{"ntasks-per-socket", 0, "COUNT", "The most tasks in a socket."},
     Count<&Resources::set_tasks_per_socket>,
     kNumber},
    {{"oom-kill-step", 0, "[0|1]"}},
    {{"open-mode", 0, "MODE", "append to the output files, or truncate them.", "SBATCH_OPEN_MODE"}, ReadOpenMode},
    {{"output", 'o', "PATTERN", "The file for output (slurm-%j.out); %x is the name, %N the node.", "SBATCH_OUTPUT"},
     Path<&Details::mutable_output>,
     kText},
    {{"overcommit", 'O', "", "Let tasks share CPUs.", "SBATCH_OVERCOMMIT"}, ResourceFlag<&Resources::set_overcommit>},
    {{"oversubscribe", 's', "", "Undo --exclusive."},
     [](JobOptions& options, Value) { return ReadExclusive(options, "oversubscribe"); }},
    {{"parsable", 0, "", "Print only the job's id."}, Flag<&JobOptions::parsable>},
    {{"partition", 'p', "LIST", "Run in whichever of these partitions has room first.", "SBATCH_PARTITION"},
     Partitions},
    {{"prefer", 0, "FEATURES", "Use nodes with these features if any are free."}, Text<&Resources::mutable_prefer>},
    {{"priority", 0, "VALUE"}},
    {{"profile", 0, "LIST"}},
    {{"propagate", 0, "[LIST]", "Which of your resource limits the job gets: STACK, NOFILE, ..."}, ReadPropagate},
    {{"qos", 'q', "NAME", "The quality of service.", "SBATCH_QOS"}, Text<&Request::mutable_qos>},
    {{"quiet", 'Q', "", "Print only errors."}, Flag<&JobOptions::quiet>},
    {{"reboot"}},
    {{"requeue", 0, "", "Run the job again after a node fails.", "SBATCH_REQUEUE"}, Requeue<true>},
    {{"reservation", 0, "NAME", {}, "SBATCH_RESERVATION"}},
    {{"resv-ports", 0, "[COUNT]"}},
    {{"segment", 0, "SIZE"}},
    {{"signal", 0, "[B:]SIGNAL[@SECONDS]", "Signal the steps, or with B: the script, ahead of the limit.",
      "SBATCH_SIGNAL"},
     ReadWarning},
    {{"sockets-per-node", 0, "COUNT", "Use nodes with at least so many sockets."},
     Count<&Resources::set_sockets_per_node>,
     kNumber},
    {{"spread-job"}},
    {{"stepmgr"}, NoEffect},
    {{"switches", 0, "COUNT", {}, "SBATCH_REQ_SWITCH"}},
    {{"tasks-per-node", 0, "COUNT"}, Count<&Resources::set_tasks_per_node>, kNumber},
    {{"test-only", 0, "", "Say when and where the job would start, and queue nothing."}, Flag<&JobOptions::test_only>},
    {{"thread-spec", 0, "COUNT"}},
    {{"threads-per-core", 0, "COUNT", "Use so many threads of each core.", "SBATCH_THREADS_PER_CORE"},
     Count<&Resources::set_threads_per_core>,
     kNumber},
    {{"time", 't', "TIME", "End the job after this long: 90, 1:30:00, 2-00:00:00, 24h.", "SBATCH_TIMELIMIT"}, ReadTime},
    {{"time-min", 0, "TIME", "The least time that would do. The job gets all of --time."}, TimeMin},
    {{"tmp", 0, "SIZE", "Use nodes with this much temporary disk."}, TmpDisk},
    {{"tres-bind", 0, "WAY"}},
    {{"tres-per-task", 0, "LIST", "For each task: cpu=N,gres/gpu=N.", "SBATCH_TRES_PER_TASK"}, ReadTresPerTask},
    {{"uid", 0, "USER"}},
    {{"usage"}, Flag<&JobOptions::help>},
    {{"use-min-nodes", 0, "", "Given a range of nodes, take the fewest.", "SBATCH_USE_MIN_NODES"},
     ResourceFlag<&Resources::set_use_min_nodes>},
    {{"verbose", 'v'}, NoEffect},
    {{"version", 'V', "", "Print the version."}, Flag<&JobOptions::version>},
    {{"wait", 'W', "", "Return when the job has ended, with its exit status.", "SBATCH_WAIT"}, Flag<&JobOptions::wait>},
    {{"wait-all-nodes", 0, "0|1", "A job here never starts before all of its nodes are ready.",
      "SBATCH_WAIT_ALL_NODES"},
     [](JobOptions&, Value value) { return value == "0" || value == "1" ? Status() : Error{"write 0 or 1"}; }},
    {{"wckey", 0, "KEY", "Keep this workload key with the job.", "SBATCH_WCKEY"}, Text<&Details::mutable_wckey>},
    {{"wrap", 0, "COMMAND", "Run this with sh, in place of a script."}, Text<&JobOptions::wrap>, kText},
};

}  // namespace

std::span<const JobOption> JobOptionTable() { return kTable; }

}  // namespace sluice
