#include "stepd/task_hooks.h"

#include <sys/mman.h>

#include "model/binding.h"
#include "model/limits.h"
#include "model/text.h"
#include "os/hook_run.h"
#include "stepd/job_user.h"

namespace sluice {
namespace {

std::vector<std::string> SitePrograms(const google::protobuf::RepeatedPtrField<std::string>& patterns) {
  std::vector<std::string> programs;
  for (const std::string& pattern : patterns) {
    for (std::string& program : ProgramsMatching(pattern)) programs.push_back(std::move(program));
  }
  return programs;
}

Status RunTaskProlog(const std::string& program, Environment& environment) {
  // A file rather than a pipe, which whatever the program leaves running would hold open.
  const Fd output(memfd_create("task-prolog", MFD_CLOEXEC));
  if (!output) return SystemError("cannot take the output of " + program);
  HookRun run{.environment = environment, .output = output.get()};
  run.environment["SLURM_SCRIPT_CONTEXT"] = "prolog_task";
  Status ran = RunHook(program, run);
  lseek(output.get(), 0, SEEK_SET);
  const Result<std::string> text = ReadAll(output.get(), kMaxEnvironmentBytes);
  if (!text) return Error{"the output of " + program + ": " + text.error().message};
  std::ignore = WriteAll(STDOUT_FILENO, ObeyTaskProlog(*text, environment));
  return ran;
}

Status ApplyPrologMask(const std::string& masks, std::size_t local) {
  const Result<Binding> binding = ParseCpuBind("mask_cpu:" + masks);
  if (!binding) return Error{"SLURM_PROLOG_CPU_MASK: " + binding.error().message};
  if (binding->items.empty()) return Error{"SLURM_PROLOG_CPU_MASK is not a list of masks"};
  const std::vector<std::uint32_t>& cpus = binding->ItemFor(local);
  if (!PinTo({cpus.begin(), cpus.end()})) return SystemError("SLURM_PROLOG_CPU_MASK");
  return Ok{};
}

}  // namespace

std::string ObeyTaskProlog(std::string_view output, Environment& environment) {
  std::string printed;
  for (std::string_view line : Split(output, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    ConsumeAny(line, kBlanks);
    const std::string_view verb = line.substr(0, line.find_first_of(kBlanks));
    line.remove_prefix(verb.size());
    ConsumeAny(line, kBlanks);
    const auto [name, value] = Cut(line, '=');
    if (verb == "print") printed.append(line).push_back('\n');
    if (verb == "unset") environment.erase(std::string(Trim(line)));
    if (verb == "export" && value && !Trim(name).empty()) environment[std::string(Trim(name))] = *value;
  }
  return printed;
}

Status RunTaskPrologs(const pb::NodeHooks& hooks, const std::string& own, std::size_t local, Environment& environment) {
  std::vector<std::string> programs = SitePrograms(hooks.task_prologs());
  if (!own.empty()) programs.push_back(own);
  if (programs.empty()) return Ok{};
  environment.erase("SLURM_PROLOG_CPU_MASK");  // It may be the script's.
  for (const std::string& program : programs) {
    if (const Status ran = RunTaskProlog(program, environment); !ran)
      return Error{"TaskProlog failed: " + ran.error().message};
  }
  const auto masks = environment.find("SLURM_PROLOG_CPU_MASK");
  return masks == environment.end() ? Ok{} : ApplyPrologMask(masks->second, local);
}

void RunTaskEpilogs(const pb::NodeHooks& hooks, const std::string& own, Environment environment) {
  std::vector<std::string> programs = SitePrograms(hooks.task_epilogs());
  if (!own.empty()) programs.insert(programs.begin(), own);
  HookRun run{.environment = std::move(environment)};
  run.environment["SLURM_SCRIPT_CONTEXT"] = "epilog_task";
  for (const std::string& program : programs) std::ignore = RunHook(program, run);
}

}  // namespace sluice
