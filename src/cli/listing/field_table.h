// A table whose columns are chosen by name, as NAME[%[-]WIDTH], from one row for each field.
#pragma once

#include <fmt/core.h>

#include "cli/json/shape.h"
#include "cli/listing/table.h"
#include "model/text.h"

namespace sluice {

template <class Row>
struct TableField {
  std::string names;  // A comma list. An abbreviation means the first field that it fits.
  TableColumn column;
  std::function<Cell(const Row&)> get;
  JsonField<Row> json = {};
  bool grows = false;  // Its width is only the least: a number must not be cut short.
};

template <class Row>
class FieldTable {
 public:
  static Result<FieldTable> Choose(const std::vector<TableField<Row>>& fields, std::string_view format) {
    FieldTable table;
    for (const std::string& item : SplitList(format)) {
      const Halves parts = Cut(item, '%');
      const auto find = [&](std::size_t shortest) {
        return std::ranges::find_if(fields,
                                    [&](const auto& field) { return NamesOneOf(parts.before, field.names, shortest); });
      };
      const auto found = find(std::string_view::npos) != fields.end() ? find(std::string_view::npos) : find(1);
      if (found == fields.end()) {
        std::vector<std::string_view> names;
        names.reserve(fields.size());
        for (const TableField<Row>& field : fields) names.push_back(Cut(field.names, ',').before);
        return Error{fmt::format("Unknown field '{}'", Excerpt(parts.before)), "the fields are " + Join(names, ", ")};
      }
      TableField<Row>& chosen = table.fields_.emplace_back(*found);
      chosen.grows = chosen.grows && !parts.after;
      TRY(chosen.column.ChooseWidth(parts.after));
    }
    return table;
  }

  void Print(const std::vector<Row>& rows, const TableStyle& style) const {
    std::vector<TableColumn> columns;
    for (const TableField<Row>& field : fields_) {
      int& width = columns.emplace_back(field.column).width;
      for (auto row = rows.begin(); field.grows && row != rows.end(); ++row)
        width = std::max(std::abs(width), static_cast<int>(TextOf(field.get(*row)).size())) * (width < 0 ? -1 : 1);
    }
    Table table(std::move(columns), style);
    for (const Row& row : rows) table.PrintRow([&](std::size_t column) { return TextOf(fields_[column].get(row)); });
  }

 private:
  std::vector<TableField<Row>> fields_;
};

template <class Row>
Status PrintTable(const std::vector<TableField<Row>>& fields, std::string_view format, const std::vector<Row>& rows,
                  const TableStyle& style) {
  TRY(FieldTable<Row>::Choose(fields, format)).Print(rows, style);
  return Ok{};
}

}  // namespace sluice
