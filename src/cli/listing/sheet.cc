#include "cli/listing/sheet.h"

#include "model/limits.h"
#include "model/text.h"
#include "os/command_line.h"

namespace sluice {
namespace {

constexpr std::size_t kLeastFittedWidth = 9;

std::string_view CutToFit(const Column& column, std::string_view text) {
  return column.width > 0 ? text.substr(0, column.width) : text;
}

void AppendPadded(std::string& line, const Column& column, std::string_view text) {
  const std::size_t padding = column.width - std::min(column.width, text.size());
  const std::size_t start = line.size() + (column.right ? padding : 0);
  line.append(text.size() + padding, ' ');
  text.copy(&line[start], text.size());
  line += column.suffix;
}

}  // namespace

Sheet::Sheet(FieldSpecs fields, Layout layout, std::span<const SortKey> keys)
    : fields_(fields), layout_(std::move(layout)), order_(keys) {
  for (Column& column : layout_.columns) {
    if (column.fits_widest && column.field) column.width = kLeastFittedWidth;
  }
}

void Sheet::Add(const std::function<Cell(std::size_t field)>& get) {
  order_.Add([&](const SortKey& key) { return get(key.field); });
  for (Column& column : layout_.columns) {
    if (column.field) AddCell(column, get(*column.field));
    bounds_.push_back(texts_.size());
  }
}

void Sheet::AddCell(Column& column, const Cell& cell) {
  const std::string text = TextOf(cell);
  if (column.fits_widest) column.width = std::max(column.width, text.size());
  // A length of time that was cut short would read as another.
  const bool is_duration = std::holds_alternative<Seconds>(cell) || std::holds_alternative<TimeLimit>(cell);
  texts_ += is_duration && IsDigit(text.front()) ? std::string_view(text) : CutToFit(column, text);
}

void Sheet::Print(bool header) const {
  constexpr std::size_t kBytesInAWrite = 32 * kKiB;
  std::string lines;
  if (header) {
    lines = layout_.prefix;
    for (const Column& column : layout_.columns)
      AppendPadded(lines, column, column.field ? CutToFit(column, fields_[*column.field]->header) : "");
    lines += '\n';
  }
  for (const std::size_t row : order_.Sorted()) {
    lines += layout_.prefix;
    auto bound = bounds_.begin() + static_cast<std::ptrdiff_t>(row * layout_.columns.size());
    for (const Column& column : layout_.columns) {
      const std::size_t start = *bound;
      AppendPadded(lines, column, std::string_view(texts_).substr(start, *++bound - start));
    }
    lines += '\n';
    if (lines.size() < kBytesInAWrite) continue;
    sluice::Print(lines);
    lines.clear();
  }
  sluice::Print(lines);
}

}  // namespace sluice
