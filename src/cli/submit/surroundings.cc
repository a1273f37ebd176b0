#include "cli/submit/surroundings.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/limits.h"
#include "model/resource_limits.h"
#include "model/submission.h"
#include "model/text.h"
#include "os/fd.h"
#include "os/files.h"
#include "os/process.h"

namespace sluice {
namespace {

// The starts of the names that describe a job or a step. Settings such as SLURM_CONF or SLURM_MPI_TYPE are not here.
constexpr std::string_view kAllocationPrefixes[] = {"CUDA_VISIBLE_DEVICES",
                                                    "GPU_DEVICE_ORDINAL",
                                                    "PMI_",
                                                    "PMIX_",
                                                    "ROCR_VISIBLE_DEVICES",
                                                    "SLURMD_",
                                                    "SLURM_ARRAY_",
                                                    "SLURM_CPU",
                                                    "SLURM_DIST",
                                                    "SLURM_EXPORT_ENV",
                                                    "SLURM_GPU",
                                                    "SLURM_GTIDS",
                                                    "SLURM_HET_",
                                                    "SLURM_JOB",
                                                    "SLURM_LAUNCH_",
                                                    "SLURM_LOCALID",
                                                    "SLURM_MEM_",
                                                    "SLURM_NNODES",
                                                    "SLURM_NODE",
                                                    "SLURM_NPROCS",
                                                    "SLURM_NTASKS",
                                                    "SLURM_OPEN_MODE",
                                                    "SLURM_OVERCOMMIT",
                                                    "SLURM_PROCID",
                                                    "SLURM_PTY_",
                                                    "SLURM_RESTART_COUNT",
                                                    "SLURM_SRUN_",
                                                    "SLURM_STEP",
                                                    "SLURM_TASK",
                                                    "SLURM_THREADS_PER_CORE",
                                                    "SLURM_TOPOLOGY_",
                                                    "SLURM_TRES_"};

// At commas outside quotes, which are removed.
std::vector<std::string> SplitExports(std::string_view list) {
  std::vector<std::string> items(1);
  char quote = 0;
  for (const char c : list) {
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
    } else if (c == ',' && quote == 0) {
      items.emplace_back();
    } else if (!items.back().empty() || !IsBlank(c)) {
      items.back() += c;
    }
  }
  return items;
}

Result<Environment> ReadExportFile(const std::string& name) {
  const std::optional<int> descriptor = ParseNumber<int>(name);
  return UnpackEnvironment(
      TRY(descriptor ? ReadAll(*descriptor, kMaxEnvironmentBytes) : ReadFile(name, kMaxEnvironmentBytes)));
}

}  // namespace

void LeaveJob(Environment& environment) {
  if (!environment.contains("SLURM_JOB_ID")) return;
  std::erase_if(environment, [](const auto& variable) {
    const auto begins = [&](std::string_view prefix) { return variable.first.starts_with(prefix); };
    return std::ranges::any_of(kAllocationPrefixes, begins) && !begins("PMIX_MCA_");
  });
}

Result<Environment> ExportedVariables(Environment own, JobOptions& options) {
  if (!options.export_file.empty()) own = TRY(ReadExportFile(options.export_file));

  Environment exported = options.variables;
  bool all = options.exports.empty();
  for (const std::string& item : SplitExports(options.exports)) {
    const auto [name, value] = Cut(item, '=');
    const auto inherited = own.find(name);
    if (value || inherited != own.end()) exported[std::string(name)] = value ? *value : inherited->second;
    all |= EqualsIgnoreCase(item, "ALL");
  }
  if (!options.exports.empty() && !EqualsIgnoreCase(options.exports, "ALL"))
    exported["SLURM_EXPORT_ENV"] = options.exports;
  if (!all) {
    std::erase_if(own, [](const auto& variable) { return !variable.first.starts_with("SLURM_"); });
    if (!EqualsIgnoreCase(options.exports, "NIL")) options.details.set_login_environment(true);
  }
  exported.merge(own);
  return exported;
}

void DescribeSubmitter(pb::JobDetails& details) {
  details.set_submit_dir(AbsolutePath(""));
  details.set_work_dir(AbsolutePath(details.work_dir()));
  details.set_submit_host(HostName());
  details.set_submit_session(static_cast<std::uint32_t>(getsid(0)));
  details.set_umask(umask(0));
  umask(details.umask());

  const auto chosen = std::exchange(*details.mutable_limits(), {});
  for (const auto& [name, resource] : kResourceLimits) {
    rlimit limit{};
    if (details.limits_chosen() && std::ranges::count(chosen, name, &pb::ResourceLimit::name) == 0) continue;
    if (getrlimit(resource, &limit) != 0) continue;
    pb::ResourceLimit& passed = *details.add_limits();
    passed.set_name(std::string(name));
    passed.set_soft(limit.rlim_cur);
  }
}

// Keys that begin with the time are neighbours in the store's index, so that a commit touches few pages.
std::string MakeKey() { return fmt::format("{:08x}", ToUnix(Now())) + RandomBytes(kSubmissionKeyBytes - 8); }

pb::Submit SubmitFor(const std::string& command_line, std::span<JobOptions> components) {
  pb::Submit submit;
  for (JobOptions& options : components) {
    options.details.set_submit_line(command_line.substr(0, 4 * kKiB));
    DescribeSubmitter(options.details);
    pb::Component* more = options.component > 0 ? submit.add_more() : nullptr;
    *(more != nullptr ? more->mutable_details() : submit.mutable_submission()->mutable_details()) = options.details;
    *(more != nullptr ? more->mutable_request() : submit.mutable_request()) = options.request;
  }
  const JobOptions& last = components.back();
  submit.set_array(last.array);
  submit.set_hold(last.hold);
  submit.set_test_only(last.test_only);
  submit.set_key(MakeKey());
  return submit;
}

}  // namespace sluice
