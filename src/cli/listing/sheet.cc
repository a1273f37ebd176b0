#include "cli/listing/sheet.h"

#include <algorithm>
#include <utility>

#include "model/limits.h"
#include "model/text.h"
#include "os/command_line.h"

namespace sluice {
namespace {

constexpr std::size_t kLeastFittedWidth = 9;

std::string_view CutToFit(const Column& column, std::string_view text) {
  return column.width > 0 ? text.substr(0, column.width) : text;
}

// Writes over a buffer of blanks. Appending each piece to a string took most of the time to print.
class Lines {
 public:
  void Add(std::string_view text) {
    if (used_ + text.size() > blanks_.size()) blanks_.resize(2 * (used_ + text.size()), ' ');
    std::ranges::copy(text, &blanks_[used_]);
    used_ += text.size();
  }
  void Add(const Column& column, std::string_view text) {
    const std::size_t padding = column.width - std::min(column.width, text.size());
    used_ += column.right ? padding : 0;
    Add(text);
    used_ += column.right ? 0 : padding;
    column.suffix == " " ? void(++used_) : Add(column.suffix);
  }
  void PrintIfOver(std::size_t bytes) {
    if (used_ <= bytes) return;
    Print({blanks_.data(), used_});
    std::fill_n(blanks_.begin(), std::exchange(used_, 0), ' ');
  }

 private:
  std::string blanks_;
  std::size_t used_ = 0;
};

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
  Lines lines;
  if (header) {
    lines.Add(layout_.prefix);
    for (const Column& column : layout_.columns)
      lines.Add(column, column.field ? CutToFit(column, fields_[*column.field]->header) : "");
    lines.Add("\n");
  }
  for (const std::size_t row : order_.Sorted()) {
    lines.Add(layout_.prefix);
    auto bound = bounds_.begin() + static_cast<std::ptrdiff_t>(row * layout_.columns.size());
    for (const Column& column : layout_.columns) {
      const std::size_t start = *bound;
      lines.Add(column, std::string_view(texts_).substr(start, *++bound - start));
    }
    lines.Add("\n");
    lines.PrintIfOver(kBytesInAWrite);
  }
  lines.PrintIfOver(0);
}

}  // namespace sluice
