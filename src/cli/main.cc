// One program for every command, chosen by the name that it is called by, or else by its first word.
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "cli/commands.h"
#include "cli/completion/complete.h"
#include "model/limits.h"
#include "model/text.h"
#include "os/command_line.h"
#include "os/fd.h"

namespace sluice {
namespace {

struct Command {
  std::string_view name;
  int (*run)(Words words);
  std::string_view summary = {};  // Only for those that are Sluice's own.
};

constexpr Command kCommands[] = {
    {"up", RunUp, "Start a cluster on this machine."},
    {"down", RunDown, "Stop it, and keep its state."},
    {"check", RunCheck, "Say how a slurm.conf or a job script would be read."},
    {"token", RunToken, "Make a token with which nodes join the cluster."},
    {"revoke", RunRevoke, "Shut nodes out, until they join with a new token."},
    {"import", RunImport, "Carry accounts, usage, history and waiting jobs over from Slurm."},
    {"backup", RunBackup, "Copy the store of a running controller."},
    {"switch", RunNameSwitch, "Give the names sbatch, squeue and the rest to Sluice, or back to Slurm."},
    {"why", RunWhy, "Say why a job waits, or what ended it."},
    {"wait", RunWait, "Wait until jobs have ended."},
    {"events", RunEvents, "Print what happens to jobs, as it happens."},
    {"top", RunTop, "Show the cluster at a glance, in the terminal."},
    {"dashboard", RunDashboard, "Print a link that signs you in to the dashboard."},
    {"simulate", RunSimulate, "Try a scheduling policy on a trace, or on the cluster's history."},
    {"balance", RunBalance, "Show what is left of your accounts' budgets."},
    {"efficiency", RunEfficiency, "Show who leaves the most of their allocations unused."},
    {"sacct", RunSacct},
    {"sacctmgr", RunSacctmgr},
    {"salloc", RunSalloc},
    {"sattach", RunSattach},
    {"sbatch", RunSbatch},
    {"sbcast", RunSbcast},
    {"scancel", RunScancel},
    {"scontrol", RunScontrol},
    {"sdiag", RunSdiag},
    {"seff", RunSeff},
    {"sinfo", RunSinfo},
    {"sprio", RunSprio},
    {"squeue", RunSqueue},
    {"sreport", RunSreport},
    {"srun", RunSrun},
    {"sshare", RunSshare},
    {"sstat", RunSstat},
};

const Command* FindCommand(std::string_view name) {
  const Command* command = std::ranges::find(kCommands, name, &Command::name);
  return command == std::end(kCommands) ? nullptr : command;
}

std::string Usage() {
  std::string usage =
      "Usage: sluice COMMAND [OPTION...]\nRuns a command of Sluice, a workload manager that takes the place of "
      "Slurm.\n\n"
      "Commands, each with its own --help and a manual page such as sluice-up:";
  std::string slurms = "\n\nSlurm's commands, which also run by their own names:";
  constexpr int kOnALine = 6;
  for (int count = 0; const Command& command : kCommands) {
    if (!command.summary.empty()) {
      usage += fmt::format("\n  {:12}{}", command.name, command.summary);
    } else {
      if (count++ % kOnALine == 0) slurms.replace(slurms.find_last_not_of(' ') + 1, std::string::npos, "\n  ");
      slurms += fmt::format("{:12}", command.name);
    }
  }
  return usage + slurms.substr(0, slurms.find_last_not_of(' ') + 1);
}

// The build makes its links and manual pages from this list.
int ListCommands() {
  for (const Command& command : kCommands)
    Print(fmt::format("{}{}\n", command.summary.empty() ? "" : "sluice ", command.name));
  return 0;
}

// So that a script's --help, on standard input, can be made a manual page too.
int FormatHelp() {
  const Result<std::string> usage = ReadAll(STDIN_FILENO, kMiB);
  if (!usage) return Fail(usage.error());
  ShowHelp({.usage = *usage});
  return 0;
}

int Dispatch(Words words);

int CompleteLine(Words words) {
  if (words.size() != 2) return Fail({"--complete takes a command line, and the end of it that is to be replaced"});
  Complete(words[0], words[1], [](std::string_view name) {
    const std::vector<std::string> help = {"--help"};
    if (const Command* command = FindCommand(name)) command->run(help);
    if (name == "sluice") Dispatch(help);
  });
  return 0;
}

int Dispatch(Words words) {
  if (const Command* command = FindCommand(program_invocation_short_name)) return command->run(words);
  if (const Command* command = words.empty() ? nullptr : FindCommand(words.front()))
    return command->run(words.subspan(1));

  bool list = false;
  bool complete = false;
  bool format_help = false;
  const auto operands =
      ReadCommandLine({.usage = Usage(),
                       .options = {{{"commands", 0, "", "List every command, as it is typed."}, &list},
                                   {{"complete"}, &complete},
                                   {{"format-help"}, &format_help}},
                       .speaks_as_slurm = false},
                      words.first(words.empty() ? 0 : 1));
  if (!operands) return Fail(operands.error());
  if (list) return ListCommands();
  if (complete) return CompleteLine(words.subspan(1));
  if (format_help) return FormatHelp();
  if (operands->empty()) return Fail({"no command is named", "sluice --help lists them"});
  std::vector<std::string_view> names;
  for (const Command& command : kCommands) names.push_back(command.name);
  const auto nearest = Nearest(operands->front(), names);
  return Fail({"there is no command " + Excerpt(operands->front()),
               nearest ? fmt::format("did you mean {}?", *nearest) : "sluice --help lists them"});
}

}  // namespace
}  // namespace sluice

int main(int argc, char** argv) {
  sluice::FillStandardStreams();
  static char buffer[1 << 16];  // All that a pipe holds, so that a long listing wakes its reader seldom.
  if (isatty(STDOUT_FILENO) == 0) std::setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
  const int status = sluice::Dispatch(std::vector<std::string>(argv + std::min(argc, 1), argv + argc));
  if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return status;
  return sluice::Fail({"cannot write to standard output"});
}
