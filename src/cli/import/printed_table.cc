#include "cli/import/printed_table.h"

#include <fmt/format.h>

#include "model/limits.h"
#include "model/text.h"
#include "os/fd.h"

namespace sluice {
namespace {

constexpr std::size_t kMostLinesInARow = 1000;

void AppendCells(std::string_view line, std::string_view delimiter, std::vector<std::string>& cells) {
  for (std::size_t at = 0; (at = line.find(delimiter)) != std::string_view::npos;
       line.remove_prefix(at + delimiter.size())) {
    cells.back() += line.substr(0, at);
    cells.emplace_back();
  }
  cells.back() += line;
}

}  // namespace

std::string_view PrintedTable::Row::operator[](std::string_view names) const {
  const std::size_t column = table->ColumnOf(names);
  return column < cells.size() ? std::string_view(cells[column]) : "";
}

Result<PrintedTable> PrintedTable::Open(const std::string& path) {
  PrintedTable table;
  table.path_ = path;
  table.file_.open(path);
  table.buffer_.resize(kMaxDetailsBytes);
  if (!table.file_) return SystemError(path);
  while (TRY(table.HasLine(0)) && Trim(table.ahead_.front()).empty()) table.DropLines(1);
  if (!TRY(table.HasLine(0))) return Error{path + " is empty"};
  const std::string first = table.ahead_.front();
  std::string_view head = first;
  Consume(head, kByteOrderMark);
  if (Contains(head, '\0')) return Error{path + " is not plain text", "save it as UTF-8"};

  if (TRY(table.HasLine(1)) && table.ahead_[1].starts_with("--") &&
      table.ahead_[1].find_first_not_of("- ") == std::string::npos) {
    for (const std::string_view rule : Split(Trim(table.ahead_[1]), ' ')) table.widths_.push_back(rule.size());
    table.ahead_.front() = head;
    table.headings_ = table.CutAtColumns().cells;
  } else {
    const auto is_letter = [](unsigned char c) { return std::isalpha(c) != 0; };
    const auto* const from = std::ranges::find_if_not(head, is_letter);
    table.delimiter_.assign(from, std::find_if(from, head.end(), is_letter));
    if (from == head.begin() || Trim(table.delimiter_).empty())
      return Error{path + " does not begin with the headings of a table",
                   "print it with --parsable2, and without --noheader"};
    AppendCells(head, table.delimiter_, table.headings_ = {""});
  }
  table.DropLines(1);
  return table;
}

std::size_t PrintedTable::ColumnOf(std::string_view names) const {
  if (const auto known = columns_.find(names); known != columns_.end()) return known->second;
  std::size_t column = headings_.size();
  for (const std::string_view name : Split(names, ',')) {
    const auto found =
        std::ranges::find_if(headings_, [&](const std::string& heading) { return EqualsIgnoreCase(heading, name); });
    if (column == headings_.size()) column = static_cast<std::size_t>(found - headings_.begin());
  }
  return columns_[std::string(names)] = column;
}

Result<bool> PrintedTable::HasLine(std::size_t count) {
  while (ahead_.size() <= count && !file_.eof()) {
    file_.getline(buffer_.data(), std::ssize(buffer_));
    const auto taken = static_cast<std::size_t>(file_.gcount());
    if (file_.bad()) return SystemError(path_);
    if (file_.fail() && !file_.eof())
      return Error{fmt::format("{} has a line of more than {} bytes", path_, buffer_.size())};
    if (taken == 0) break;
    bytes_read_ += taken;
    std::string& line = ahead_.emplace_back(buffer_.data(), taken - (file_.eof() ? 0 : 1));
    if (line.ends_with('\r')) line.pop_back();
  }
  return ahead_.size() > count;
}

void PrintedTable::DropLines(std::size_t count) {
  ahead_.erase(ahead_.begin(), ahead_.begin() + static_cast<std::ptrdiff_t>(count));
  lines_dropped_ += count;
}

Result<std::optional<PrintedTable::Row>> PrintedTable::Next() {
  while (TRY(HasLine(0)) && Trim(ahead_.front()).empty()) DropLines(1);
  if (ahead_.empty()) return std::nullopt;
  return widths_.empty() ? TRY(CutAtDelimiters()) : CutAtColumns();
}

PrintedTable::Row PrintedTable::CutAtColumns() {
  Row row{this, lines_dropped_ + 1};
  std::string_view rest = ahead_.front();
  for (const std::size_t width : widths_) {
    const std::string& cell = row.cells.emplace_back(Trim(rest.substr(0, width)));
    if (rest.size() > width && rest[width] != ' ') row.fault = "it does not keep to the columns";
    if (cell.size() == width && cell.ends_with('+') && row.fault.empty())
      row.fault = fmt::format("'{}' has been cut short; print it with --parsable2", Excerpt(cell));
    rest.remove_prefix(std::min(width + 1, rest.size()));
  }
  DropLines(1);
  return row;
}

// A job's name or command may have line breaks, so a row goes on until it has all of its cells.
Result<PrintedTable::Row> PrintedTable::CutAtDelimiters() {
  Row row{this, lines_dropped_ + 1, {""}};
  std::size_t lines = 0;
  for (; row.cells.size() < headings_.size() && lines < kMostLinesInARow && TRY(HasLine(lines)); ++lines) {
    if (lines > 0) row.cells.back() += '\n';
    AppendCells(ahead_[lines], delimiter_, row.cells);
  }
  if (row.cells.size() != headings_.size()) {
    row.fault = row.cells.size() > headings_.size() && lines == 1
                    ? fmt::format("one of its fields has the delimiter {} in it", Excerpt(delimiter_))
                    : "it has too few fields";
    lines = 1;
  }
  DropLines(lines);
  return row;
}

}  // namespace sluice
