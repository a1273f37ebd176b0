#include "cli/submit/batch_job.h"

#include <fmt/format.h>
#include <unistd.h>

#include "cli/submit/directives.h"
#include "cli/submit/script_text.h"
#include "cli/submit/surroundings.h"
#include "model/limits.h"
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
  if (!options.details.mail_types().empty()) options.Hint("no mail will be sent: that is not supported");
}

}  // namespace

OrMistake<pb::Submit> ReadBatchJob(Words words, JobOptions& options) {
  // The command line is read twice: first to find the script, and last so that it wins.
  Environment environment = CurrentEnvironment();
  TRY(ApplyEnvironment(environment, options));
  const Words operands = TRY(ApplyCommandLine(words, options));
  pb::Submit submit;
  if (options.help || options.version) return submit;
  Script script = TRY(OrGiveUp(LoadScript(options, operands)));

  const bool wrapped = options.wrap.has_value();
  options = {.ignore_pbs = options.ignore_pbs};
  options.request.set_name(script.name);
  if (!wrapped) TRY(ApplyDirectives(script.text, script.name, options));
  TRY(ApplyEnvironment(environment, options));
  TRY(ApplyCommandLine(words, options));

  pb::JobDetails& details = options.details;
  details.set_command(script.path);
  if (!operands.empty()) details.mutable_arguments()->Assign(operands.begin() + 1, operands.end());
  if (options.arbitrary) return Mistake{{"--distribution=arbitrary is for srun"}};
  submit = SubmitFor("sbatch " + Join(words, " "), options);
  HintAtOutcome(script.text, options);

  pb::Submission& submission = *submit.mutable_submission();
  LeaveJob(environment);
  submission.set_environment(PackEnvironment(TRY(OrGiveUp(ExportedVariables(std::move(environment), options)))));
  submission.set_script(std::move(script.text));
  *submission.mutable_details() = details;
  return submit;
}

}  // namespace sluice
