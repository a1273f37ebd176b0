#include "store/sqlite.h"

#include <sqlite3.h>

#include <system_error>
#include <utility>

#include "store/file_systems.h"

namespace sluice {
namespace {

constexpr int kBusyMilliseconds = 5000;

[[noreturn]] void Throw(sqlite3* connection) {
  std::string message = sqlite3_errmsg(connection);
  const int code = sqlite3_errcode(connection);
  if (const int cause = sqlite3_system_errno(connection);
      cause != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)) {
    message += ": " + std::generic_category().message(cause);
  }
  if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) throw StoreDamaged(message);
  throw StoreError(message);
}

}  // namespace

Rows::Rows(Rows&& other) noexcept : statement_(std::exchange(other.statement_, nullptr)) {}

Rows::~Rows() { sqlite3_reset(statement_); }

bool Rows::Next() {
  const int code = sqlite3_step(statement_);
  if (code != SQLITE_ROW && code != SQLITE_DONE) Throw(sqlite3_db_handle(statement_));
  return code == SQLITE_ROW;
}

std::int64_t Rows::Integer(int column) const { return sqlite3_column_int64(statement_, column); }

std::string_view Rows::Bytes(int column) const {
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_, column));
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
}

void Rows::Bind(int position, std::int64_t value) { sqlite3_bind_int64(statement_, position, value); }

void Rows::Bind(int position, std::string_view bytes) {
  sqlite3_bind_blob64(statement_, position, bytes.empty() ? "" : bytes.data(), bytes.size(), SQLITE_STATIC);
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }
void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(const std::string& path, Access access) {
  // Counting its memory would have every connection take one lock for each allocation.
  [[maybe_unused]] static const int kConfigured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const int mode = access == Access::kRead ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE;
  const char* vfs = access == Access::kCommit ? GatheringVfs() : access == Access::kCopyLog ? PacingVfs() : nullptr;
  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &connection, mode | SQLITE_OPEN_NOMUTEX, vfs);
  connection_.reset(connection);
  if (code != SQLITE_OK) Throw(connection);
  sqlite3_busy_timeout(connection, kBusyMilliseconds);
}

void Database::RunScript(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) Throw(connection_.get());
}

// SQLite has often rolled back by itself, so a failure here means nothing.
void Database::RollBack() noexcept { sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr); }

std::int64_t Database::last_row() const { return sqlite3_last_insert_rowid(connection_.get()); }

void Database::LeaveCheckpointsToCaller() {
  const auto note = [](void* count, sqlite3*, const char*, int pages) {
    *static_cast<int*>(count) = pages;
    return SQLITE_OK;
  };
  sqlite3_wal_hook(connection_.get(), note, &pages_in_log_);
}

void Database::Checkpoint(std::chrono::milliseconds patience) noexcept {
  sqlite3_busy_timeout(connection_.get(), static_cast<int>(patience.count()));
  sqlite3_wal_checkpoint_v2(connection_.get(), nullptr, SQLITE_CHECKPOINT_RESTART, nullptr, nullptr);
  sqlite3_busy_timeout(connection_.get(), kBusyMilliseconds);
}

// Through SQLite's own descriptor, since closing another would release its locks.
void Database::SyncFile() {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_FILE_POINTER, &file);
  if (file->pMethods->xSync(file, SQLITE_SYNC_NORMAL) != SQLITE_OK) throw StoreError("cannot sync it");
}

sqlite3_stmt* Database::Prepared(const char* sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &prepared, nullptr) != SQLITE_OK) {
      Throw(connection_.get());
    }
    statement.reset(prepared);
  }
  return statement.get();
}

}  // namespace sluice
