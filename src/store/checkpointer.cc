#include "store/checkpointer.h"

namespace sluice {
namespace {

void CopyLog(const std::string& path) {
  Database database(path, Database::Access::kCopyLog);
  database.RunScript("PRAGMA synchronous = FULL; PRAGMA wal_checkpoint");
  database.SyncFile();  // SQLite does so only if nothing has been committed meanwhile.
}

}  // namespace

Checkpointer::Checkpointer(std::string path, Database& writer) : path_(std::move(path)), writer_(writer) {
  writer_.LeaveCheckpointsToCaller();
}

void Checkpointer::BeginRound(int pages) {
  pages_when_begun_ = writer_.pages_in_log();
  pages_in_round_ = pages;
  copying_ = std::async(std::launch::async, CopyLog, path_);
}

// Readers that overlap each other would keep the log from ever starting over, so once it is long they are waited for.
void Checkpointer::Finish(int pages) {
  constexpr std::chrono::milliseconds kPatienceForReaders{20};
  writer_.Checkpoint(pages >= 2 * kPagesInTheLog ? kPatienceForReaders : std::chrono::milliseconds{0});
}

// A copy begins only just after a commit, when the log cannot start over. Before 3.51.3, SQLite may lose pages if it
// does so while another connection begins a checkpoint.
void Checkpointer::AfterCommit() {
  constexpr int kFewPages = 500;
  const int pages = writer_.pages_in_log();
  try {
    if (!copying_.valid()) {
      // A reader may have kept the log from starting over, and would most likely do so again at once.
      if (pages < pages_when_copied_) pages_when_copied_ = 0;
      if (pages >= std::max(kPagesInTheLog, pages_when_copied_ + kPagesInTheLog / 8))
        BeginRound(pages - pages_when_copied_);
    } else if (copying_.wait_for(std::chrono::seconds{0}) == std::future_status::ready) {
      copying_ = {};
      // Rounds that do not shrink would never end.
      if (const int left = pages - pages_when_begun_; left > kFewPages && left < pages_in_round_ / 2)
        return BeginRound(left);
      pages_when_copied_ = pages;
      if (pages >= pages_when_begun_) Finish(pages);
    }
  } catch (const std::runtime_error&) {  // The commit stands all the same.
  }
}

}  // namespace sluice
