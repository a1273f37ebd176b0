// The text of a listing. It is made as the rows come, so that they need not be kept until they can be sorted.
#pragma once

#include "cli/listing/row_order.h"

namespace sluice {

class Sheet {
 public:
  Sheet(FieldSpecs fields, Layout layout, std::span<const SortKey> keys = {});

  void Add(const std::function<Cell(std::size_t field)>& get);
  void Print(bool header) const;

 private:
  void AddCell(Column& column, const Cell& cell);

  FieldSpecs fields_;
  Layout layout_;
  RowOrder order_;
  std::string texts_;                     // Of every cell, row by row, unpadded.
  std::deque<std::size_t> bounds_ = {0};  // Between them.
};

}  // namespace sluice
