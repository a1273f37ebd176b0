#include "model/index_set.h"

#include <fmt/core.h>

#include "model/limits.h"
#include "model/text.h"

namespace sluice {
namespace {

// An index and a step together still fit their type.
constexpr std::uint32_t kHighestIndex = (1U << 31) - 1;

struct Item {
  IndexSet::Range range;
  std::uint32_t step;
};

Result<Item> ParseItem(std::string_view text) {
  const auto [range, step_text] = Cut(text, ':');
  const auto [first_text, last_text] = Cut(range, '-');
  const auto first = ParseNumber<std::uint32_t>(Trim(first_text));
  const auto last = ParseNumber<std::uint32_t>(Trim(last_text.value_or(first_text)));
  const auto step = ParseNumber<std::uint32_t>(Trim(step_text.value_or("1")));
  if (!first || !last || !step || std::max(*last, *step) > kHighestIndex)
    return Error{fmt::format("'{}' is not an index or a range", Excerpt(text)), "write 7, 0-99 or 0-99:3"};
  if (*last < *first)
    return Error{fmt::format("the range {} runs backwards", Excerpt(text)), fmt::format("write {}-{}", *last, *first)};
  if (*step == 0) return Error{fmt::format("the range {} has a step of 0", Excerpt(text))};
  return Item{{*first, *last - (*last - *first) % *step}, *step};
}

}  // namespace

IndexSet::IndexSet(const pb::Indexes& packed) : step_(std::max(packed.step(), 1U)) {
  for (int bound = 1; bound < packed.bounds_size(); bound += 2)
    ranges_.push_back({packed.bounds(bound - 1), packed.bounds(bound)});
}

Result<IndexSet> IndexSet::Parse(std::string_view text) {
  text = Trim(text);
  if (text.ends_with(']') && Consume(text, "[")) text.remove_suffix(1);
  const std::vector<std::string> items = SplitList(text);
  if (items.empty()) return Error{"no index is given", "write 7, 0-99 or 0-99:3"};
  IndexSet set;
  std::vector<Range> ranges;
  for (const std::string& written : items) {
    const Item item = TRY(ParseItem(written));
    if (items.size() == 1) set.step_ = item.step;
    if (item.step == set.step_) ranges.push_back(item.range);
    for (std::uint32_t index = item.range.first;
         item.step != set.step_ && index <= item.range.last && ranges.size() <= kMaxIndexRanges; index += item.step)
      ranges.push_back({index, index});
    if (ranges.size() > kMaxIndexRanges)
      return Error{fmt::format("a list may have at most {} separate indexes and ranges", kMaxIndexRanges),
                   "unless a range with a step stands alone, each of its indexes counts"};
  }
  std::ranges::sort(ranges, {}, &Range::first);
  for (const Range& range : ranges) set.Add(range);
  return set;
}

pb::Indexes IndexSet::Pack() const {
  pb::Indexes packed;
  packed.set_step(step_);
  for (const Range& range : ranges_) {
    packed.add_bounds(range.first);
    packed.add_bounds(range.last);
  }
  return packed;
}

std::uint32_t IndexSet::size() const {
  std::uint32_t count = 0;
  for (const Range& range : ranges_) count += (range.last - range.first) / step_ + 1;
  return count;
}

std::string IndexSet::Format() const {
  std::vector<std::string> items;
  for (const Range& range : ranges_) {
    const std::uint32_t span = range.last - range.first;
    if (span > 0 && step_ == 1) {
      items.push_back(fmt::format("{}-{}", range.first, range.last));
    } else if (span > 10 && span / step_ >= 5) {  // Slurm spells out any shorter run.
      items.push_back(fmt::format("{}-{}:{}", range.first, range.last, step_));
    } else {
      for (std::uint32_t index = range.first; index <= range.last; index += step_)
        items.push_back(std::to_string(index));
    }
  }
  return Join(items);
}

std::ptrdiff_t IndexSet::Reaching(std::uint32_t index) const {
  return std::ranges::lower_bound(ranges_, index, {}, &Range::last) - ranges_.begin();
}

bool IndexSet::Contains(std::uint32_t index) const {
  const auto range = ranges_.begin() + Reaching(index);
  return range != ranges_.end() && range->first <= index && (index - range->first) % step_ == 0;
}

IndexSet IndexSet::Within(const IndexSet& other) const {
  IndexSet common;
  common.step_ = step_;
  if (empty()) return common;
  for (auto theirs = other.ranges_.begin() + other.Reaching(first());
       theirs != other.ranges_.end() && theirs->first <= last(); ++theirs) {
    for (auto own = ranges_.begin() + Reaching(theirs->first); own != ranges_.end() && own->first <= theirs->last;
         ++own) {
      const std::uint32_t from =
          own->first + (std::max(own->first, theirs->first) - own->first + step_ - 1) / step_ * step_;
      const std::uint32_t to = own->first + (std::min(own->last, theirs->last) - own->first) / step_ * step_;
      if (step_ % other.step_ == 0) {  // Then they have all of these, or none.
        if (from <= to && other.Contains(from)) common.Add(Range{from, to});
        continue;
      }
      for (std::uint32_t index = from; index <= to; index += step_) {
        if ((index - theirs->first) % other.step_ == 0) common.Add(Range{index, index});
      }
    }
  }
  return common;
}

void IndexSet::Add(const IndexSet& other) {
  if (empty()) step_ = other.step_;
  for (const Range& range : other.ranges_) Add(range);
}

void IndexSet::Add(Range range) {
  const auto begin = ranges_.begin() + Reaching(range.first - std::min(range.first, step_));
  auto end = begin;
  for (; end != ranges_.end() && end->first <= range.last + step_; ++end)
    range = {std::min(range.first, end->first), std::max(range.last, end->last)};
  ranges_.insert(ranges_.erase(begin, end), range);
}

void IndexSet::Remove(const IndexSet& other) {
  for (const Range& range : other.ranges_) Remove(range);
}

void IndexSet::Remove(Range range) {
  const auto begin = ranges_.begin() + Reaching(range.first);
  auto end = begin;
  std::vector<Range> left;
  for (; end != ranges_.end() && end->first <= range.last; ++end) {
    if (end->first < range.first) left.push_back({end->first, range.first - step_});
    if (end->last > range.last) left.push_back({range.last + step_, end->last});
  }
  ranges_.insert(ranges_.erase(begin, end), left.begin(), left.end());
}

}  // namespace sluice
