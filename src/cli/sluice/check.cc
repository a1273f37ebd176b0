#include <fmt/format.h>

#include "cli/commands.h"
#include "config/load.h"
#include "os/command_line.h"

namespace sluice {

int RunCheck(Words words) {
  const auto files = ReadCommandLine(
      {.usage = "Usage: sluice check FILE\n"
                "Loads a slurm.conf, with the gres.conf, cgroup.conf and topology.conf beside it, and lists each key\n"
                "that has no effect. It starts and contacts nothing.",
       .speaks_as_slurm = false},
      words);
  if (!files) return Fail(files.error());
  if (files->size() != 1) return Fail({"check takes one file", "write: sluice check /etc/slurm/slurm.conf"});
  const Result<Config> config = LoadConfig(files->front());
  if (!config) return Fail(config.error());
  for (const Notice& notice : config->notices) Print(FormatNotice(notice) + "\n");
  Print(fmt::format("nodes={} partitions={}\n", config->nodes.size(), config->partitions.size()));
  return 0;
}

}  // namespace sluice
