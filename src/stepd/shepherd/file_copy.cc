#include "stepd/shepherd/file_copy.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <array>

#include "model/limits.h"
#include "os/files.h"

namespace sluice {
namespace {

Status Fill(const Fd& file, const pb::FileCopy& copy) {
  std::array<char, 64 * kKiB> buffer;
  std::uint64_t size = 0;
  for (ssize_t got = 0; (got = read(STDIN_FILENO, buffer.data(), buffer.size())) > 0;
       size += static_cast<std::uint64_t>(got)) {
    TRY(WriteAll(file.get(), {buffer.data(), static_cast<std::size_t>(got)}));
  }
  if (size != copy.size()) return Error{"the file changed, or the copy was cut short"};
  const timespec time{.tv_sec = copy.modified_time(), .tv_nsec = copy.has_modified_time() ? 0 : UTIME_OMIT};
  if (fchmod(file.get(), copy.mode() & 0777) != 0 || futimens(file.get(), std::array{time, time}.data()) != 0)
    return SystemError("cannot set its mode");
  return Ok{};
}

}  // namespace

Status SaveInput(const pb::FileCopy& copy, const std::string& path) {
  if (!copy.replace() && Exists(path)) return Error{path + " exists; --force replaces it"};
  std::string draft = FolderOf(path) + "/.sbcast-XXXXXX";
  const Fd file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) return SystemError(path);
  Status saved = Fill(file, copy);
  if (!saved) saved.error().message.insert(0, path + ": ");
  if (saved && rename(draft.c_str(), path.c_str()) != 0) saved = SystemError(path);
  if (!saved) unlink(draft.c_str());
  return saved;
}

}  // namespace sluice
