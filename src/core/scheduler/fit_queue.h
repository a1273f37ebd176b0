// One class's waiting jobs, oldest first, indexed so that those which cannot fit are skipped in bulk.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include <boost/container/small_vector.hpp>

#include "core/scheduler/room.h"

namespace sluice {

class FitQueue {
 public:
  struct Position {
    Position Before() const { return {since, JobId{job.value() - 1}}; }

    std::uint32_t since;  // When it began to age, in Unix seconds.
    JobId job;
    friend auto operator<=>(const Position&, const Position&) = default;
  };

  bool empty() const { return chunks_.empty(); }
  void Insert(Position position, const Footprint& footprint);
  void Erase(Position position);
  // It must be there.
  const Footprint& At(Position position) const;

  // From now on, every job that is at least this large is passed over.
  void Bar(const Footprint& least);
  bool IsBarred(const Footprint& footprint) const;
  void LiftBars();

  // Once it has found that all are barred, it costs nothing.
  std::optional<Position> First();
  // The first job behind `after` that `room` admits. Without a room, every job counts. `if_brief` disregards their
  // lengths.
  std::optional<Position> Next(std::optional<Position> after, Room* room, bool if_brief = false) const;
  // How many are ahead of the first that fails the test. Of those that are barred, some may be counted.
  std::size_t CountWhile(const std::function<bool(Position)>& is_ahead) const;

 private:
  struct Entry {
    Position position;
    Footprint footprint;
  };
  // A pass goes through every class, and can turn most away without touching their entries.
  struct Chunk {
    void Measure();
    std::vector<Entry> entries;  // In order, and never empty.
    Footprint least;             // In each dimension, the least among them.
    Position first;
    Position last;
  };

  // The first chunk that ends at or after `position`, else the end.
  std::size_t ChunkOf(Position position) const;

  boost::container::small_vector<Chunk, 1> chunks_;
  std::vector<Footprint> bars_;
  bool all_barred_ = false;
};

}  // namespace sluice
