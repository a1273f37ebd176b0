#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "cli/client.h"
#include "cli/commands.h"
#include "cli/listing/progress_bar.h"
#include "os/files.h"

namespace sluice {
namespace {

constexpr std::string_view kBackupUsage = R"(Usage: sluice backup FILE
Copies the store of the running controller, as it is at one moment, and holds nothing up.
The copy has the cluster's key and every job's environment, so only you can read it.
To go back to it, stop the controller and run: sluice-ctld --restore FILE)";

Result<std::uint64_t> FetchStore(const Fd& file) {
  pb::Request request;
  request.mutable_back_up();
  ProgressBar bar("Copying", 1000);
  Status written = Ok{};
  std::uint64_t bytes = 0;
  const auto take = [&](const Replies& page) {
    const pb::BackupPiece& piece = page.pages.front()->backup();
    if (written) written = WriteAll(file.get(), piece.data());
    bar.Show((bytes += piece.data().size()) * 1000 / std::max<std::uint64_t>(piece.total_bytes(), 1));
  };
  if (const OrRefusal<> heard = AskPageByPage(request, take, {.to_answer = std::chrono::seconds{0}}); !heard)
    return ToError(heard.error());
  TRY(written);
  if (fsync(file.get()) != 0) return SystemError("cannot write the copy");
  return bytes;
}

Status BackUp(Words words) {
  const std::vector<std::string> files = TRY(ReadCommandLine({.usage = kBackupUsage, .speaks_as_slurm = false}, words));
  if (files.size() != 1) return Error{"backup takes one file", "write: sluice backup /root/sluice.db"};
  const std::string path = AbsolutePath(files.front());
  if (struct stat old{}; lstat(path.c_str(), &old) == 0 && !S_ISREG(old.st_mode))
    return Error{path + " is not a plain file", "name the file that the copy is to be"};
  if (Exists(path + "-wal")) return Error{path + " is a store that is in use", "name another file"};
  // An earlier backup of that name stays until this one is whole.
  std::string partial = path + ".XXXXXX";
  const Fd file(mkostemp(partial.data(), O_CLOEXEC));
  if (!file) return SystemError("cannot write in " + FolderOf(path));
  Result<std::uint64_t> bytes = FetchStore(file);
  if (bytes && rename(partial.c_str(), path.c_str()) != 0) bytes = SystemError(path);
  if (!bytes) {
    unlink(partial.c_str());
    return bytes.error();
  }
  fsync(Fd(open(FolderOf(path).c_str(), O_RDONLY | O_CLOEXEC)).get());
  Print(fmt::format("Wrote {} ({} bytes).\n", files.front(), *bytes));
  return Ok{};
}

}  // namespace

int RunBackup(Words words) {
  const Status outcome = BackUp(words);
  return outcome ? 0 : Fail(outcome.error());
}

}  // namespace sluice
