// As much of SQLite as the store needs. Values are always bound, never spliced into SQL.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace sluice {

class StoreError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// What is there is wrong, as opposed to out of reach.
class StoreDamaged : public StoreError {
 public:
  using StoreError::StoreError;
};

// One run of a prepared statement. What it returns lasts until the next row.
class Rows {
 public:
  explicit Rows(sqlite3_stmt* statement) : statement_(statement) {}
  Rows(Rows&& other) noexcept;
  ~Rows();

  bool Next();
  std::int64_t Integer(int column) const;
  std::string_view Bytes(int column) const;
  std::uint32_t Id(int column) const { return static_cast<std::uint32_t>(Integer(column)); }

  template <class Message>
  void ParseInto(Message& message, int column) const {
    const std::string_view bytes = Bytes(column);
    if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())))
      throw StoreDamaged("a record is damaged");
  }

  template <class Message>
  Message Parse(int column) const {
    Message message;
    ParseInto(message, column);
    return message;
  }

 private:
  friend class Database;
  void Bind(int position, std::int64_t value);
  void Bind(int position, std::string_view bytes);

  sqlite3_stmt* statement_;
};

// For one thread at a time. Every failure is a StoreError.
class Database {
 public:
  enum class Access { kRead, kWrite, kCommit, kCopyLog };  // The last two write as file_systems.h says.
  Database(const std::string& path, Access access);

  // `sql` must be a literal, whose address names its prepared form. `values` must outlive the result.
  template <class... Values>
  Rows Query(const char* sql, const Values&... values) {
    Rows rows(Prepared(sql));
    [[maybe_unused]] int position = 0;
    (rows.Bind(++position, values), ...);
    return rows;
  }

  template <class... Values>
  void Run(const char* sql, const Values&... values) {
    Query(sql, values...).Next();
  }

  void RunScript(const std::string& sql);
  void RollBack() noexcept;
  // The rowid of the last that was inserted.
  std::int64_t last_row() const;

  // From then on `pages_in_log` is kept, as of the last commit, and the object must stay where it is.
  void LeaveCheckpointsToCaller();
  // Copies what it can of the log, and waits about that long for the readers who keep it from starting over.
  void Checkpoint(std::chrono::milliseconds patience) noexcept;
  int pages_in_log() const { return pages_in_log_; }
  void SyncFile();

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };
  sqlite3_stmt* Prepared(const char* sql);

  std::unique_ptr<sqlite3, Close> connection_;
  std::map<const char*, std::unique_ptr<sqlite3_stmt, Close>> statements_;
  int pages_in_log_ = 0;
};

}  // namespace sluice
