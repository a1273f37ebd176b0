// The -o, -O and -S options of squeue and sinfo, over a table with one row for each field.
#pragma once

#include <algorithm>
#include <functional>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "cli/listing/cell.h"
#include "model/result.h"

namespace sluice {

struct FieldSpec {
  std::string_view names;  // For -O; a comma list.
  char letter;             // For -o and -S, or 0.
  std::string_view header;
};

using FieldSpecs = std::span<const FieldSpec* const>;

struct Column {
  std::optional<std::size_t> field;  // A position in the table. Unset for one that is not known.
  std::size_t width = 0;             // Zero means as long as the text is.
  bool right = false;
  bool fits_widest = false;
  std::string suffix;
};

struct Layout {
  // "%.8i %j". A field that is not known is listed in `unknown`, and prints as nothing.
  static Result<Layout> FromLetters(FieldSpecs fields, std::string_view format);
  // "JobID:.8,Name"
  static Result<Layout> FromNames(FieldSpecs fields, std::string_view format);

  using GetCell = std::function<Cell(std::size_t row, std::size_t field)>;
  void Print(FieldSpecs fields, std::size_t rows, const GetCell& get, bool header) const;

  std::string prefix;
  std::vector<Column> columns;
  std::vector<std::string> unknown;
};

struct SortKey {
  std::size_t field;
  bool descending;
  bool as_configured;  // Written with a '#'.
};

// "P,-t" or "Partition,-State"
Result<std::vector<SortKey>> ParseSortKeys(FieldSpecs fields, std::string_view text);

// Rows that the keys do not tell apart keep their order.
template <class Row, class GetKey>
void SortRows(std::vector<Row>& rows, std::span<const SortKey> keys, GetKey get) {
  std::vector<Cell> cells;
  cells.reserve(rows.size() * keys.size());
  for (const Row& row : rows) {
    for (const SortKey& key : keys) cells.push_back(get(row, key));
  }
  // A long queue is mostly of one partition and one state, and comparing those names would be most of the work.
  std::vector<std::size_t> telling;
  for (std::size_t key = 0; key < keys.size(); ++key) {
    std::size_t at = key;
    while (at < cells.size() && (cells[at] <=> cells[key]) == 0) at += keys.size();
    if (at < cells.size()) telling.push_back(key);
  }
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, [&](std::size_t a, std::size_t b) {
    for (const std::size_t key : telling) {
      const auto comparison = cells[a * keys.size() + key] <=> cells[b * keys.size() + key];
      if (comparison != 0) return (comparison < 0) != keys[key].descending;
    }
    return false;
  });
  std::vector<Row> sorted;
  sorted.reserve(rows.size());
  for (const std::size_t index : order) sorted.push_back(std::move(rows[index]));
  rows = std::move(sorted);
}

template <class Field>
std::vector<const FieldSpec*> FieldSpecsOf(std::span<const Field> table) {
  std::vector<const FieldSpec*> specs;
  for (const Field& field : table) specs.push_back(&field.spec);
  return specs;
}

// For --help.
std::string DescribeFields(FieldSpecs fields);

Status ReadInterval(const std::string& text, unsigned& seconds);

// Calls `list` once, or every so many seconds, with the date above it where Slurm has one. Returns its last status.
int Iterate(unsigned seconds, bool dated, const std::function<int()>& list);

}  // namespace sluice
