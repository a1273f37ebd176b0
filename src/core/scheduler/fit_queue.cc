#include "core/scheduler/fit_queue.h"

#include <algorithm>

namespace sluice {
namespace {

constexpr std::size_t kChunkSize = 128;

void Lower(Footprint& least, const Footprint& other) {
  std::ranges::transform(least.amounts, other.amounts, least.amounts.begin(),
                         [](std::uint32_t a, std::uint32_t b) { return std::min(a, b); });
}

}  // namespace

void FitQueue::Chunk::Measure() {
  least = entries.front().footprint;
  for (const Entry& entry : entries) Lower(least, entry.footprint);
  first = entries.front().position;
  last = entries.back().position;
}

std::size_t FitQueue::ChunkOf(Position position) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(chunks_, position, {}, &Chunk::last) - chunks_.begin());
}

void FitQueue::Insert(Position position, const Footprint& footprint) {
  all_barred_ = all_barred_ && IsBarred(footprint);
  std::size_t index = ChunkOf(position);
  if (index == chunks_.size()) {
    // Most jobs join at the back, where chunks are left full rather than split in half.
    if (empty() || chunks_.back().entries.size() >= kChunkSize) chunks_.push_back({{}, footprint, position, position});
    index = chunks_.size() - 1;
  }
  Chunk& chunk = chunks_[index];
  chunk.entries.insert(position > chunk.last ? chunk.entries.end()
                                             : std::ranges::lower_bound(chunk.entries, position, {}, &Entry::position),
                       {position, footprint});
  chunk.first = std::min(chunk.first, position);
  chunk.last = std::max(chunk.last, position);
  Lower(chunk.least, footprint);
  if (chunk.entries.size() < 2 * kChunkSize) return;

  Chunk upper{{chunk.entries.begin() + kChunkSize, chunk.entries.end()}, {}, position, position};
  chunk.entries.erase(chunk.entries.begin() + kChunkSize, chunk.entries.end());
  chunk.Measure();
  upper.Measure();
  chunks_.insert(chunks_.begin() + static_cast<std::ptrdiff_t>(index) + 1, std::move(upper));
}

void FitQueue::Erase(Position position) {
  const std::size_t index = ChunkOf(position);
  if (index == chunks_.size()) return;
  Chunk& chunk = chunks_[index];
  const auto entry = std::ranges::lower_bound(chunk.entries, position, {}, &Entry::position);
  if (entry->position != position) return;
  chunk.entries.erase(entry);
  if (chunk.entries.empty()) {
    chunks_.erase(chunks_.begin() + static_cast<std::ptrdiff_t>(index));
    return;
  }
  chunk.Measure();
  // A few wide jobs may stay long after the rest of their chunk.
  if (chunk.entries.size() * 3 < chunk.entries.capacity()) chunk.entries.shrink_to_fit();
}

const Footprint& FitQueue::At(Position position) const {
  return std::ranges::lower_bound(chunks_[ChunkOf(position)].entries, position, {}, &Entry::position)->footprint;
}

void FitQueue::Bar(const Footprint& least) {
  std::erase_if(bars_, [&](const Footprint& bar) { return least.Within(bar); });
  bars_.push_back(least);
}

bool FitQueue::IsBarred(const Footprint& footprint) const {
  return std::ranges::any_of(bars_, [&](const Footprint& bar) { return bar.Within(footprint); });
}

void FitQueue::LiftBars() {
  bars_.clear();
  all_barred_ = false;
}

std::optional<FitQueue::Position> FitQueue::First() {
  const std::optional<Position> first = all_barred_ ? std::nullopt : Next(std::nullopt, nullptr);
  all_barred_ = !first;
  return first;
}

std::optional<FitQueue::Position> FitQueue::Next(std::optional<Position> after, Room* room, bool if_brief) const {
  const auto admitted = [&](const Footprint& footprint) {
    if (room == nullptr || IsBarred(footprint)) return !IsBarred(footprint);
    if (!if_brief) return room->Admits(footprint);
    Footprint brief = footprint;
    brief.Set(Footprint::kMinutes, 0);
    return room->Admits(brief);
  };
  for (std::size_t index = after ? ChunkOf(*after) : 0; index < chunks_.size(); ++index) {
    const Chunk& chunk = chunks_[index];
    if (!admitted(chunk.least)) continue;
    const bool is_behind = !after || *after < chunk.first;
    if (is_behind && room == nullptr && bars_.empty()) return chunk.first;
    auto entry =
        is_behind ? chunk.entries.begin() : std::ranges::upper_bound(chunk.entries, *after, {}, &Entry::position);
    for (; entry != chunk.entries.end(); ++entry) {
      if (admitted(entry->footprint)) return entry->position;
    }
  }
  return std::nullopt;
}

std::size_t FitQueue::CountWhile(const std::function<bool(Position)>& is_ahead) const {
  std::size_t count = 0;
  for (const Chunk& chunk : chunks_) {
    const auto end = std::ranges::partition_point(chunk.entries, is_ahead, &Entry::position);
    if (!IsBarred(chunk.least)) count += static_cast<std::size_t>(end - chunk.entries.begin());
    if (end != chunk.entries.end()) break;
  }
  return count;
}

}  // namespace sluice
