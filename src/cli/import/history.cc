// The jobs that have ended, from sacct.
#include <fmt/format.h>

#include <filesystem>

#include "cli/import/parts.h"
#include "cli/import/past_job.h"
#include "cli/listing/progress_bar.h"
#include "model/family.h"

namespace sluice {
namespace {

class HistoryImport {
 public:
  explicit HistoryImport(Carrier& carrier) : carrier_(carrier) {}

  Status Read(const PrintedTable::Row& row) {
    const std::string label(row["JobID,JobIDRaw"]);
    const Halves id = Cut(label, '.');
    if (!id.after) TRY(Finish());
    if (!row.fault.empty()) {
      carrier_.LeaveOut(fmt::format("history:{}", row.line), row.fault);
    } else if (id.after) {
      const bool is_of_this_job = job_ && id.before == label_ && job_->job().has_allocation();
      if (const Status added = is_of_this_job ? AddPastStep(row, *job_) : Ok{}; !added)
        carrier_.LeaveOut("step " + label, added.error().message);
    } else if (const Result<std::optional<pb::Job>> job = ReadPastJob(row); !job) {
      carrier_.LeaveOut("job " + label, job.error().message);
    } else if (*job) {
      *job_.emplace().mutable_job() = **job;
      label_ = label;
    } else if (row["State"] != "PENDING") {
      carrier_.LeaveOut("job " + label, "it is still running in Slurm; import again when it has ended");
    }
    return Ok{};
  }

  // Queues the job whose steps have been gathering.
  Status Finish() {
    if (!job_) return Ok{};
    pb::Import& piece = carrier_.piece();
    const pb::Job& job = (*piece.add_past() = *std::exchange(job_, std::nullopt)).job();
    piece.set_last_job_id(std::max(piece.last_job_id(), job.id()));
    if (job.has_allocation() && job.allocation().start_time() < earliest_)
      piece.set_history_since(earliest_ = job.allocation().start_time());
    if (carrier_.dry_run()) ids.insert({job.id(), FamilyIdOf(job).value()});
    return carrier_.Queue("job " + label_);
  }

  std::set<std::uint32_t> ids;

 private:
  Carrier& carrier_;
  std::optional<pb::PastJob> job_;
  std::string label_;
  std::int64_t earliest_ = std::numeric_limits<std::int64_t>::max();
};

}  // namespace

Result<std::set<std::uint32_t>> ImportHistory(const SlurmExport& files, Carrier& carrier) {
  HistoryImport history(carrier);
  if (files.history.empty()) return history.ids;
  carrier.Begin("Jobs that have ended");
  PrintedTable table = TRY(PrintedTable::Open(files.history));
  for (const char* column : {"JobID,JobIDRaw", "User,UID", "State", "Start", "End"}) {
    if (!table.Has(column))
      return Error{fmt::format("{} has no column {}", files.history, Cut(column, ',').before),
                   "sluice-export asks sacct for all that can be carried"};
  }
  std::error_code of_a_pipe;
  const std::uintmax_t size = std::filesystem::file_size(files.history, of_a_pipe);
  ProgressBar bar("History", size);
  while (const std::optional<PrintedTable::Row> row = TRY(table.Next())) {
    TRY(history.Read(*row));
    bar.Show(std::min<std::uintmax_t>(table.bytes_read(), size));
  }
  TRY(history.Finish());
  TRY(carrier.Send());
  return std::move(history.ids);
}

}  // namespace sluice
