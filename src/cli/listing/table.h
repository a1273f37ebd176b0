// The ruled or parsable tables of sacct, sacctmgr and the reports.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "os/command_line.h"

namespace sluice {

// Whether `word` is one of a comma list of names, in any case, or at least `shortest` letters of one.
bool NamesOneOf(std::string_view word, std::string_view names, std::size_t shortest);

struct TableStyle {
  // -n, -p and -P.
  std::vector<Option> Options();

  bool no_header = false;
  bool parsable = false;
  bool ends_with_delimiter = false;
  std::string delimiter = "|";
};

struct TableColumn {
  // What follows the % in NAME%WIDTH.
  Status ChooseWidth(std::optional<std::string_view> text);

  std::string_view header;
  int width;  // Below zero for text at the left.
};

class Table {
 public:
  using GetText = std::function<std::string(std::size_t column)>;

  // Prints the header.
  Table(std::vector<TableColumn> columns, TableStyle style);

  void PrintRow(const GetText& get) { PrintLine(get, "+"); }

 private:
  void PrintLine(const GetText& get, std::string_view cut_mark);

  const std::vector<TableColumn> columns_;
  const TableStyle style_;
  std::string line_;
};

}  // namespace sluice
