#include "cli/listing/row_order.h"

#include <algorithm>
#include <numeric>

namespace sluice {

RowOrder::RowOrder(std::span<const SortKey> keys) {
  for (const SortKey& key : keys) values_.push_back({key});
}

void RowOrder::Add(const std::function<Cell(const SortKey& key)>& get) {
  for (Values& values : values_) {
    Cell cell = get(values.key);
    if (values.cells.empty() || (cell <=> values.cells.back()) != 0) values.cells.push_back(std::move(cell));
    values.of_row.push_back(&values.cells.back());
  }
  ++rows_;
}

std::vector<std::size_t> RowOrder::Sorted() const {
  std::vector<std::size_t> order(rows_);
  std::iota(order.begin(), order.end(), 0);
  const auto is_before = [&](std::size_t a, std::size_t b) {
    for (const Values& values : values_) {
      if (values.of_row[a] == values.of_row[b]) continue;
      const auto comparison = *values.of_row[a] <=> *values.of_row[b];
      if (comparison != 0) return (comparison < 0) != values.key.descending;
    }
    return false;
  };
  // A deep queue comes in order but for the jobs that run, and those are mostly the oldest.
  const auto is_after = [&](std::size_t a, std::size_t b) { return is_before(b, a); };
  const auto in_order = std::is_sorted_until(order.rbegin(), order.rend(), is_after).base();
  std::stable_sort(order.begin(), in_order, is_before);
  std::inplace_merge(order.begin(), in_order, order.end(), is_before);
  return order;
}

}  // namespace sluice
