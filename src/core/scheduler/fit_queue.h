// One class's waiting jobs, oldest first, indexed so that those which cannot fit are skipped in bulk.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "model/ids.h"

namespace sluice {

// The least that a job needs, or the most that some nodes have free. If a job's footprint is not within the room it
// cannot start; if it is, only placement can tell.
struct Footprint {
  enum Dimension { kCpusOnANode, kMemoryOnANode, kGpusOnANode, kNodes, kEmptyNodes, kCpus, kMinutes, kDimensions };

  bool Within(const Footprint& room) const;
  void Set(Dimension dimension, std::uint64_t amount);
  std::uint32_t operator[](Dimension dimension) const { return amounts[dimension]; }

  std::array<std::uint32_t, kDimensions> amounts{};
};

// A job may start in either.
struct Room {
  bool Admits(const Footprint& footprint) const { return footprint.Within(open) || footprint.Within(brief); }

  Footprint open;   // On nodes that no job ahead has planned on.
  Footprint brief;  // On all nodes, until those plans begin.
};

class FitQueue {
 public:
  struct Position {
    std::uint32_t since;  // When it began to age, in Unix seconds.
    JobId job;
    friend auto operator<=>(const Position&, const Position&) = default;
  };

  bool empty() const { return chunks_.empty(); }
  void Insert(Position position, const Footprint& footprint);
  void Erase(Position position);

  // The first job behind `after` that `room` admits. Without a room, every job counts.
  std::optional<Position> Next(std::optional<Position> after, const Room* room) const;

 private:
  struct Entry {
    Position position;
    Footprint footprint;
  };
  struct Chunk {
    void Measure();
    std::vector<Entry> entries;  // In order, and never empty.
    Footprint least;             // In each dimension, the least among them.
  };

  // The first chunk that ends at or after `position`, else the end.
  std::size_t ChunkOf(Position position) const;

  std::vector<Chunk> chunks_;
};

}  // namespace sluice
