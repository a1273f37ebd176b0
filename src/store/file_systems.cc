#include "store/file_systems.h"

#include <sqlite3.h>

#include <memory>
#include <string>

#include "model/limits.h"

namespace sluice {
namespace {

sqlite3_vfs& PlainVfs() {
  static sqlite3_vfs* const plain = sqlite3_vfs_find(nullptr);
  return *plain;
}

// A file is varied by giving it methods of its own, which are the first member of this.
struct Variant {
  static Variant& Of(sqlite3_file* file) {
    return *reinterpret_cast<Variant*>(const_cast<sqlite3_io_methods*>(file->pMethods));
  }

  sqlite3_io_methods methods;
  const sqlite3_io_methods* plain;
  std::string gathered = {};
  sqlite3_int64 offset = 0;  // Of those.
  int writes = 0;
};

int WriteOut(sqlite3_file* file) {
  Variant& log = Variant::Of(file);
  if (log.gathered.empty()) return SQLITE_OK;
  const int code = log.plain->xWrite(file, log.gathered.data(), static_cast<int>(log.gathered.size()), log.offset);
  log.gathered.clear();
  return code;
}

int Gather(sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
  constexpr std::size_t kMost = 120 * kKiB;  // The plain method cannot write 128 KiB at once.
  Variant& log = Variant::Of(file);
  const auto length = static_cast<std::size_t>(size);
  if (offset != log.offset + std::ssize(log.gathered) || log.gathered.size() + length > kMost) {
    if (const int code = WriteOut(file); code != SQLITE_OK) return code;
  }
  if (log.gathered.empty()) log.offset = offset;
  log.gathered.append(static_cast<const char*>(data), length);
  return SQLITE_OK;
}

template <auto Method, class... Arguments>
int AfterWriteOut(sqlite3_file* file, Arguments... arguments) {
  const int code = WriteOut(file);
  return code != SQLITE_OK ? code : (Variant::Of(file).plain->*Method)(file, arguments...);
}

void MakeGathering(sqlite3_io_methods& methods) {
  methods.xWrite = Gather;
  methods.xRead = AfterWriteOut<&sqlite3_io_methods::xRead>;
  methods.xSync = AfterWriteOut<&sqlite3_io_methods::xSync>;
  methods.xTruncate = AfterWriteOut<&sqlite3_io_methods::xTruncate>;
  methods.xFileSize = AfterWriteOut<&sqlite3_io_methods::xFileSize>;
}

void MakePacing(sqlite3_io_methods& methods) {
  methods.xWrite = [](sqlite3_file* file, const void* data, int size, sqlite3_int64 offset) {
    constexpr int kPagesInASync = 500;
    Variant& store = Variant::Of(file);
    const int code = store.plain->xWrite(file, data, size, offset);
    const bool is_due = code == SQLITE_OK && ++store.writes % kPagesInASync == 0;
    return is_due ? store.plain->xSync(file, SQLITE_SYNC_NORMAL) : code;
  };
}

template <int Kind, void (*Vary)(sqlite3_io_methods&)>
int OpenVaried(sqlite3_vfs* /*vfs*/, const char* name, sqlite3_file* file, int flags, int* granted) {
  const int code = PlainVfs().xOpen(&PlainVfs(), name, file, flags, granted);
  if (code != SQLITE_OK || (flags & Kind) == 0) return code;
  auto* variant = new Variant{*file->pMethods, file->pMethods};
  Vary(variant->methods);
  // Whatever is still gathered is of no commit.
  variant->methods.xClose = [](sqlite3_file* closing) {
    const std::unique_ptr<Variant> own(&Variant::Of(closing));
    closing->pMethods = own->plain;
    return own->plain->xClose(closing);
  };
  file->pMethods = &variant->methods;
  return SQLITE_OK;
}

const char* Register(const char* name, decltype(sqlite3_vfs::xOpen) open) {
  auto* vfs = new sqlite3_vfs(PlainVfs());
  vfs->zName = name;
  vfs->xOpen = open;
  sqlite3_vfs_register(vfs, 0);
  return name;
}

}  // namespace

const char* GatheringVfs() {
  static const char* const kName = Register("gathering", OpenVaried<SQLITE_OPEN_WAL, MakeGathering>);
  return kName;
}

const char* PacingVfs() {
  static const char* const kName = Register("pacing", OpenVaried<SQLITE_OPEN_MAIN_DB, MakePacing>);
  return kName;
}

}  // namespace sluice
