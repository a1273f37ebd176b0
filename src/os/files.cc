#include "os/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include <array>
#include <climits>
#include <tuple>

#include "model/text.h"

namespace sluice {
namespace {

template <class T>
Result<T> About(const std::string& path, Result<T> result) {
  if (!result) result.error().message.insert(0, path + ": ");
  return result;
}

}  // namespace

Result<std::string> ReadFile(const std::string& path, std::size_t limit) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return SystemError(path);
  return About(path, ReadAll(file.get(), limit));
}

Status WriteToFile(const std::string& path, std::string_view bytes) {
  const Fd file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file) return SystemError(path);
  return About(path, WriteAll(file.get(), bytes));
}

Status ReplaceFile(const std::string& path, std::string_view bytes, mode_t mode, Flush flush) {
  const std::string draft = path + ".new";
  const Fd file(open(draft.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, mode));
  if (!file) return SystemError(draft);
  TRY(About(draft, WriteAll(file.get(), bytes)));
  if (flush == Flush::kYes && fsync(file.get()) != 0) return SystemError(draft);
  if (rename(draft.c_str(), path.c_str()) != 0) return SystemError(path);
  if (flush == Flush::kYes) {
    const Fd folder(open(FolderOf(path).c_str(), O_RDONLY | O_CLOEXEC));
    if (!folder || fsync(folder.get()) != 0) return SystemError(FolderOf(path));
  }
  return Ok{};
}

bool Exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

Status MakeFolders(const std::string& path, mode_t mode) {
  const auto made = [&] { return mkdir(path.c_str(), mode) == 0 || errno == EEXIST; };
  if (made()) return Ok{};
  if (errno == ENOENT && FolderOf(path) != path) {
    TRY(MakeFolders(FolderOf(path), 0777));
    if (made()) return Ok{};
  }
  return SystemError("cannot make the folder " + path);
}

Result<Fd> OpenOutput(const std::string& path, bool append) {
  // Always O_APPEND, so that nothing overwrites a line that another process adds.
  const int flags = O_WRONLY | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC | (append ? 0 : O_TRUNC);
  Fd file(open(path.c_str(), flags, 0666));
  if (!file && errno == ENOENT) {
    if (const Status made = MakeFolders(FolderOf(path), 0777); !made) {
      return Error{fmt::format("cannot open the output file {}: {}", path, made.error().message)};
    }
    file = Fd(open(path.c_str(), flags, 0666));
  }
  if (!file) return SystemError("cannot open the output file " + path);
  return file;
}

std::vector<std::string> ListFolder(const std::string& path) {
  std::vector<std::string> names;
  if (DIR* folder = opendir(path.c_str())) {
    while (const dirent* entry = readdir(folder)) {
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names.emplace_back(name);
    }
    closedir(folder);
  }
  return names;
}

std::string FolderOf(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  if (slash == std::string_view::npos) return ".";
  return std::string(path.substr(0, std::max<std::size_t>(slash, 1)));
}

std::string AbsolutePath(std::string_view path) {
  std::string absolute;
  if (!path.starts_with('/')) {
    std::array<char, PATH_MAX> here{};
    if (getcwd(here.data(), here.size()) == nullptr) return std::string(path);
    absolute = here.data();
  }
  if (absolute == "/") absolute.clear();
  // ".." is kept, since the folder before it may be a link.
  for (const std::string_view part : Split(path, '/')) {
    if (!part.empty() && part != ".") absolute.append("/").append(part);
  }
  return absolute.empty() ? "/" : absolute;
}

bool IsOnNetworkFilesystem(const std::string& path) {
  constexpr long kLustre = 0x0BD00BD0;
  constexpr long kGpfs = 0x47504653;
  constexpr long kBeeGfs = 0x19830326;
  constexpr long kShared[] = {
      NFS_SUPER_MAGIC, CIFS_SUPER_MAGIC, SMB2_SUPER_MAGIC, CEPH_SUPER_MAGIC, AFS_SUPER_MAGIC, kLustre, kGpfs, kBeeGfs};
  struct statfs filesystem {};
  return statfs(path.c_str(), &filesystem) == 0 && Contains(kShared, filesystem.f_type);
}

Result<Fd> LockPidFile(const std::string& path) {
  Fd file(open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (!file) return SystemError(path);
  struct flock lock {};
  lock.l_type = F_WRLCK;
  if (fcntl(file.get(), F_SETLK, &lock) != 0) {
    return Error{
        fmt::format("{} is held by process {}, which is still running", path, PidFileHolder(path).value_or(0))};
  }
  // The text is only for people, so a full disk does not stop the daemon here.
  if (ftruncate(file.get(), 0) == 0) std::ignore = WriteAll(file.get(), fmt::format("{}\n", getpid()));
  return file;
}

std::optional<pid_t> PidFileHolder(const std::string& path) {
  const Fd file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  struct flock lock {};
  lock.l_type = F_WRLCK;
  if (!file || fcntl(file.get(), F_GETLK, &lock) != 0 || lock.l_type == F_UNLCK || lock.l_pid <= 0) return std::nullopt;
  return lock.l_pid;
}

}  // namespace sluice
