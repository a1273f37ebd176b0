#include "cli/submit/batch_job.h"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/submit/directives.h"
#include "cli/submit/script_text.h"
#include "cli/submit/surroundings.h"
#include "model/family.h"
#include "model/job.h"
#include "model/limits.h"
#include "model/mail_types.h"
#include "model/text.h"
#include "os/fd.h"
#include "os/files.h"
#include "os/process.h"

namespace sluice {
namespace {

struct Script {
  std::string name;
  std::string path;
  std::string text;
};

Result<Script> LoadScript(const JobOptions& options, Words operands) {
  if (options.wrap) {
    if (!operands.empty())
      return Error{"Script arguments not permitted with --wrap option", "put the whole command in quotes"};
    return Script{"wrap", "", fmt::format("#!/bin/sh\n# Made by sbatch --wrap.\n\n{}\n", *options.wrap)};
  }
  const std::string path = operands.empty() ? "" : FindScript(operands.front());
  const Result<std::string> text =
      operands.empty() ? ReadAll(STDIN_FILENO, kMaxScriptBytes) : ReadFile(path, kMaxScriptBytes);
  if (!text)
    return Error{operands.empty() ? "Unable to read the script" : "Unable to open file " + operands.front(),
                 text.error().message};
  if (operands.empty()) return Script{"sbatch", "", TRY(TidyScript(*text))};
  return Script{path.substr(path.rfind('/') + 1), AbsolutePath(path), TRY(TidyScript(*text))};
}

bool SharesOneFile(const pb::JobDetails& details) {
  const auto output_of = [&](std::uint32_t task) {
    pb::Job job;
    job.set_id(task);
    SetMembers(job, IndexSet(task));
    return StreamPathsOf(job, details).output;
  };
  return details.open_mode() != pb::JobDetails::APPEND && output_of(1) == output_of(2) && output_of(1) != "/dev/null";
}

void HintAtOutcome(const std::string& script, JobOptions& options) {
  const pb::Resources& asked = options.request.resources();
  if (asked.has_tasks() && asked.min_nodes() > asked.tasks()) {
    options.Hint(fmt::format("{0} tasks cannot use {1} nodes, so the job gets {0}", asked.tasks(), asked.min_nodes()));
  }
  if (!Exists(options.details.work_dir())) {
    options.Hint(fmt::format("there is no folder {} on this host; if the node lacks it too, the job runs in /tmp",
                             options.details.work_dir()));
  }
  const std::string_view interpreter = Trim(Cut(script, '\n').before.substr(2));
  if (!interpreter.empty() && !interpreter.starts_with('/'))
    options.Hint("line 1: the interpreter needs its full path, as in #!/bin/bash");
  if (!options.array.empty() && SharesOneFile(options.details))
    options.Hint("every task of the array will write over the one output file; put %a in its name");
  if (const std::string to = Join(SplitList(options.details.mail_user())); !to.empty() && !IsMailAddress(to))
    options.Hint(fmt::format("--mail-user={} is not an address, so any mail goes to your login", Excerpt(to)));
}

}  // namespace

OrMistake<pb::Submit> ReadBatchJob(Words words, JobOptions& options) {
  // The command line is read twice: first to find the script, and last so that it wins.
  Environment environment = CurrentEnvironment();
  TRY(ApplyEnvironment(environment, options));
  const ComponentWords line = TRY(SplitComponents(words, options));
  const Words operands = line.operands;
  pb::Submit submit;
  if (options.help || options.version) return submit;
  Script script = TRY(OrGiveUp(LoadScript(options, operands)));

  const bool wrapped = options.wrap.has_value();
  options = {.ignore_pbs = options.ignore_pbs};
  options.request.set_name(script.name);
  options.details.set_command(script.path);
  if (!operands.empty()) options.details.mutable_arguments()->Assign(operands.begin() + 1, operands.end());
  std::vector<JobOptions> components;
  while (true) {
    if (!wrapped) TRY(ApplyDirectives(script.text, script.name, options));
    TRY(ApplyEnvironment(environment, options));
    if (options.component < line.options.size()) TRY(ApplyCommandLine(line.options[options.component], options));
    if (options.arbitrary) return Mistake{{"--distribution=arbitrary is for srun"}};
    components.push_back(options);
    if ((!options.script_has_more && components.size() >= line.options.size()) ||
        std::ssize(components) > kMaxComponents)
      break;
    options = NextComponent(std::move(options));
  }
  submit = SubmitFor("sbatch " + Join(words, " "), components);
  options = std::move(components.back());
  HintAtOutcome(script.text, options);

  pb::Submission& submission = *submit.mutable_submission();
  LeaveJob(environment);
  submission.set_environment(PackEnvironment(TRY(OrGiveUp(ExportedVariables(std::move(environment), options)))));
  submission.set_script(std::move(script.text));
  *submission.mutable_details() = options.details;  // The script's paths may be given with any component.
  if (components.size() > 1) submission.mutable_details()->set_dependency(components.front().details.dependency());
  return submit;
}

}  // namespace sluice
