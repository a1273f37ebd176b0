// A set of array indexes, kept as ranges so that a million cost no more than two.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/result.h"
#include "proto/job.pb.h"

namespace sluice {

// All its members lie on one grid: they are a multiple of `step` apart.
class IndexSet {
 public:
  struct Range {
    std::uint32_t first;
    std::uint32_t last;
  };

  IndexSet() = default;
  explicit IndexSet(std::uint32_t only, std::uint32_t step = 1) : ranges_{{only, only}}, step_(step) {}
  explicit IndexSet(const pb::Indexes& packed);
  // "1,3,10-20:2", with or without brackets.
  static Result<IndexSet> Parse(std::string_view text);

  pb::Indexes Pack() const;
  // "1,3,10-12". A long run with a step is "0-100:2".
  std::string Format() const;

  bool empty() const { return ranges_.empty(); }
  std::uint32_t size() const;
  std::uint32_t first() const { return ranges_.front().first; }
  std::uint32_t last() const { return ranges_.back().last; }
  std::uint32_t step() const { return step_; }
  std::span<const Range> ranges() const { return ranges_; }
  bool Contains(std::uint32_t index) const;

  template <class Visit>
  void ForEach(Visit visit) const {
    for (const Range& range : ranges_) {
      for (std::uint32_t index = range.first; index <= range.last; index += step_) visit(index);
    }
  }

  // Those of its members that `other` has too. `other` may be on any grid.
  IndexSet Within(const IndexSet& other) const;
  // For these two, `other` must be on the same grid.
  void Add(const IndexSet& other);
  void Remove(const IndexSet& other);

 private:
  // The position of the first range that ends at or after `index`.
  std::ptrdiff_t Reaching(std::uint32_t index) const;
  void Add(Range range);
  void Remove(Range range);

  std::vector<Range> ranges_;  // In order, with gaps between them.
  std::uint32_t step_ = 1;
};

}  // namespace sluice
