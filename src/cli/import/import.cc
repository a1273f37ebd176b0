#include <fmt/format.h>

#include "cli/commands.h"
#include "cli/import/parts.h"
#include "os/command_line.h"
#include "os/files.h"

namespace sluice {
namespace {

constexpr std::string_view kImportUsage = R"(Usage: sluice import [OPTION...] [FOLDER]
Carries a Slurm cluster's accounts, usage, reservations, history and waiting jobs over to the running controller.
sluice-export writes the FOLDER. The options name files in the place of those there.
It may be repeated, also with a later export: nothing is counted twice.
It exits with 2 if something could not be carried.)";

constexpr int kSomeLeftOut = 2;

constexpr std::pair<const char*, std::string SlurmExport::*> kExportedFiles[] = {
    {"config", &SlurmExport::config},
    {"qos", &SlurmExport::qos},
    {"accounts", &SlurmExport::accounts},
    {"usage", &SlurmExport::usage},
    {"usage-time", &SlurmExport::usage_time},
    {"qos-usage", &SlurmExport::qos_usage},
    {"reservations", &SlurmExport::reservations},
    {"history", &SlurmExport::history},
    {"jobs", &SlurmExport::jobs},
    {"owners", &SlurmExport::owners}};

Status FindExportedFiles(SlurmExport& files) {
  if (Exists(files.folder + "/unfinished"))
    return Error{"sluice-export did not finish " + files.folder, "export it anew"};
  bool has_any = false;
  for (const auto& [name, member] : kExportedFiles) {
    const std::string path = fmt::format("{}/{}", files.folder, name);
    if ((files.*member).empty() && !files.folder.empty() && Exists(path)) files.*member = path;
    has_any |= !(files.*member).empty();
  }
  if (has_any) return Ok{};
  return Error{files.folder.empty() ? "nothing is named to import" : files.folder + " holds no export",
               "on Slurm's controller, run: sluice-export FOLDER"};
}

// First, so that no job that is submitted meanwhile takes an id of Slurm's.
Status ImportNextId(const SlurmExport& files, Carrier& carrier) {
  const std::string text = files.config.empty() ? "" : TRY(ReadFile(files.config, kMaxConfigBytes));
  for (const std::string_view line : Split(text, '\n')) {
    const auto [key, value] = Cut(line, '=');
    const std::optional<std::uint32_t> next =
        Trim(key) == "NEXT_JOB_ID" ? ParseNumber<std::uint32_t>(Trim(value.value_or(""))) : std::nullopt;
    if (!next || *next == 0) continue;
    carrier.piece().set_last_job_id(*next - 1);
    carrier.Remark(fmt::format("New jobs get ids from {} on, or from the last one here if that is higher.", *next));
  }
  return carrier.Send();
}

Status ImportAll(const SlurmExport& files, Carrier& carrier) {
  TRY(ImportNextId(files, carrier));
  Draft draft(TRY(AskForDirectory()));
  TRY(ImportDirectory(files, draft, carrier));
  TRY(ImportUsage(files, draft, carrier));
  Rehearsed rehearsed;
  rehearsed.reservations = TRY(ImportReservations(files, carrier));
  rehearsed.jobs = TRY(ImportHistory(files, carrier));
  return ImportQueue(files, std::move(rehearsed), carrier);
}

}  // namespace

int RunImport(Words words) {
  SlurmExport files;
  bool dry_run = false;
  const auto folders = ReadCommandLine(
      {.usage = kImportUsage,
       .options = {{{"dry-run", 'n', "", "Say what would be carried, and change nothing."}, &dry_run},
                   {{"accounts", 0, "FILE", "What `sacctmgr dump` wrote."}, &files.accounts},
                   {{"qos", 0, "FILE", "What `sacctmgr show qos` printed."}, &files.qos},
                   {{"shares", 0, "FILE", "What `sshare -a` printed."}, &files.usage},
                   {{"reservations", 0, "FILE", "What `scontrol show reservation` printed."}, &files.reservations},
                   {{"history", 0, "FILE", "What `sacct -a` printed."}, &files.history}},
       .speaks_as_slurm = false},
      words);
  if (!folders) return Fail(folders.error());
  if (folders->size() > 1) return Fail({"import takes one folder"});
  if (!folders->empty()) files.folder = folders->front();
  if (const Status found = FindExportedFiles(files); !found) return Fail(found.error());

  Carrier carrier(dry_run);
  const Status done = ImportAll(files, carrier);
  if (done || carrier.has_begun()) Print(carrier.Summary());
  std::fflush(stdout);
  if (!done) return Fail({std::string(Trim(done.error().message)), done.error().hint});
  if (dry_run) Print("This was a dry run: nothing has changed.\n");
  return carrier.is_whole() ? 0 : kSomeLeftOut;
}

}  // namespace sluice
