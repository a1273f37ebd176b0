// A table as sacct, sacctmgr or sshare prints it: in columns, or with a delimiter. It is read a row at a time.
#pragma once

#include <deque>
#include <fstream>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/result.h"

namespace sluice {

class PrintedTable {
 public:
  struct Row {
    // Empty if the table has no such column. `names` is a comma list, in any case.
    std::string_view operator[](std::string_view names) const;

    const PrintedTable* table;
    std::size_t line;
    std::vector<std::string> cells;
    std::string fault;  // Why it cannot be trusted.
  };

  static Result<PrintedTable> Open(const std::string& path);

  const std::vector<std::string>& headings() const { return headings_; }
  bool Has(std::string_view names) const { return ColumnOf(names) < headings_.size(); }
  Result<std::optional<Row>> Next();
  std::size_t bytes_read() const { return bytes_read_; }

 private:
  std::size_t ColumnOf(std::string_view names) const;
  // Whether there are more than `count` lines in hand.
  Result<bool> HasLine(std::size_t count);
  void DropLines(std::size_t count);
  Row CutAtColumns();
  Result<Row> CutAtDelimiters();

  std::string path_;
  std::ifstream file_;
  std::vector<char> buffer_;
  std::deque<std::string> ahead_;
  std::size_t lines_dropped_ = 0;
  std::size_t bytes_read_ = 0;
  std::string delimiter_;
  std::vector<std::size_t> widths_;  // If there is none.
  std::vector<std::string> headings_;
  mutable std::map<std::string, std::size_t, std::less<>> columns_;  // Those that have been asked for.
};

}  // namespace sluice
