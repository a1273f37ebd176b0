#include "store/gathering_vfs.h"

#include <sqlite3.h>

#include <memory>
#include <string>

#include "model/limits.h"

namespace sluice {
namespace {

constexpr std::size_t kMostGathered = 120 * kKiB;  // SQLite's own file system cannot write 128 KiB at once.

sqlite3_vfs& PlainVfs() {
  static sqlite3_vfs* const plain = sqlite3_vfs_find(nullptr);
  return *plain;
}

// What SQLite takes for a log's methods is the first member of this.
struct GatheredLog {
  static GatheredLog& Of(sqlite3_file* file) {
    return *reinterpret_cast<GatheredLog*>(const_cast<sqlite3_io_methods*>(file->pMethods));
  }

  sqlite3_io_methods methods;
  const sqlite3_io_methods* plain;
  sqlite3_int64 offset = 0;
  std::string bytes = {};
};

int WriteOut(sqlite3_file* file) {
  GatheredLog& log = GatheredLog::Of(file);
  if (log.bytes.empty()) return SQLITE_OK;
  const int code = log.plain->xWrite(file, log.bytes.data(), static_cast<int>(log.bytes.size()), log.offset);
  log.bytes.clear();
  return code;
}

int Gather(sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
  GatheredLog& log = GatheredLog::Of(file);
  const auto length = static_cast<std::size_t>(size);
  if (offset != log.offset + std::ssize(log.bytes) || log.bytes.size() + length > kMostGathered) {
    if (const int code = WriteOut(file); code != SQLITE_OK) return code;
  }
  if (log.bytes.empty()) log.offset = offset;
  log.bytes.append(static_cast<const char*>(data), length);
  return SQLITE_OK;
}

// The plain method, once all that has gathered is in the file.
template <auto Method, class... Arguments>
int AfterWriteOut(sqlite3_file* file, Arguments... arguments) {
  const int code = WriteOut(file);
  return code != SQLITE_OK ? code : (GatheredLog::Of(file).plain->*Method)(file, arguments...);
}

// What has not been synced is of no commit.
int CloseLog(sqlite3_file* file) {
  const std::unique_ptr<GatheredLog> log(&GatheredLog::Of(file));
  file->pMethods = log->plain;
  return log->plain->xClose(file);
}

int OpenFile(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* granted) {
  const int code = PlainVfs().xOpen(&PlainVfs(), name, file, flags, granted);
  if (code != SQLITE_OK || (flags & SQLITE_OPEN_WAL) == 0) return code;
  auto* log = new GatheredLog{*file->pMethods, file->pMethods};
  log->methods.xWrite = Gather;
  log->methods.xRead = AfterWriteOut<&sqlite3_io_methods::xRead>;
  log->methods.xSync = AfterWriteOut<&sqlite3_io_methods::xSync>;
  log->methods.xTruncate = AfterWriteOut<&sqlite3_io_methods::xTruncate>;
  log->methods.xFileSize = AfterWriteOut<&sqlite3_io_methods::xFileSize>;
  log->methods.xClose = CloseLog;
  file->pMethods = &log->methods;
  return SQLITE_OK;
}

}  // namespace

const char* GatheringVfs() {
  static const sqlite3_vfs* const kRegistered = [] {
    auto* vfs = new sqlite3_vfs(PlainVfs());
    vfs->zName = "gathering";
    vfs->xOpen = OpenFile;
    sqlite3_vfs_register(vfs, 0);
    return vfs;
  }();
  return kRegistered->zName;
}

}  // namespace sluice
