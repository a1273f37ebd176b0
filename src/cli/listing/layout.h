// The -o, -O and -S options of squeue and sinfo, over a table with one row for each field.
#pragma once

#include <functional>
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
