#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/job_filter.h"
#include "cli/steps/reach.h"
#include "cli/steps/session.h"
#include "cli/steps/task_exits.h"
#include "model/step.h"
#include "model/text.h"
#include "os/command_line.h"

namespace sluice {
namespace {

void PrintLayout(const pb::Step& step) {
  Print(fmt::format("Job step layout:\n\t{} tasks, {} nodes ({})\n\n", step.tasks(), step.shares_size(),
                    step.node_list()));
  for (int node = 0; node < step.shares_size(); ++node) {
    const pb::StepShare& held = step.shares(node);
    Print(fmt::format("\tNode {} ({}), {} task(s): {}\n", node, held.share().node(), held.ranks_size(),
                      Join(held.ranks(), " ")));
  }
}

Option::Handler RankInto(std::optional<std::uint32_t>& rank) {
  return [&rank](const std::string& text) -> Status {
    rank = ParseNumber<std::uint32_t>(text);
    return rank ? Status() : Error{fmt::format("'{}' is not a task's rank", Excerpt(text))};
  };
}

Result<int> Attach(Words words) {
  SessionOptions session{.input = STDIN_FILENO};
  bool layout = false;
  const std::vector<Option> options = {
      {{"error-filter", 0, "RANK", "Show only this task's standard error."}, RankInto(session.only_errors_of)},
      Unsupported({"input-filter", 0, "RANK"}),
      {{"label", 'l', "", "Start each line with its task's rank."}, &session.label},
      {{"layout", 0, "", "Print which tasks run on which node, and do not attach."}, &layout},
      {{"output-filter", 0, "RANK", "Show only this task's output."}, RankInto(session.only_output_of)},
      {{"pty", 0, "", "Share the terminal of a step that was started with --pty."}, &session.terminal},
      {{"quiet", 'Q', "", "Print only errors."}, &session.quiet},
      Ignored({"verbose", 'v'})};
  const auto operands = TRY(ReadCommandLine(
      {"Usage: sattach [OPTION...] JOB.STEP\nJoins the streams of a running step. Ctrl-C leaves it running.", options},
      words));
  if (operands.size() != 1) return Error{"one step must be named", "write JOB.STEP, as squeue -s lists them"};
  const OrRefusal<pb::StepId> id = FindStepId(operands.front());
  if (!id) return ToError(id.error());
  session.terminal &= isatty(STDIN_FILENO) != 0;

  auto link = ReachStep(*id, pb::StepCredential::ATTACH);
  if (!link) return Error{"Could not get job step info: " + link.error().message, link.error().hint};
  if (!layout) return ShellStatus(FollowStep(**link, session, CatchSignals()));
  PrintLayout((*link)->step());
  return 0;
}

}  // namespace

int RunSattach(Words words) {
  const Result<int> status = Attach(words);
  return status ? *status : Fail(status.error());
}

}  // namespace sluice
