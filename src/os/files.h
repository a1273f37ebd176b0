#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/limits.h"
#include "os/fd.h"

namespace sluice {

Result<std::string> ReadFile(const std::string& path, std::size_t limit = kMaxReplyBytes);
// For a file that exists already, such as a cgroup's.
Status WriteToFile(const std::string& path, std::string_view bytes);

enum class Flush { kNo, kYes };
// Readers see the old contents or the new, never a part.
Status ReplaceFile(const std::string& path, std::string_view bytes, mode_t mode, Flush flush = Flush::kNo);

bool Exists(const std::string& path);
// With any missing parents. `mode` is for the last, and is subject to the umask.
Status MakeFolders(const std::string& path, mode_t mode);
// A file for a job's output, with any folders that are missing.
Result<Fd> OpenOutput(const std::string& path, bool append);
std::vector<std::string> ListFolder(const std::string& path);
std::string FolderOf(std::string_view path);
std::string AbsolutePath(std::string_view path);
bool IsOnNetworkFilesystem(const std::string& path);

// Creates `path`, writes this process's id there, and locks it for as long as the result stays open. Unlike a bare
// pid, a lock cannot outlive its process. Closing any other descriptor of the same file would drop it.
Result<Fd> LockPidFile(const std::string& path);
std::optional<pid_t> PidFileHolder(const std::string& path);

}  // namespace sluice
