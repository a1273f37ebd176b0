// One program for every command, chosen by the name that it is called by, or else by its first word.
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <vector>

#include "cli/commands.h"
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
    {"import", RunImport, "Carry accounts, usage, history and waiting jobs over from Slurm."},
    {"backup", RunBackup, "Copy the store of a running controller."},
    {"why", RunWhy, "Say why a job waits, or what ended it."},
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

int Dispatch(Words words) {
  if (const Command* command = FindCommand(program_invocation_short_name)) return command->run(words);
  if (const Command* command = words.empty() ? nullptr : FindCommand(words.front()))
    return command->run(words.subspan(1));

  std::string usage = "Usage: sluice COMMAND [OPTION...]\n\nCommands, each with its own --help:";
  std::vector<std::string_view> names;
  for (const Command& command : kCommands) {
    names.push_back(command.name);
    if (!command.summary.empty()) usage += fmt::format("\n  {:12}{}", command.name, command.summary);
  }
  const auto operands = ReadCommandLine({.usage = usage, .speaks_as_slurm = false}, words.first(words.empty() ? 0 : 1));
  if (!operands) return Fail(operands.error());
  if (operands->empty()) return Fail({"no command is named", "sluice --help lists them"});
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
