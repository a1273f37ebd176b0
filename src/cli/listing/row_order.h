// Sorts the rows of a listing by some of their cells, which are all that it keeps of them.
#pragma once

#include <deque>
#include <functional>
#include <span>
#include <vector>

#include "cli/listing/layout.h"

namespace sluice {

class RowOrder {
 public:
  explicit RowOrder(std::span<const SortKey> keys);
  RowOrder(RowOrder&&) = default;

  void Add(const std::function<Cell(const SortKey& key)>& get);
  // The rows' numbers. Those that the keys do not tell apart keep their order.
  std::vector<std::size_t> Sorted() const;

 private:
  // A long queue is mostly of one partition and one state, so neighbours that are alike share a cell.
  struct Values {
    SortKey key;
    std::deque<Cell> cells;
    std::vector<const Cell*> of_row;
  };

  std::vector<Values> values_;
  std::size_t rows_ = 0;
};

template <class Row, class GetKey>
void SortRows(std::vector<Row>& rows, std::span<const SortKey> keys, GetKey get) {
  RowOrder order(keys);
  for (const Row& row : rows) order.Add([&](const SortKey& key) { return get(row, key); });
  std::vector<Row> sorted;
  sorted.reserve(rows.size());
  for (const std::size_t index : order.Sorted()) sorted.push_back(std::move(rows[index]));
  rows = std::move(sorted);
}

}  // namespace sluice
