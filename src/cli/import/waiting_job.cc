#include "cli/import/waiting_job.h"

#include <fmt/format.h>

#include "cli/import/past_job.h"
#include "cli/submit/directives.h"
#include "model/family.h"
#include "model/job.h"
#include "model/limits.h"
#include "model/text.h"
#include "os/process.h"

namespace sluice {
namespace {

// The keys whose value one of sbatch's options takes as it is.
constexpr std::pair<std::string_view, std::string_view> kShownOptions[] = {
    {"Account", "account"},      {"Comment", "comment"},         {"Deadline", "deadline"}, {"ExcNodeList", "exclude"},
    {"Features", "constraint"},  {"JobName", "job-name"},        {"Licenses", "licenses"}, {"MailType", "mail-type"},
    {"MailUser", "mail-user"},   {"Partition", "partition"},     {"Prefer", "prefer"},     {"QOS", "qos"},
    {"ReqNodeList", "nodelist"}, {"Reservation", "reservation"}, {"Switches", "switches"}, {"TimeMin", "time-min"},
    {"WorkDir", "chdir"},
};

// "gres:gpu:v100:1" or "cpu=2,gres/gpu=1", without `prefix`. The rest is left out.
std::string GresNamed(const std::string& list, const std::string& prefix) {
  std::vector<std::string> items;
  for (const std::string& item : SplitList(ReplaceAll(ReplaceAll(list, "gres/", "gres:"), "=", ":"))) {
    if (item.starts_with(prefix)) items.push_back(item.substr(prefix.size()));
    if (item + ":" == prefix) items.emplace_back("1");
  }
  return Join(items);
}

std::vector<std::pair<std::string_view, std::string>> OptionsIn(const ShownRecord& record,
                                                                const Environment& environment) {
  std::vector<std::pair<std::string_view, std::string>> options;
  const auto add = [&](std::string_view option, const std::string& value) {
    if (!value.empty()) options.emplace_back(option, value);
  };
  const auto add_count = [&](std::string_view option, std::string_view text, std::uint32_t least) {
    if (ParseNumber<std::uint32_t>(text) >= least) add(option, std::string(text));
  };
  // "2:0:*:*"
  const auto field = [&](std::string_view key, std::size_t position) {
    const std::string value = record[key];
    const std::vector<std::string_view> parts = Split(value, ':');
    return position < parts.size() ? std::string(parts[position]) : "";
  };
  for (const auto& [key, option] : kShownOptions) add(option, record[key]);
  if (record["TimeLimit"] != "Partition_Limit") add("time", record["TimeLimit"]);
  if (const Result<Time> eligible = ParsePastTime(record["EligibleTime"], Now()); eligible && *eligible > Now())
    add("begin", record["EligibleTime"]);
  // Without a range, the number of nodes is only Slurm's guess.
  const bool has_range = Contains(record["NumNodes"], '-');
  if (has_range) add("nodes", record["NumNodes"]);
  const bool has_own_tasks =
      field("NtasksPerN:B:S:C", 0) == "0" && (!has_range || environment.contains("SLURM_NTASKS"));
  if (has_own_tasks) add_count("ntasks", record["NumTasks"], environment.contains("SLURM_NTASKS") ? 1 : 2);
  add_count("cpus-per-task", record["CPUs/Task"], environment.contains("SLURM_CPUS_PER_TASK") ? 1 : 2);
  add_count("mincpus", record["MinCPUsNode"], 2);
  add_count("ntasks-per-node", field("NtasksPerN:B:S:C", 0), 1);
  add_count("ntasks-per-socket", field("NtasksPerN:B:S:C", 2), 1);
  add_count("ntasks-per-core", field("NtasksPerN:B:S:C", 3), 1);
  add_count("sockets-per-node", record["Socks/Node"], 1);
  add_count("cores-per-socket", field("ReqB:S:C:T", 2), 1);
  add_count("threads-per-core", field("ReqB:S:C:T", 3), 1);
  if (record["MinTmpDiskNode"] != "0") add("tmp", record["MinTmpDiskNode"]);
  add("gres", GresNamed(record["TresPerNode"], "gres:"));
  add("gpus", GresNamed(record["TresPerJob"], "gres:gpu:"));
  add("gpus-per-socket", GresNamed(record["TresPerSocket"], "gres:gpu:"));
  add("gpus-per-task", GresNamed(record["TresPerTask"], "gres:gpu:"));
  add("cpus-per-gpu", GresNamed(record["CpusPerTres"], "gres:gpu:"));
  const std::string for_each_gpu = GresNamed(record["MemPerTres"], "gres:gpu:");
  // 0 is shown both for all of a node's memory and for none that was asked for.
  const bool says_nothing = record["MinMemoryNode"] == "0" && environment.count("SLURM_MEM_PER_NODE") == 0;
  for_each_gpu.empty() ? add(record["MinMemoryCPU"].empty() ? "mem" : "mem-per-cpu",
                             says_nothing ? "" : record["MinMemoryCPU,MinMemoryNode"])
                       : add("mem-per-gpu", for_each_gpu);
  return options;
}

Result<JobOptions> ReadOptionsIn(const ShownRecord& record, const Environment& environment) {
  JobOptions options;
  for (const auto& [name, value] : OptionsIn(record, environment)) {
    const auto table = options.table();
    const auto row = std::ranges::find(table, name, [](const JobOption& each) { return each.spec.name; });
    if (const Status read = row->apply(options, value); !read)
      return Error{fmt::format("--{}={}: {}", name, Excerpt(value), read.error().message)};
  }
  const std::string sharing =
      record["Exclusive"].empty() || record["Exclusive"] == "NO" ? record["OverSubscribe"] : record["Exclusive"];
  const bool is_exclusive = record["Exclusive"].empty() ? sharing == "NO" : sharing == "NODE";
  if (is_exclusive || sharing == "USER")
    options.resources().set_sharing(is_exclusive ? pb::Resources::EXCLUSIVE : pb::Resources::EXCLUSIVE_TO_USER);
  if (sharing == "YES") options.resources().set_oversubscribe(true);
  options.request.set_requeue(record["Requeue"] != "0");
  if (record["KillOInInvalidDependent"] == "Yes") options.request.set_cancel_if_dependency_fails(true);
  return options;
}

// "afterok:17(unfulfilled),afterany:15_*(failed)"
std::string DependencyIn(const std::string& shown) {
  return ReplaceAll(ReplaceAll(ReplaceAll(shown, "(unfulfilled)", ""), "(failed)", ""), "_*", "");
}

// scontrol shows a path with its pattern filled in, which for an array's waiting tasks loses what tells them apart.
std::string PatternFor(const std::string& shown, const std::string& in_script, const pb::Job& job,
                       const std::string& folder) {
  constexpr std::string_view kNoTask = "4294967294";
  const std::string expanded = ExpandFilePattern(in_script, job);
  if (!in_script.empty() && (expanded == shown || folder + "/" + expanded == shown)) return in_script;
  if (!IsFolded(job) || Contains(shown, '%')) return shown;
  if (shown.find(kNoTask) != std::string::npos) return ReplaceAll(shown, kNoTask, "%a");
  const std::size_t name = shown.rfind('/') + 1;
  return shown.substr(0, name) + ReplaceAll(shown.substr(name), std::to_string(job.id()), "%j");
}

Environment EnvironmentIn(const std::string& text) {
  if (Contains(text, '\0')) return UnpackEnvironment(text);
  // From `sacct --env-vars`: a heading, a rule, and a variable on each line.
  const std::size_t rule = text.find("---\n");
  return UnpackEnvironment(
      ReplaceAll(text.substr(rule == std::string::npos ? 0 : rule + 4), "\n", std::string_view("\0", 1)));
}

// Slurm's sbatch passes these on as variables.
void TakeSubmitter(Environment& environment, pb::JobDetails& details) {
  const auto take = [&](const char* name) {
    const auto variable = environment.extract(name);
    return variable ? variable.mapped() : "";
  };
  details.set_submit_dir(take("SLURM_SUBMIT_DIR"));
  details.set_submit_host(take("SLURM_SUBMIT_HOST"));
  const std::string mask = take("SLURM_UMASK");
  details.set_umask(mask.empty() ? 022 : static_cast<std::uint32_t>(std::strtoul(mask.c_str(), nullptr, 8) & 0777));
  for (const char* name : {"SLURM_CONF", "SLURM_GET_USER_ENV", "SLURM_PRIO_PROCESS"}) take(name);
  for (auto at = environment.lower_bound("SLURM_RLIMIT_");
       at != environment.end() && at->first.starts_with("SLURM_RLIMIT_"); at = environment.erase(at)) {
    if (const auto soft = ParseNumber<std::uint64_t>(at->second)) {
      details.add_limits()->set_name(at->first.substr(std::size("SLURM_RLIMIT")));
      details.mutable_limits()->rbegin()->set_soft(*soft);
    }
  }
}

Status ReadFamily(const ShownRecord& record, pb::Job& job) {
  const auto number = [&](std::string_view key) { return ParseNumber<std::uint32_t>(record[key]).value_or(0); };
  job.set_id(number("JobId"));
  if (std::max({job.id(), number("ArrayJobId"), number("HetJobId"), number("HetJobOffset")}) > kMaxImportedId)
    return Error{"that is not a job's id"};
  if (number("ArrayJobId") != 0) {
    *job.mutable_family() = TRY(ReadArrayTasks(number("ArrayJobId"), record["ArrayTaskId"]));
    if (number("ArrayTaskThrottle") != 0) job.mutable_family()->set_throttle(number("ArrayTaskThrottle"));
  }
  if (number("HetJobId") != 0) *job.mutable_family() = ComponentAt(number("HetJobId"), number("HetJobOffset"));
  return Ok{};
}

}  // namespace

Result<pb::WaitingJob::Part> ReadWaitingJob(const ShownRecord& record, const JobOwner& owner, const std::string& script,
                                            const std::optional<std::string>& variables) {
  Environment environment = EnvironmentIn(variables.value_or(""));
  JobOptions options = TRY(ReadOptionsIn(record, environment));
  JobOptions
      in_script;  // For what scontrol does not show. Slurm has taken the script, so a mistake in it is no matter.
  std::ignore = ApplyDirectives(script, "script", in_script);

  pb::WaitingJob::Part part;
  pb::Job& job = *part.mutable_job();
  TRY(ReadFamily(record, job));
  job.set_uid(owner.uid);
  job.set_gid(owner.gid);
  job.set_user(std::string(Cut(record["UserId"], '(').before));
  job.set_submit_time(ToUnix(TRY(ParsePastTime(record["SubmitTime"], Now()))));
  if (owner.reason == "JobHeldUser") job.set_hold(pb::HELD_BY_USER);
  pb::JobRequest& request = *job.mutable_request() = options.request;
  if (request.partitions().empty()) return Error{"it has no partition"};
  if (owner.nice != 0) request.set_nice(owner.nice);
  if (in_script.request.has_warning()) *request.mutable_warning() = in_script.request.warning();

  pb::JobDetails& details = *part.mutable_submission()->mutable_details() = options.details;
  details.clear_hints();
  details.set_open_mode(in_script.details.open_mode());
  details.set_dependency(DependencyIn(record["Dependency"]));
  details.set_submit_line(record["SubmitLine"]);
  const std::string command = record["Command"];
  for (const std::string_view word : Split(command, ' '))
    details.command().empty() ? details.set_command(std::string(word)) : details.add_arguments(std::string(word));
  details.set_input(record["StdIn"]);
  details.set_output(PatternFor(record["StdOut"], in_script.details.output(), job, details.work_dir()));
  if (!record["StdErr"].empty() && record["StdErr"] != record["StdOut"])
    details.set_error(PatternFor(record["StdErr"], in_script.details.error(), job, details.work_dir()));
  if (IsArray(job)) {  // Its records share one submission.
    job.mutable_amended()->set_output(details.output());
    job.mutable_amended()->set_error(details.error());
  }
  const auto exported = environment.find("SLURM_EXPORT_ENV");
  details.set_login_environment(!variables ||
                                (exported != environment.end() && !Contains(SplitList(exported->second), "ALL")));
  TakeSubmitter(environment, details);
  part.mutable_submission()->set_environment(PackEnvironment(environment));
  part.mutable_submission()->set_script(script);
  return part;
}

}  // namespace sluice
