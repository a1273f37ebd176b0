#include <fmt/format.h>

#include "cli/clusters.h"
#include "cli/json_output.h"
#include "cli/scontrol/actions.h"
#include "model/text.h"
#include "model/usage.h"
#include "model/version.h"
#include "os/command_line.h"

namespace sluice {
namespace {

struct Keyword {
  std::string_view name;
  std::size_t shortest;
  int (*act)(const ScontrolOptions& options, Words words);
  std::string_view arguments;
  std::string_view help;
};

int Version(const ScontrolOptions& /*options*/, Words /*words*/) {
  Print(fmt::format("slurm {}\n", kSlurmVersion));
  return 0;
}

constexpr Keyword kKeywords[] = {
    {"create", 2, Create, "NodeName=NODES|PartitionName=NAME|ReservationName=NAME KEY=VALUE...",
     "Add one, with these settings."},
    {"delete", 3, Delete, "NodeName=NODES|PartitionName=NAME|ReservationName=NAME", "Remove one that no job uses."},
    {"hold", 4, Hold, "JOBS", "Keep jobs from starting. JOBS is ids, or JobName=NAME."},
    {"ping", 3, Ping, "", "Say which controllers answer. With --details, which of them leads."},
    {"reconfigure", 3, Reconfigure, "", "Read slurm.conf anew. A bad file changes nothing."},
    {"release", 3, Release, "JOBS", "Let held jobs start."},
    {"requeue", 3, Requeue, "JOBS", "Run jobs again from the start."},
    {"requeuehold", 8, RequeueAndHold, "JOBS", "The same, once they are released."},
    {"resume", 4, Resume, "JOBS", "Let suspended jobs go on."},
    {"show", 3, Show, "job|step|node|partition|reservation|licenses|topology|config|hostnames [NAME]",
     "Print all of them, or one."},
    {"suspend", 2, Suspend, "JOBS", "Stop running jobs where they are, and lend their cores to others."},
    {"takeover", 3, TakeOver, "[NUMBER]", "Make that controller the leader: 1 is the second, and the usual."},
    {"token", 3, MakeToken, "[username=NAME] [lifespan=SECONDS]",
     "Print a token for the REST API, good for 1800 seconds."},
    {"uhold", 2, UserHold, "JOBS", "Hold jobs in a way that their owner can undo."},
    {"update", 2, Update, "JobId=JOBS|NodeName=NODES|PartitionName=NAME|ReservationName=NAME KEY=VALUE...",
     "Change one."},
    {"version", 4, Version, "", "Print the version."},
    {"write", 3, Write, "batch_script JOB [FILE]", "Save a job's script; - prints it."},
};

constexpr std::string_view kUnsupported =
    "cancel_reboot,completing,getent,listjobs,listpids,liststeps,notify,pidinfo,power,reboot,"
    "setdebug,setdebugflags,shutdown,top,wait_job";

}  // namespace

int RunScontrol(Words words) {
  std::string usage =
      "Usage: scontrol [OPTION...] COMMAND\n\nShows and changes jobs, nodes, partitions and reservations.\n\nCommands:";
  for (const Keyword& keyword : kKeywords)
    usage += FormatUsageEntry(fmt::format("{} {}", keyword.name, keyword.arguments), keyword.help);
  ScontrolOptions options;
  std::string cluster;
  const auto operands = ReadCommandLine(
      {.usage = usage,
       .options = {{{"all", 'a', "", "Show hidden partitions and their jobs.", "SCONTROL_ALL"}, &options.all},
                   ClustersOption(cluster),
                   {{"details", 'd', "", "Show more: a job's cores, GPUs, peak memory and hints."}, &options.details},
                   Ignored({"hide"}),
                   JsonOption(options.json),
                   Ignored({"local"}),
                   {{"oneliner", 'o', "", "Print each record on one line."}, &options.one_line},
                   {{"quiet", 'Q', "", "Print no remarks."}, &options.quiet},
                   Ignored({"verbose", 'v'}),
                   YamlOption()}},
      words);
  if (!operands) return Fail(operands.error());
  if (operands->empty()) return Fail({"no command is given", "scontrol --help lists them; there is no prompt"});

  const std::string& name = operands->front();
  for (const Keyword& keyword : kKeywords) {
    if (!Abbreviates(name, keyword.name, keyword.shortest)) continue;
    if (operands->size() > 1 || keyword.arguments.empty() || keyword.arguments.starts_with('['))
      return keyword.act(options, Words(*operands).subspan(1));
    return Complain({fmt::format("too few arguments for keyword:{}", name),
                     fmt::format("write {} {}", keyword.name, keyword.arguments)});
  }
  const bool is_slurms =
      std::ranges::any_of(Split(kUnsupported, ','), [&](std::string_view word) { return Abbreviates(name, word, 3); });
  return Complain({is_slurms ? fmt::format("scontrol {} is not supported", name) : "invalid keyword: " + Excerpt(name),
                   "scontrol --help lists the commands"});
}

}  // namespace sluice
